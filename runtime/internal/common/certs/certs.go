// Package certs reads the certificates that a user trusts, and checks a server against them.
package certs

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/saved"
)

// Parse returns the certificates of a PEM file, which must have one.
func Parse(file []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(saved.Text(file)); block != nil; block, rest = pem.Decode(rest) {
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

// Verify accepts a server whose certificate is a trusted one, whatever names it bears, or was issued for the host by one.
// If trusted is nil, the system's authorities are.
func Verify(chain []*x509.Certificate, host string, trusted []*x509.Certificate) error {
	if slices.ContainsFunc(trusted, chain[0].Equal) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Intermediates: poolOf(chain[1:])}
	if trusted != nil {
		options.Roots = poolOf(trusted)
	}
	_, err := chain[0].Verify(options)
	return err
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
