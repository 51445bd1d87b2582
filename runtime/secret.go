package runtime

import (
	"context"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/internal/client"
	"github.com/hecc/hecc/runtime/internal/evaluator"
)

// SecretKey encrypts, decrypts and makes evaluation keys, for any program with the same ring
// degree. It is safe for concurrent use. Package fmt prints only its public identifier.
type SecretKey client.SecretKey

func (sk *SecretKey) inner() *client.SecretKey { return (*client.SecretKey)(sk) }

// NewSecretKey draws a secret key from the operating system's random source.
func (p *Program) NewSecretKey() (*SecretKey, error) {
	sk, err := client.NewSecretKey(p.inner)
	return (*SecretKey)(sk), err
}

// ReadSecretKey reads what SecretKey.WriteTo wrote.
func (p *Program) ReadSecretKey(r io.Reader) (*SecretKey, error) {
	sk, err := client.ReadSecretKey(p.inner, r)
	return (*SecretKey)(sk), err
}

// WriteTo writes the secret key, unprotected. Save writes it to a private file.
func (sk *SecretKey) WriteTo(w io.Writer) (int64, error) { return sk.inner().WriteTo(w) }

// Credential returns what shows a server that a job is this key's. It tells nothing of the key, but
// whoever has it and the server's token can fetch the encrypted results, and cancel the jobs.
func (sk *SecretKey) Credential() string { return sk.inner().Credential() }

// Save writes the secret key to a file with mode 0600, whole or not at all. Unless overwrite is
// set, an existing file is an error that matches fs.ErrExist.
func (sk *SecretKey) Save(path string, overwrite bool) error { return sk.inner().Save(path, overwrite) }

// Format implements fmt.Formatter. Every verb prints the same text, with nothing secret in it.
func (sk SecretKey) Format(f fmt.State, verb rune) { sk.inner().Format(f, verb) }

// WriteKeys generates the evaluation keys on all cores and streams them to w. They are public, and
// serve every program with the same parameters that needs no others.
func (p *Program) WriteKeys(ctx context.Context, w io.Writer, sk *SecretKey) error {
	return client.WriteKeys(ctx, p.inner, w, sk.inner())
}

// Audit decrypts a value in the middle of an evaluation, to measure its error where the client and
// the server are one process. It returns one period of each ciphertext, averaged over its repeats.
//
// Nothing is rounded: together with the ciphertexts, the numbers reveal the secret key. Use a key
// that is made for the audit and then thrown away.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Audit(sk *SecretKey, v *Value, period int) ([]float64, error) {
	return client.Audit(p.inner, sk.inner(), evaluator.Ciphertexts(v.inner()), period)
}
