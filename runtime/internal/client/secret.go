// Package client is the only code of fhe mode that holds a secret key: it makes keys, encrypts and decrypts.
package client

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// SecretKey encrypts, decrypts and makes evaluation keys, for any program with the same ring
// degree. It is safe for concurrent use. Package fmt prints only its public identifier.
type SecretKey struct {
	logN int
	id   program.SecretID
	// The secret hides in a closure, where fmt cannot reach it through an enclosing struct either.
	reveal func() *secret
}

type secret struct {
	seed     [32]byte
	params   *program.Parameters
	expanded *engine.SecretKey // under params
}

// NewSecretKey draws a secret key from the operating system's random source.
func NewSecretKey(p *program.Program) (*SecretKey, error) {
	var seed [32]byte
	if _, err := rand.Read(seed[:]); err != nil {
		return nil, err
	}
	return secretFrom(p, seed), nil
}

func secretFrom(p *program.Program, seed [32]byte) *SecretKey {
	logN := p.Params.Literal.LogN
	digest := sha256.Sum256(append(append([]byte("hecc key identifier"), byte(logN)), seed[:]...))
	s := &secret{seed: seed, params: p.Params, expanded: engine.NewSecretKey(p.Params.Engine, seed)}
	return &SecretKey{logN: logN, id: program.SecretID(digest[:]), reveal: func() *secret { return s }}
}

// ReadSecretKey reads what SecretKey.WriteTo wrote.
func ReadSecretKey(p *program.Program, r io.Reader) (*SecretKey, error) {
	in, err := wire.NewReader(r, wire.Secret)
	if err != nil {
		return nil, err
	}
	in.BeginRecord()
	logN, distribution := in.Int(), in.Int()
	var seed [32]byte
	in.Bytes(seed[:])
	if distribution != program.UniformTernary {
		in.Corrupt("the secret has the unknown kind %d", distribution)
	}
	if err := in.Close(); err != nil {
		return nil, err
	}
	if err := checkRing(p, logN); err != nil {
		return nil, err
	}
	return secretFrom(p, seed), nil
}

func checkRing(p *program.Program, logN int) error {
	if want := p.Params.Literal.LogN; logN != want {
		return hint.Add(fmt.Errorf("the secret key is for a ring with log N %d, and this program's has log N %d", logN, want),
			"make a new secret key with this program's client")
	}
	return nil
}

var errNoSecret = errors.New("there is no secret key")

// expand returns a secret key's polynomial modulo this program's primes.
func expand(p *program.Program, sk *SecretKey) (*engine.SecretKey, error) {
	if sk == nil || sk.reveal == nil {
		return nil, errNoSecret
	}
	if err := checkRing(p, sk.logN); err != nil {
		return nil, err
	}
	s := sk.reveal()
	if s.params.Engine == p.Params.Engine {
		return s.expanded, nil
	}
	return engine.NewSecretKey(p.Params.Engine, s.seed), nil
}

// WriteTo writes the secret key, unprotected. Save writes it to a private file.
func (sk *SecretKey) WriteTo(w io.Writer) (int64, error) {
	if sk == nil || sk.reveal == nil {
		return 0, errNoSecret
	}
	out := wire.NewWriter(w, wire.Secret)
	out.Int(sk.logN)
	out.Int(program.UniformTernary)
	out.Bytes(sk.reveal().seed[:])
	err := out.EndRecord()
	if err == nil {
		err = out.Close()
	}
	return out.Offset(), err
}

// Credential returns what shows a server that a job is this key's. It tells nothing of the key, but
// whoever has it and the server's token can fetch the encrypted results, and cancel the jobs.
func (sk *SecretKey) Credential() string {
	if sk == nil || sk.reveal == nil {
		return ""
	}
	digest := sha256.Sum256(append([]byte("hecc job credential v1\x00"), sk.reveal().seed[:]...))
	return hex.EncodeToString(digest[:])
}

// Save writes the secret key to a file with mode 0600, whole or not at all. Unless overwrite is
// set, an existing file is an error that matches fs.ErrExist.
func (sk *SecretKey) Save(path string, overwrite bool) error {
	err := atomicfile.Write(path, atomicfile.Options{Private: true, KeepExisting: !overwrite}, func(w io.Writer) error {
		_, err := sk.WriteTo(w)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return hint.Add(err, "what an old secret key encrypted is lost with it, so choose another path or ask to overwrite")
	}
	return err
}

// Format implements fmt.Formatter. Every verb prints the same text, with nothing secret in it.
func (sk SecretKey) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "SecretKey(%s)", sk.id) }
