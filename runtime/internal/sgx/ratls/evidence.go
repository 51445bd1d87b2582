// Package ratls encodes what ties a key to an enclave: the evidence and endorsements of
// interoperable RA-TLS, and the certificates and receipts that carry them. It verifies no quote.
package ratls

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
)

// SimulatedQuote stands where a simulated enclave would have a quote. It does not parse as one.
const SimulatedQuote = "hecc simulated enclave"

// MaxEndorsementsSize leaves room for a quote within the 256 KiB that crypto/tls allows a
// certificate message. Real collateral takes about 15 KiB.
const MaxEndorsementsSize = 224 << 10

const (
	intelQuoteTag       = 60000
	endorsementsVersion = 1

	keyClaim      = "pubkey-hash"
	programClaim  = "hecc-program"
	revisionClaim = "hecc-revision"

	// Hash algorithms, as IANA numbers them for named information.
	sha256ID, sha384ID, sha512ID = 1, 7, 8

	maxProgramLength = 128
)

// Identity is an enclave's key with its evidence. Nothing in it deserves trust before the quote is verified.
type Identity struct {
	PublicKey    []byte // a SubjectPublicKeyInfo
	Quote        []byte
	Claims       []byte // the quote's report data is their hash
	Endorsements []byte // empty if the enclave has no collateral
}

// Program returns a program's hash in the form that claims and receipts use.
func Program(hash string) (string, error) {
	if hash == "" || len(hash) > maxProgramLength || strings.Trim(hash, "0123456789abcdefABCDEF") != "" {
		return "", fmt.Errorf("the program hash %.140q is not 1 to %d hexadecimal digits", hash, maxProgramLength)
	}
	return strings.ToLower(hash), nil
}

// Claims says that the holder of a key runs a program, in some revision unless that is "".
func Claims(publicKey []byte, program, revision string) []byte {
	sum := sha256.Sum256(publicKey)
	entry := slices.Concat(head(cborArray, 2), head(cborNumber, sha256ID), byteString(sum[:]))
	claims := slices.Concat(textString(keyClaim), byteString(entry), textString(programClaim), byteString([]byte(program)))
	if revision == "" {
		return slices.Concat(head(cborMap, 2), claims)
	}
	return slices.Concat(head(cborMap, 3), claims, textString(revisionClaim), byteString([]byte(revision)))
}

// ReportData returns what the quote must hold.
func (id *Identity) ReportData() [64]byte { return dcap.ReportData(sha256.Sum256(id.Claims)) }

func (id *Identity) claims() (claims map[string][]byte, isWhole bool) {
	d, claims := decoder{rest: id.Claims}, map[string][]byte{}
	for n := d.head(cborMap); n > 0 && !d.failed; n-- {
		name := d.text()
		_, repeated := claims[name]
		d.require(!repeated)
		claims[name] = d.bytes()
	}
	return claims, d.done()
}

// Revision returns the hash of the weights that the claims name, or "" if they name none.
func (id *Identity) Revision() string {
	claims, _ := id.claims()
	revision, _ := Program(string(claims[revisionClaim]))
	return revision
}

// CheckClaims checks that the claims name the identity's key, and returns the program that they name, if any.
func (id *Identity) CheckClaims() (program string, err error) {
	claims, isWhole := id.claims()
	entry := decoder{rest: claims[keyClaim]}
	entry.expect(cborArray, 2)
	algorithm, claimed := entry.head(cborNumber), entry.bytes()
	if !isWhole || !entry.done() {
		return "", errors.New("the enclave's claims are malformed")
	}
	a, b, c := sha256.Sum256(id.PublicKey), sha512.Sum384(id.PublicKey), sha512.Sum512(id.PublicKey)
	if sum, known := map[uint64][]byte{sha256ID: a[:], sha384ID: b[:], sha512ID: c[:]}[algorithm]; !known || !bytes.Equal(sum, claimed) {
		return "", errors.New("the quote is for another key")
	}
	return string(claims[programClaim]), nil
}

func (id *Identity) evidence() []byte {
	return slices.Concat(head(cborTag, intelQuoteTag), head(cborArray, 2), byteString(id.Quote), byteString(id.Claims))
}

func (id *Identity) readEvidence(b []byte) error {
	d := decoder{rest: b}
	d.expect(cborTag, intelQuoteTag)
	d.expect(cborArray, 2)
	if id.Quote, id.Claims = d.bytes(), d.bytes(); !d.done() {
		return errors.New("the evidence is malformed, or is not an Intel quote")
	}
	return nil
}

// Endorsements encodes collateral. The chain of the PCK revocation list's issuer is for other
// verifiers, and may be nil: ours takes it from the quote.
func Endorsements(c *dcap.Collateral, pckIssuerChain []byte) ([]byte, error) {
	b := slices.Concat(head(cborTag, intelQuoteTag), head(cborArray, 8), head(cborNumber, endorsementsVersion))
	for _, part := range [][]byte{c.TCBInfo, c.TCBChain, c.PCKCRL, c.RootCRL, pckIssuerChain, c.QEIdentity, c.QEChain} {
		b = append(b, byteString(part)...)
	}
	if len(b) > MaxEndorsementsSize {
		return nil, hint.Add(fmt.Errorf("the collateral takes %d bytes, and a certificate or a receipt holds at most %d", len(b), MaxEndorsementsSize),
			"give it to clients as a folder or through a PCCS")
	}
	return b, nil
}

// ParseEndorsements reads collateral. The result shares b's memory.
func ParseEndorsements(b []byte) (*dcap.Collateral, error) {
	d, c := decoder{rest: b}, new(dcap.Collateral)
	d.expect(cborTag, intelQuoteTag)
	entries := d.head(cborArray)
	d.expect(cborNumber, endorsementsVersion)
	var ignored []byte
	for _, part := range []*[]byte{&c.TCBInfo, &c.TCBChain, &c.PCKCRL, &c.RootCRL, &ignored, &c.QEIdentity, &c.QEChain} {
		*part = d.bytes()
	}
	if entries == 9 {
		d.bytes() // an optional time of creation
	}
	if !d.done() || entries != 8 && entries != 9 || len(b) > MaxEndorsementsSize {
		return nil, errors.New("the collateral is malformed")
	}
	return c, nil
}
