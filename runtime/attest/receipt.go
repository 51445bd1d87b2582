package attest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
)

// MaxReceiptSize bounds a receipt's file, for those who read one from a stream.
const MaxReceiptSize = ratls.MaxReceiptSize

// Statement says that a program, given evaluation keys and an input, gave an output.
type Statement struct {
	// Program is the program's hash, in hexadecimal.
	Program string
	// Keys, Input and Output are SHA-256 hashes.
	Keys, Input, Output [32]byte
}

// Receipt is a statement that an enclave signed, with the quote and collateral that vouch for its key.
type Receipt struct {
	signed ratls.Receipt
}

// ParseReceipt reads a receipt's file. It verifies nothing.
func ParseReceipt(file []byte) (*Receipt, error) {
	signed, err := ratls.ParseReceipt(bytes.Clone(file))
	if err != nil {
		return nil, err
	}
	return &Receipt{*signed}, nil
}

// MarshalBinary returns the receipt's file.
func (r *Receipt) MarshalBinary() ([]byte, error) { return r.signed.Bytes(), nil }

// Statement returns what the receipt claims, unverified.
func (r *Receipt) Statement() Statement { return Statement(r.signed.Statement) }

// Revision returns the SHA-256 of the weights that its enclave claims, unverified, or "".
func (r *Receipt) Revision() string { return r.signed.Identity.Revision() }

// WithCollateral returns a copy that holds source's collateral, so that a receipt from a server
// without any can be verified later. A simulated receipt needs none, and is returned as it is.
func (r *Receipt) WithCollateral(ctx context.Context, source Source) (*Receipt, error) {
	if string(r.signed.Identity.Quote) == ratls.SimulatedQuote {
		return r, nil
	}
	collateral, err := source.fetch(ctx, bytes.Clone(r.signed.Identity.Quote))
	if err != nil {
		return nil, err
	}
	filled := *r
	if filled.signed.Identity.Endorsements, err = ratls.Endorsements(collateral, nil); err != nil {
		return nil, err
	}
	return &filled, nil
}

// VerifyReceipt checks that an enclave that meets the policy signed exactly want.
func (v Verifier) VerifyReceipt(ctx context.Context, r *Receipt, want Statement) (*Report, error) {
	if r == nil {
		return nil, refuse(errors.New("there is no receipt"))
	}
	if err := r.signed.CheckSignature(); err != nil {
		return nil, refuse(err)
	}
	report, err := v.verifyIdentity(ctx, &r.signed.Identity)
	if err != nil {
		return nil, err
	}
	var other string
	switch got := r.Statement(); {
	case got.Program != strings.ToLower(want.Program) || got.Program != report.Program:
		other = "another program"
	case got.Keys != want.Keys:
		other = "other evaluation keys"
	case got.Input != want.Input:
		other = "another input"
	case got.Output != want.Output:
		other = "another output"
	default:
		return report, nil
	}
	return nil, refuse(hint.Add(fmt.Errorf("the receipt is for %s", other),
		"the request, the result and the receipt must come from one evaluation"))
}
