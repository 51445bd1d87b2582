// Package enclave gives a server in an Intel SGX enclave, under Gramine, an attested TLS key,
// signed receipts and sealed secrets. Package attest is the client's side.
//
// The code has not run on SGX hardware: docs/operate/attestation.md says what it has been tested against.
package enclave

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
	"github.com/hecc/hecc/runtime/internal/sgx/gramine"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
)

// ErrNoEnclave matches Open's error outside SGX, which includes gramine-direct.
var ErrNoEnclave = gramine.ErrNoEnclave

// Enclave holds a key that exists only in this process, and a quote that ties it to the enclave
// and its program. It is safe for concurrent use.
type Enclave struct {
	program    string
	simulated  bool
	key        *ecdsa.PrivateKey
	sealingKey []byte
	current    atomic.Pointer[credentials]
}

// credentials are replaced as a whole when the collateral is renewed.
type credentials struct {
	identity    ratls.Identity
	certificate tls.Certificate
}

// Open makes a fresh key and has it quoted, with the hash of the program that the enclave serves.
// The hash must come from the enclave's own code, never from the host. Open never falls back to a
// simulation, and fails unless Go's AES runs in constant time.
func Open(program string) (*Enclave, error) { return OpenAs(Claims{Program: program}) }

// OpenSimulated is Open for development without SGX. It protects nothing: there is no quote, and
// the sealing key is public. Only [attest.SimulatedPolicy] accepts it.
func OpenSimulated(program string) (*Enclave, error) {
	return OpenAs(Claims{Program: program, Simulated: true})
}

// Claims is what an enclave says of itself.
type Claims struct {
	// Program is the hash by which clients know the program. Revision, if set, is the SHA-256 of its weights, which tells
	// apart the models that keep one Program.
	Program, Revision string
	Simulated         bool
}

// OpenAs is Open or OpenSimulated, for an enclave that may also name its revision.
func OpenAs(c Claims) (_ *Enclave, err error) {
	if err := checkCPU(); err != nil {
		return nil, err
	}
	e := &Enclave{simulated: c.Simulated}
	quote := func([64]byte) ([]byte, error) { return []byte(ratls.SimulatedQuote), nil }
	if c.Simulated {
		e.sealingKey = []byte("hecc simulated sealing key")
	} else {
		if err := gramine.Check(); err != nil {
			return nil, err
		}
		if e.sealingKey, err = gramine.SealingKey(); err != nil {
			return nil, err
		}
		quote = gramine.Quote
	}
	if e.program, err = ratls.Program(c.Program); err != nil {
		return nil, err
	}
	if e.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	var id ratls.Identity
	if id.PublicKey, err = x509.MarshalPKIXPublicKey(e.key.Public()); err != nil {
		return nil, err
	}
	id.Claims = ratls.Claims(id.PublicKey, e.program, c.Revision)
	if id.Quote, err = quote(id.ReportData()); err != nil {
		return nil, err
	}
	if err := e.present(id); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Enclave) present(id ratls.Identity) error {
	der, err := id.Certificate(e.key)
	if err != nil {
		return err
	}
	e.current.Store(&credentials{id, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: e.key}})
	return nil
}

// Simulated says whether OpenSimulated made e.
func (e *Enclave) Simulated() bool { return e.simulated }

// Format implements fmt.Formatter. Every verb prints the same text, with nothing secret in it.
func (e *Enclave) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "Enclave(%.12s)", e.program) }

// LoadCollateral puts collateral into all later certificates and receipts, so that clients need no
// source of their own. Call it again before the time that it returns, when the collateral expires.
// Collateral that does not prove the quote genuine, by the host's clock, is refused and changes
// nothing. A simulated enclave needs none: it asks source nothing, and returns the zero time.
func (e *Enclave) LoadCollateral(ctx context.Context, source attest.Source) (until time.Time, err error) {
	if e.simulated {
		return until, nil
	}
	id := e.current.Load().identity
	quote, err := dcap.ParseQuote(id.Quote)
	if err != nil {
		return until, err
	}
	collateral, err := fetch(ctx, source, id.Quote)
	if err != nil {
		return until, err
	}
	standing, err := quote.Verify(collateral, time.Now())
	if err != nil {
		return until, fmt.Errorf("clients would refuse this enclave: %w", err)
	}
	if id.Endorsements, err = ratls.Endorsements(collateral, quote.IssuerChain()); err != nil {
		return until, err
	}
	return standing.Until, e.present(id)
}

// fetch goes through the collateral's file, since package attest keeps its parts private.
func fetch(ctx context.Context, source attest.Source, quote []byte) (*dcap.Collateral, error) {
	if source == nil {
		return nil, errors.New("there is no source of collateral")
	}
	collateral, err := source(ctx, bytes.Clone(quote))
	if err != nil {
		return nil, err
	}
	if collateral == nil {
		return nil, errors.New("the source gave no collateral")
	}
	file, err := collateral.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return ratls.ParseEndorsements(file[wire.PreambleSize:])
}

// TLSConfig returns a server's configuration: TLS 1.3 with the current RA-TLS certificate. Sessions
// are not resumed, so that every connection presents current collateral.
func (e *Enclave) TLSConfig() *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return &e.current.Load().certificate, nil
		},
	}
}

// Sign returns a receipt for an evaluation of the enclave's program. It asks the system for no randomness.
func (e *Enclave) Sign(s attest.Statement) (*attest.Receipt, error) {
	if s.Program = strings.ToLower(s.Program); s.Program != e.program {
		return nil, fmt.Errorf("the enclave runs program %s, and cannot sign for %q", e.program, s.Program)
	}
	receipt := ratls.Receipt{Statement: ratls.Statement(s), Identity: e.current.Load().identity}
	if err := receipt.Sign(e.key); err != nil {
		return nil, err
	}
	return attest.ParseReceipt(receipt.Bytes())
}
