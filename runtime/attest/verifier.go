// Package attest verifies that a server is an agreed program in an Intel SGX enclave: during a TLS
// handshake, or afterwards from a receipt. It trusts Intel's root certificate alone, and uses the
// network only for a PCCS address that the caller gives. docs/operate/attestation.md lists the checks.
package attest

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
)

// ErrRefused matches every error of a [Verifier] but a failure of its Source, which may pass.
var ErrRefused = errors.New("attestation failed")

func refuse(err error) error { return fmt.Errorf("%w: %w", ErrRefused, err) }

// Verifier holds enclaves to a policy. It is safe for concurrent use.
type Verifier struct {
	// Policy says what to accept. Without one, nothing is.
	Policy *Policy
	// Collateral replaces the collateral that a certificate or a receipt carries. It may be nil.
	Collateral Source
	// At is the time at which the collateral must be valid. The zero time means now.
	At time.Time
}

// Report describes an enclave that a policy accepted.
type Report struct {
	// Simulated says that there is no enclave. Only Program and Revision are then set.
	Simulated bool
	// Program is the hash of the program that the enclave runs. VerifyQuote leaves it empty.
	Program string
	// Revision is the SHA-256 of its weights, which tells apart the models that keep one Program. Older enclaves name none.
	Revision string

	MREnclave, MRSigner [32]byte
	ProductID, SVN      uint16

	// TCBStatus is Intel's verdict on the platform and its quoting enclave together, such as "UpToDate".
	TCBStatus string
	// Advisories lists, in order, Intel's security advisories that apply.
	Advisories []string
	// ValidFrom and ValidUntil bound the times at which the collateral is valid.
	ValidFrom, ValidUntil time.Time
}

// TLSConfig returns a client's configuration: TLS 1.3, in which the policy takes the place of
// certificate authorities and host names. A server that fails gets nothing but the handshake.
func (v Verifier) TLSConfig() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: v.VerifyConnection}
}

// VerifyConnection is for [tls.Config.VerifyConnection], which also runs when a session is resumed.
func (v Verifier) VerifyConnection(state tls.ConnectionState) error {
	if state.Version < tls.VersionTLS13 || len(state.PeerCertificates) == 0 {
		return refuse(errors.New("the server must present a certificate over TLS 1.3"))
	}
	_, err := v.VerifyCertificate(context.Background(), state.PeerCertificates[0].Raw)
	return err
}

// VerifyCertificate checks that the key of an RA-TLS certificate belongs to an enclave that meets
// the policy. Certificates are public: only a handshake shows that a peer holds the key.
func (v Verifier) VerifyCertificate(ctx context.Context, der []byte) (*Report, error) {
	id, err := ratls.ParseCertificate(der)
	if err != nil {
		return nil, refuse(err)
	}
	return v.verifyIdentity(ctx, id)
}

func (v Verifier) verifyIdentity(ctx context.Context, id *ratls.Identity) (*Report, error) {
	program, err := id.CheckClaims()
	if err != nil {
		return nil, refuse(err)
	}
	report := &Report{Simulated: true}
	if !v.Policy.Simulated() || string(id.Quote) != ratls.SimulatedQuote {
		if report, err = v.verifyQuote(ctx, id.Quote, id.ReportData(), id.Endorsements); err != nil {
			return nil, err
		}
	}
	if program == "" || program != v.Policy.program {
		return nil, refuse(hint.Add(fmt.Errorf("the enclave runs program %.128q, and the policy names %q", program, v.Policy.program),
			"the server and the policy must come from the same compilation"))
	}
	report.Program, report.Revision = program, id.Revision()
	return report, nil
}

// VerifyQuote checks a bare quote against the policy, and that it holds reportData. A bare quote
// names no program and carries no collateral, so v.Collateral must be set.
func (v Verifier) VerifyQuote(ctx context.Context, quote []byte, reportData [64]byte) (*Report, error) {
	return v.verifyQuote(ctx, quote, reportData, nil)
}

func (v Verifier) verifyQuote(ctx context.Context, quote []byte, reportData [64]byte, endorsements []byte) (*Report, error) {
	switch {
	case v.Policy.Simulated():
		return nil, refuse(hint.Add(errors.New("a simulated enclave was asked for, and this is not one"),
			"verify a real enclave with its policy file"))
	case v.Policy.empty():
		return nil, refuse(errEmptyPolicy)
	case string(quote) == ratls.SimulatedQuote:
		return nil, refuse(hint.Add(errors.New("the enclave is simulated, and no policy file accepts that"),
			"for development, ask for a simulated enclave on the client too"))
	}
	parsed, err := dcap.ParseQuote(quote)
	if err != nil {
		return nil, refuse(err)
	}
	collateral, err := v.collateral(ctx, quote, endorsements)
	if err != nil {
		return nil, err
	}
	at := v.At
	if at.IsZero() {
		at = time.Now()
	}
	standing, err := parsed.Verify(collateral, at)
	if err != nil {
		return nil, refuse(err)
	}
	e := &parsed.Enclave
	if e.Data != reportData {
		return nil, refuse(errors.New("the quote's report data is not what was expected, so it vouches for something else"))
	}
	if err := errors.Join(v.Policy.checkEnclave(e), v.Policy.checkPlatform(standing)); err != nil {
		return nil, refuse(err)
	}
	return &Report{
		MREnclave: e.MREnclave, MRSigner: e.MRSigner, ProductID: e.ProductID, SVN: e.SVN,
		TCBStatus: standing.Status, Advisories: standing.Advisories, ValidFrom: standing.From, ValidUntil: standing.Until,
	}, nil
}

func (v Verifier) collateral(ctx context.Context, quote, endorsements []byte) (*dcap.Collateral, error) {
	if v.Collateral != nil {
		return v.Collateral.fetch(ctx, bytes.Clone(quote))
	}
	if len(endorsements) == 0 {
		return nil, refuse(hint.Add(errors.New("no collateral came with the quote"),
			"give the server or the client a folder of collateral, or the address of a PCCS"))
	}
	collateral, err := ratls.ParseEndorsements(endorsements)
	if err != nil {
		return nil, refuse(err)
	}
	return collateral, nil
}
