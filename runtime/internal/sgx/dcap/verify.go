package dcap

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hecc/hecc/runtime/hint"
)

// Collateral is what Intel publishes for judging a quote. Verify trusts none of it unchecked.
type Collateral struct {
	TCBInfo, QEIdentity []byte // JSON, each in its signed envelope
	TCBChain, QEChain   []byte // PEM: the signer of each, then the root
	PCKCRL, RootCRL     []byte // DER
}

// Standing says how current a genuine quote's platform is.
type Standing struct {
	Status      string   // of the platform and its quoting enclave together
	Advisories  []string // sorted
	Evaluation  int      // the older of the two documents' TCB evaluation data numbers
	From, Until time.Time
}

// window is the time in which everything seen so far is valid, and what sets each end.
type window struct {
	from, until   time.Time
	opens, closes string
}

func (w *window) narrow(name string, from, until time.Time) {
	if w.opens == "" || from.After(w.from) {
		w.from, w.opens = from, name
	}
	if w.closes == "" || until.Before(w.until) {
		w.until, w.closes = until, name
	}
}

func (w *window) check(at time.Time) error {
	text := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	switch {
	case at.After(w.until):
		return hint.Add(fmt.Errorf("%s expired at %s, and the time of verification is %s", w.closes, text(w.until), text(at)),
			"fetch fresh collateral, or verify an old receipt at the time that it was made (this collateral begins at %s)", text(w.from))
	case at.Before(w.from):
		return hint.Add(fmt.Errorf("%s is not valid until %s, and the time of verification is %s", w.opens, text(w.from), text(at)),
			"check the clock")
	}
	return nil
}

// Verify checks that genuine, unrevoked hardware made the quote, by collateral that is valid at the
// given time. It does not judge q.Enclave.
func (q *Quote) Verify(c *Collateral, at time.Time) (*Standing, error) {
	w := new(window)
	if err := q.checkSignatures(w); err != nil {
		return nil, err
	}
	tcbSigner, err := documentSigner(c.TCBChain, w)
	if err != nil {
		return nil, fmt.Errorf("the TCB info's certificate chain: %w", err)
	}
	qeSigner, err := documentSigner(c.QEChain, w)
	if err != nil {
		return nil, fmt.Errorf("the QE identity's certificate chain: %w", err)
	}
	pck, authority, root := q.chain[0], q.chain[1], q.chain[2]
	if err := checkRevocation("the root revocation list", c.RootCRL, root, w, authority, tcbSigner, qeSigner); err != nil {
		return nil, err
	}
	if err := checkRevocation("the PCK revocation list", c.PCKCRL, authority, w, pck); err != nil {
		return nil, err
	}
	info, err := tcbInfo.open(c.TCBInfo, tcbSigner, w)
	if err != nil {
		return nil, err
	}
	identity, err := qeIdentity.open(c.QEIdentity, qeSigner, w)
	if err != nil {
		return nil, err
	}
	if err := w.check(at); err != nil {
		return nil, err
	}

	platformLevel, err := info.platformLevel(&q.Platform)
	if err != nil {
		return nil, err
	}
	qe := parseReport(q.qeReport)
	qeLevel, err := identity.qeLevel(&qe)
	if err != nil {
		return nil, err
	}
	s := &Standing{Evaluation: min(info.TCBEvaluationDataNumber, identity.TCBEvaluationDataNumber), From: w.from, Until: w.until}
	if s.Status, s.Advisories, err = combine(platformLevel, qeLevel); err != nil {
		return nil, err
	}
	return s, nil
}

// checkSignatures follows the links from the enclave's report up to the root.
func (q *Quote) checkSignatures(w *window) error {
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, q.attestationKey))
	if err != nil || !signedBy(key, q.signed, q.signature) {
		return errors.New("the quote does not match its signature")
	}
	binding := sha256.Sum256(slices.Concat(q.attestationKey, q.authentication))
	if parseReport(q.qeReport).Data != ReportData(binding) {
		return errors.New("the quoting enclave does not vouch for the key that signed the quote")
	}
	if !signedBy(q.chain[0].PublicKey, q.qeReport, q.qeSignature) {
		return errors.New("the quoting enclave's report was not signed by the platform's PCK key")
	}
	if err := checkChain(q.chain, w); err != nil {
		return fmt.Errorf("the quote's PCK certificate chain: %w", err)
	}
	return nil
}

// ReportData pads a hash with zeros.
func ReportData(hash [32]byte) (data [64]byte) {
	copy(data[:], hash[:])
	return data
}

// documentSigner demands a signer directly under the root. A PCK key, which a broken platform
// would reveal, must never vouch for a TCB level.
func documentSigner(text []byte, w *window) (*x509.Certificate, error) {
	chain, err := parseChain(bytes.Trim(text, " \t\r\n\x00"), 2)
	if err != nil {
		return nil, err
	}
	if name := chain[0].Subject.CommonName; !strings.HasSuffix(name, "SGX TCB Signing") {
		return nil, fmt.Errorf("%q is not a TCB signing certificate", name)
	}
	return chain[0], checkChain(chain, w)
}
