package ratls

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"time"

	"github.com/hecc/hecc/runtime/hint"
)

// TCG DICE's extensions.
var (
	evidenceID     = asn1.ObjectIdentifier{2, 23, 133, 5, 4, 9}
	endorsementsID = asn1.ObjectIdentifier{2, 23, 133, 5, 4, 2}
)

// Certificate returns the identity as a self-signed certificate. Its dates mean nothing, because
// the clock belongs to the host: the collateral's dates bound it instead.
func (id *Identity) Certificate(key *ecdsa.PrivateKey) ([]byte, error) {
	template := &x509.Certificate{
		Subject:         pkix.Name{CommonName: "hecc enclave"},
		NotBefore:       time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:        time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		ExtraExtensions: []pkix.Extension{{Id: evidenceID, Value: id.evidence()}},
	}
	if len(id.Endorsements) > 0 {
		template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: endorsementsID, Value: id.Endorsements})
	}
	return x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
}

// ParseCertificate returns the identity that a certificate carries. The result shares der's memory.
func ParseCertificate(der []byte) (*Identity, error) {
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("the certificate is malformed: %w", err)
	}
	id := &Identity{PublicKey: certificate.RawSubjectPublicKeyInfo}
	var evidence []byte
	for _, e := range certificate.Extensions {
		switch {
		case e.Id.Equal(evidenceID):
			evidence = e.Value
		case e.Id.Equal(endorsementsID):
			id.Endorsements = e.Value
		}
	}
	if evidence == nil {
		return nil, hint.Add(errors.New("the certificate holds no quote, so the server is not an enclave"),
			"check the address, and that no proxy ends TLS in front of the server; a gateway needs --gateway")
	}
	if err := id.readEvidence(evidence); err != nil {
		return nil, err
	}
	return id, nil
}
