package dcap

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"math"
	"strings"
)

const (
	sgxExtension = "1.2.840.113741.1.13.1"
	tcbField     = sgxExtension + ".2" // its children 1 to 16 are the components, and 17 is PCESVN
	pceIDField   = sgxExtension + ".3"
	fmspcField   = sgxExtension + ".4"

	components = 16
)

// Platform is what Intel certifies of a machine.
type Platform struct {
	// FMSPC names the kind of machine, and so its TCB info.
	FMSPC []byte
	// CA is "processor" or "platform", as Intel's service names the issuer.
	CA string

	pceID []byte
	svns  [components + 1]int // the components, then PCESVN
}

// fields is a sequence of (identifier, value) pairs, with each value in DER.
type fields map[string][]byte

func parseFields(der []byte) (fields, error) {
	var pairs []struct {
		ID    asn1.ObjectIdentifier
		Value asn1.RawValue
	}
	if rest, err := asn1.Unmarshal(der, &pairs); err != nil || len(rest) > 0 {
		return nil, errors.New("its SGX extension is missing or malformed")
	}
	f := fields{}
	for _, pair := range pairs {
		f[pair.ID.String()] = pair.Value.FullBytes
	}
	return f, nil
}

func (f fields) read(id string, into any) bool {
	_, err := asn1.Unmarshal(f[id], into)
	return err == nil
}

func parsePlatform(pck *x509.Certificate) (p Platform, err error) {
	var extension []byte
	for _, e := range pck.Extensions {
		if e.Id.String() == sgxExtension {
			extension = e.Value
		}
	}
	top, err := parseFields(extension)
	if err != nil {
		return p, err
	}
	if !top.read(fmspcField, &p.FMSPC) || len(p.FMSPC) != 6 || !top.read(pceIDField, &p.pceID) || len(p.pceID) != 2 {
		return p, errors.New("it has no valid FMSPC and PCEID")
	}
	tcb, err := parseFields(top[tcbField])
	if err != nil {
		return p, err
	}
	for i := range p.svns {
		if !tcb.read(fmt.Sprintf("%s.%d", tcbField, i+1), &p.svns[i]) || p.svns[i] < 0 || p.svns[i] > math.MaxUint16 {
			return p, fmt.Errorf("it has no valid security version %d", i+1)
		}
	}
	switch issuer := pck.Issuer.CommonName; {
	case strings.HasSuffix(issuer, "SGX PCK Processor CA"):
		p.CA = "processor"
	case strings.HasSuffix(issuer, "SGX PCK Platform CA"):
		p.CA = "platform"
	default:
		return p, fmt.Errorf("its issuer %q is not a PCK CA", issuer)
	}
	return p, nil
}
