package ratls

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// MaxReceiptSize bounds a receipt's file.
const MaxReceiptSize = 256 << 10

// receiptDomain sets receipts apart from all else that the key signs: TLS 1.3 begins its messages
// with 64 spaces, and a certificate begins with 0x30.
const receiptDomain = "hecc receipt v1\x00"

const receiptEntries = 8

// Statement says that a program, given keys and an input, gave an output.
type Statement struct {
	Program             string
	Keys, Input, Output [32]byte
}

func (s *Statement) encode() []byte {
	return slices.Concat(textString(s.Program), byteString(s.Keys[:]), byteString(s.Input[:]), byteString(s.Output[:]))
}

func (s *Statement) digest() []byte {
	sum := sha256.Sum256(append([]byte(receiptDomain), s.encode()...))
	return sum[:]
}

// Receipt is a statement, signed by an identity's key.
type Receipt struct {
	Statement
	Identity  Identity
	Signature []byte
}

// Sign signs the statement by RFC 6979, which asks the system for no randomness.
func (r *Receipt) Sign(key *ecdsa.PrivateKey) (err error) {
	r.Signature, err = key.Sign(nil, r.digest(), crypto.SHA256)
	return err
}

// CheckSignature checks that the identity's key signed the statement.
func (r *Receipt) CheckSignature() error {
	parsed, err := x509.ParsePKIXPublicKey(r.Identity.PublicKey)
	if key, ok := parsed.(*ecdsa.PublicKey); err != nil || !ok || !ecdsa.VerifyASN1(key, r.digest(), r.Signature) {
		return errors.New("the receipt does not match its signature")
	}
	return nil
}

// Bytes returns the receipt's file.
func (r *Receipt) Bytes() []byte {
	return slices.Concat(wire.Receipt.Preamble(), head(cborArray, receiptEntries), r.encode(), byteString(r.Signature),
		byteString(r.Identity.PublicKey), byteString(r.Identity.evidence()), byteString(r.Identity.Endorsements))
}

// ParseReceipt checks a receipt's form. The result shares file's memory.
func ParseReceipt(file []byte) (*Receipt, error) {
	body, err := wire.Receipt.Cut(file)
	if err != nil {
		return nil, err
	}
	d, r := decoder{rest: body}, new(Receipt)
	d.expect(cborArray, receiptEntries)
	r.Program = d.text()
	for _, hash := range []*[32]byte{&r.Keys, &r.Input, &r.Output} {
		d.expect(cborBytes, sha256.Size)
		copy(hash[:], d.take(sha256.Size))
	}
	r.Signature, r.Identity.PublicKey = d.bytes(), d.bytes()
	evidence := d.bytes()
	r.Identity.Endorsements = d.bytes()
	program, err := Program(r.Program)
	if !d.done() || len(file) > MaxReceiptSize || err != nil || program != r.Program || r.Identity.readEvidence(evidence) != nil {
		return nil, hint.Add(errors.New("the receipt is damaged or cut short"), "copy the file again")
	}
	return r, nil
}
