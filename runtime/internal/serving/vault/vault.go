// Package vault holds a server's secrets: its weights, their key, and the token that clients show.
package vault

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/sgx/hosted"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
)

// Config says where the secrets come from.
type Config struct {
	Program       *runtime.Program
	WeightsSHA256 string
	// Weights is the path of the weights, plain or encrypted, and WeightsKey that of their key.
	Weights, WeightsKey string
	// Clients is the path of a list of clients, whose faults go to Log.
	Token, Clients string
	Log            *slog.Logger
	// With an Enclave, the key and the token of encrypted weights come from their owner instead, and
	// are sealed into the folder State.
	Enclave *enclave.Enclave
	State   string
}

// Vault is safe for concurrent use.
type Vault struct {
	config Config
	// provisionable is set if the weights are an enclave's secret, and why then says why it began empty.
	provisionable bool
	why           error
	// changing is a lock that a context can interrupt.
	changing chan struct{}
	held     atomic.Pointer[contents]
}

type contents struct {
	weights *runtime.Weights
	// file is that of the weights, which evaluations may read.
	file  *os.File
	key   *sealed.Key
	token string
	// clients is nil unless some have tokens of their own.
	clients func(token string) (access.Client, bool)
}

// OpenEnclave opens the kind of enclave that a user named, or none for "".
func OpenEnclave(kind string, p *runtime.Program, weightsSHA256 string) (*enclave.Enclave, error) {
	if kind == "" {
		return nil, nil
	}
	return hosted.OpenEnclave(kind, p.Spec().ID, weightsSHA256)
}

// Open loads the weights. An enclave that cannot unseal their key opens empty, to be provisioned.
func Open(ctx context.Context, c Config) (*Vault, error) {
	if c.Token != "" {
		if err := protocol.CheckToken(c.Token); err != nil {
			return nil, err
		}
	}
	v := &Vault{config: c, changing: make(chan struct{}, 1)}
	file, err := os.Open(c.Weights)
	if err != nil {
		return nil, err
	}
	defer v.closeUnlessHeld(file)
	source := bufio.NewReader(file)
	magic, _ := source.Peek(len(sealed.Magic)) // an error shows again when the weights are read
	held := &contents{token: c.Token}
	if c.Clients != "" {
		listed, err := access.OpenFile(c.Clients, c.Log)
		if err != nil {
			return nil, err
		}
		held.clients = listed.Find
	}
	switch encrypted := string(magic) == sealed.Magic; {
	case !encrypted && c.WeightsKey != "":
		return nil, fmt.Errorf("%s is not encrypted, and needs no key", c.Weights)
	case !encrypted:
	case c.Enclave != nil && (c.WeightsKey != "" || c.Token != "" || c.Clients != ""):
		return nil, hint.Add(errors.New("an enclave takes the key, the token and the clients of encrypted weights from their owner, not from its host"),
			`give them to "enclave provision"`)
	case c.Enclave != nil:
		v.provisionable = true
		if held, v.why = v.unseal(); v.why != nil {
			return v, nil
		}
	case c.WeightsKey == "":
		return nil, hint.Add(fmt.Errorf("%s is encrypted", c.Weights), "serve it in an enclave, or give its key with --weights-key")
	default:
		if held.key, err = sealed.LoadKey(c.WeightsKey); err != nil {
			return nil, err
		}
	}
	err = v.load(ctx, held, file, source)
	if v.provisionable && errors.Is(err, sealed.ErrWrongKey) {
		v.why = errors.New("the weights have been encrypted anew since their key was sealed")
		return v, nil
	}
	if err != nil {
		return nil, cli.InFile(c.Weights, err)
	}
	v.held.Store(held)
	return v, nil
}

// Close closes the weights file, once no evaluation runs.
func (v *Vault) Close() {
	if held := v.held.Load(); held != nil {
		cli.Close(held.file)
	}
}

func (v *Vault) closeUnlessHeld(file *os.File) {
	if held := v.held.Load(); held == nil || held.file != file {
		cli.Close(file)
	}
}

// load gives the contents their weights, which are plain unless it has a key. A file that cannot be read
// twice, such as a pipe, is read through stream.
func (v *Vault) load(ctx context.Context, c *contents, file *os.File, stream io.Reader) (err error) {
	p, hash := v.config.Program, v.config.WeightsSHA256
	c.file = file
	if size := cli.Size(file); size > 0 {
		var disk io.ReaderAt = file
		if c.key != nil {
			disk, err = sealed.NewReaderAt(file, size, c.key)
		}
		if err == nil {
			c.weights, err = p.OpenWeights(ctx, disk, hash)
		}
		return err
	}
	if c.key != nil {
		stream, err = sealed.NewReader(stream, c.key)
	}
	if err == nil {
		c.weights, err = p.ReadWeights(ctx, stream, hash)
	}
	return err
}

// Weights returns the weights, or else why the vault waits to be provisioned.
func (v *Vault) Weights() (*runtime.Weights, error) {
	if held := v.held.Load(); held != nil {
		return held.weights, nil
	}
	return nil, v.why
}

// Client returns the client whose own token this is.
func (v *Vault) Client(token string) (access.Client, bool) {
	if held := v.held.Load(); held != nil && held.clients != nil {
		return held.clients(token)
	}
	return access.Client{}, false
}

// Admits says whether a client that shows a token, or "", may use the weights.
func (v *Vault) Admits(token string) bool {
	_, isListed := v.Client(token)
	return isListed || v.AdmitsAnyone(token)
}

// AdmitsAnyone is Admits for the token that all may share, and that has no quota.
func (v *Vault) AdmitsAnyone(token string) bool {
	held := v.held.Load()
	if held != nil && held.token == "" {
		return held.clients == nil
	}
	return held != nil && same([]byte(token), []byte(held.token))
}

// Vouch returns a MAC under the key of the weights, which an enclave's host cannot forge. Plain weights
// have no key, and nothing to keep from their host.
func (v *Vault) Vouch(statement string) [sha256.Size]byte {
	var key []byte
	if held := v.held.Load(); held != nil && held.key != nil {
		key = held.key.Bytes()
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(statement))
	return [sha256.Size]byte(mac.Sum(nil))
}

// same takes a time that tells nothing of either secret.
func same(a, b []byte) bool {
	hashA, hashB := sha256.Sum256(a), sha256.Sum256(b)
	return subtle.ConstantTimeCompare(hashA[:], hashB[:]) == 1
}
