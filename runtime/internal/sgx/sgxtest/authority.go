package sgxtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"slices"
	"sync"
	"time"
)

// must is for calls that fail only if this package is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// holder is a key with its certificate.
type holder struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
	issuer      *holder
}

type authority struct{ root, pckCA, signer *holder }

// testCA serves the whole process. Its keys are random and never stored.
var testCA = sync.OnceValue(func() authority {
	root := issue(nil, "Test SGX Root CA", true)
	return authority{root, issue(root, "Test SGX PCK Platform CA", true), issue(root, "Test SGX TCB Signing", false)}
})

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func issue(issuer *holder, name string, isCA bool, extensions ...pkix.Extension) *holder {
	h := &holder{key: newKey(), issuer: issuer, certificate: &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Date(2018, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2118, 1, 1, 0, 0, 0, 0, time.UTC),
		BasicConstraintsValid: true, IsCA: isCA, KeyUsage: x509.KeyUsageDigitalSignature, ExtraExtensions: extensions,
	}}
	if isCA {
		h.certificate.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	}
	if issuer == nil {
		issuer = h
	}
	der := must(x509.CreateCertificate(rand.Reader, h.certificate, issuer.certificate, h.key.Public(), issuer.key))
	h.certificate = must(x509.ParseCertificate(der))
	return h
}

// chain returns, in PEM, the certificates from h's to the root's.
func (h *holder) chain() (text []byte) {
	for ; h != nil; h = h.issuer {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.certificate.Raw})...)
	}
	return text
}

func (h *holder) revocationList(from, until time.Time, revoked map[*holder]bool) []byte {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: from, NextUpdate: until}
	for subject, isRevoked := range revoked {
		if isRevoked {
			list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
				x509.RevocationListEntry{SerialNumber: subject.certificate.SerialNumber, RevocationTime: from})
		}
	}
	return must(x509.CreateRevocationList(rand.Reader, list, h.certificate, h.key))
}

// sign returns r, then s.
func sign(key *ecdsa.PrivateKey, message []byte) []byte {
	digest := sha256.Sum256(message)
	r, s, err := ecdsa.Sign(rand.Reader, key, digest[:])
	return slices.Concat(must(r, err).FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32)))
}

// pckExtension follows Intel's profile of a PCK certificate.
func pckExtension() pkix.Extension {
	base := asn1.ObjectIdentifier{1, 2, 840, 113741, 1, 13, 1}
	type pair struct {
		ID    asn1.ObjectIdentifier
		Value any
	}
	field := func(value any, path ...int) pair { return pair{slices.Concat(base, path), value} }
	var tcb []pair
	for i, svn := range platformSVNs {
		tcb = append(tcb, field(svn, 2, i+1))
	}
	tcb = append(tcb, field(make([]byte, 16), 2, 18))
	return pkix.Extension{Id: base, Value: must(asn1.Marshal([]pair{
		field(make([]byte, 16), 1), field(tcb, 2), field([]byte{0, 0}, 3), field(fmspc, 4), field(asn1.Enumerated(0), 5),
	}))}
}
