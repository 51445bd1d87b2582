package saved

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
)

// Certificates returns those of a PEM file, which must have one.
func Certificates(file []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(Text(file)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificate, err := x509.ParseCertificate(block.Bytes)
			if err != nil {
				return nil, err
			}
			certificates = append(certificates, certificate)
		}
	}
	if certificates == nil {
		return nil, errors.New("the file holds no PEM certificate")
	}
	return certificates, nil
}
