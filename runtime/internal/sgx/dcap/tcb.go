package dcap

import (
	"bytes"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hecc/hecc/runtime/hint"
)

// The TCB statuses that need telling apart.
const (
	UpToDate = "UpToDate"
	Revoked  = "Revoked"

	outOfDate              = "OutOfDate"
	outOfDateMisconfigured = "OutOfDateConfigurationNeeded"
)

// withOutdatedQE gives, for each status that a policy can accept, what an outdated quoting enclave makes of it.
var withOutdatedQE = map[string]string{
	UpToDate:                            outOfDate,
	"SWHardeningNeeded":                 outOfDate,
	outOfDate:                           outOfDate,
	"ConfigurationNeeded":               outOfDateMisconfigured,
	"ConfigurationAndSWHardeningNeeded": outOfDateMisconfigured,
	outOfDateMisconfigured:              outOfDateMisconfigured,
}

// Statuses returns the statuses that Verify can report.
func Statuses() (names []string) {
	for name := range withOutdatedQE {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// document holds the fields of the TCB info and of the QE identity, which share most of them.
type document struct {
	ID                      string
	Version                 int
	IssueDate, NextUpdate   time.Time
	TCBEvaluationDataNumber int
	TCBLevels               []level

	// The TCB info's own.
	FMSPC, PCEID hexBytes
	TCBType      int

	// The QE identity's own.
	MiscSelect, MiscSelectMask hexBytes
	Attributes, AttributesMask hexBytes
	MRSigner                   hexBytes
	ISVProdID                  uint16
}

type level struct {
	TCB struct {
		SGXTCBComponents []struct{ SVN int }
		PCESVN, ISVSVN   int
	}
	TCBStatus   string
	AdvisoryIDs []string
}

// documentKind tells the two documents apart, and both from their TDX namesakes under the same signer.
type documentKind struct {
	name, member, id string
	version          int
}

var (
	tcbInfo    = documentKind{"the TCB info", "tcbInfo", "SGX", 3}
	qeIdentity = documentKind{"the QE identity", "enclaveIdentity", "QE", 2}
)

// open checks the signature over the exact bytes of a document's body, and only then reads them.
func (k documentKind) open(file []byte, signer *x509.Certificate, w *window) (*document, error) {
	var envelope map[string]json.RawMessage
	var signature hexBytes
	if json.Unmarshal(file, &envelope) != nil || json.Unmarshal(envelope["signature"], &signature) != nil {
		return nil, fmt.Errorf("%s is not signed JSON", k.name)
	}
	if !signedBy(signer.PublicKey, envelope[k.member], signature) {
		return nil, hint.Add(fmt.Errorf("%s does not match its signature", k.name), "keep it exactly as Intel serves it: reformatting breaks it")
	}
	d := new(document)
	if err := json.Unmarshal(envelope[k.member], d); err != nil {
		return nil, fmt.Errorf("%s is malformed: %w", k.name, err)
	}
	if d.ID != k.id || d.Version != k.version || d.TCBType != 0 {
		return nil, hint.Add(fmt.Errorf("%s has id %q, version %d and type %d, not %q, %d and 0", k.name, d.ID, d.Version, d.TCBType, k.id, k.version),
			"take it from the SGX routes of Intel's v4 API")
	}
	w.narrow(k.name, d.IssueDate, d.NextUpdate)
	return d, nil
}

func (d *document) platformLevel(p *Platform) (*level, error) {
	if !bytes.Equal(d.FMSPC, p.FMSPC) || !bytes.Equal(d.PCEID, p.pceID) {
		return nil, hint.Add(fmt.Errorf("the TCB info is for FMSPC %x and PCEID %x, and the platform has %x and %x", d.FMSPC, d.PCEID, p.FMSPC, p.pceID),
			"fetch the collateral for the server's machine")
	}
	for _, l := range d.TCBLevels {
		if len(l.TCB.SGXTCBComponents) != components {
			return nil, fmt.Errorf("the TCB info has a level of %d components, not %d", len(l.TCB.SGXTCBComponents), components)
		}
		reached := l.TCB.PCESVN <= p.svns[components]
		for i, component := range l.TCB.SGXTCBComponents {
			reached = reached && component.SVN <= p.svns[i]
		}
		if reached {
			return &l, nil
		}
	}
	return nil, hint.Add(errors.New("the platform is below every level in the TCB info"), "update the server's BIOS and microcode")
}

func equalUnderMask(got, mask, want []byte) bool {
	equal := len(mask) == len(got) && len(want) == len(got)
	for i := range got {
		equal = equal && got[i]&mask[i] == want[i]
	}
	return equal
}

func (d *document) qeLevel(qe *Report) (*level, error) {
	if !bytes.Equal(qe.MRSigner[:], d.MRSigner) || qe.ProductID != d.ISVProdID || qe.Debug() ||
		!equalUnderMask(qe.MiscSelect[:], d.MiscSelectMask, d.MiscSelect) ||
		!equalUnderMask(qe.Attributes[:], d.AttributesMask, d.Attributes) {
		return nil, errors.New("the quoting enclave does not match Intel's QE identity")
	}
	for _, l := range d.TCBLevels {
		if l.TCB.ISVSVN <= int(qe.SVN) {
			return &l, nil
		}
	}
	return nil, hint.Add(errors.New("the quoting enclave is below every level in the QE identity"), "update the server's SGX platform software")
}

func combine(platform, qe *level) (status string, advisories []string, err error) {
	degraded, known := withOutdatedQE[platform.TCBStatus]
	switch {
	case platform.TCBStatus == Revoked:
		return "", nil, errors.New("the platform's TCB level is revoked")
	case qe.TCBStatus == Revoked:
		return "", nil, errors.New("the quoting enclave's TCB level is revoked")
	case known && qe.TCBStatus == UpToDate:
		status = platform.TCBStatus
	case known && qe.TCBStatus == outOfDate:
		status = degraded
	default:
		return "", nil, fmt.Errorf("the platform's TCB status %q or the quoting enclave's %q is unknown", platform.TCBStatus, qe.TCBStatus)
	}
	return status, slices.Compact(slices.Sorted(slices.Values(slices.Concat(platform.AdvisoryIDs, qe.AdvisoryIDs)))), nil
}
