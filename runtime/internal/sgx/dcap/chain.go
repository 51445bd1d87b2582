package dcap

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
)

// RootSHA256 is the hash of the one trusted root certificate, Intel's SGX Root CA. Only package
// sgxtest changes it, directly or through the linker: no input to a built program can.
var RootSHA256 = "44a0196b2b99f889b8e149e95b807a350e7424964399e885a7cbb8ccfab674d3"

// parseChain reads exactly count PEM certificates. Unlike package pem, it skips only line breaks.
func parseChain(text []byte, count int) ([]*x509.Certificate, error) {
	var chain []*x509.Certificate
	const breaks = "\r\n"
	for text = bytes.TrimLeft(text, breaks); len(text) > 0 && len(chain) < count; text = bytes.TrimLeft(text, breaks) {
		body, begins := bytes.CutPrefix(text, []byte("-----BEGIN CERTIFICATE-----"))
		body, rest, ends := bytes.Cut(body, []byte("-----END CERTIFICATE-----"))
		der, err := base64.StdEncoding.Strict().AppendDecode(nil, body)
		if !begins || !ends || err != nil {
			return nil, errors.New("it is not a list of PEM certificates")
		}
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		chain, text = append(chain, certificate), rest
	}
	if len(chain) < count || len(text) > 0 {
		return nil, fmt.Errorf("it should hold exactly %d certificates", count)
	}
	return chain, nil
}

func encodeChain(chain []*x509.Certificate) (text []byte) {
	for _, c := range chain {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return text
}

// checkChain checks that each certificate was issued by the next, and that the last is the pinned
// root. The dates go to w.
func checkChain(chain []*x509.Certificate, w *window) error {
	if sum := sha256.Sum256(chain[len(chain)-1].Raw); hex.EncodeToString(sum[:]) != RootSHA256 {
		return errors.New("it does not end at Intel's SGX root certificate")
	}
	if chain[0].IsCA {
		return errors.New("it begins with an authority")
	}
	for i, c := range chain {
		issuer := chain[min(i+1, len(chain)-1)]
		if c != issuer && (!bytes.Equal(c.RawIssuer, issuer.RawSubject) || c.CheckSignatureFrom(issuer) != nil) {
			return fmt.Errorf("%q was not issued by %q", c.Subject.CommonName, issuer.Subject.CommonName)
		}
		if len(c.UnhandledCriticalExtensions) > 0 {
			return fmt.Errorf("%q has an unknown critical extension", c.Subject.CommonName)
		}
		w.narrow(fmt.Sprintf("the certificate %q", c.Subject.CommonName), c.NotBefore, c.NotAfter)
	}
	return nil
}

// checkRevocation checks that issuer signed a revocation list, and that none of the certificates is on it.
func checkRevocation(name string, der []byte, issuer *x509.Certificate, w *window, certificates ...*x509.Certificate) error {
	list, err := x509.ParseRevocationList(der)
	if err != nil {
		return fmt.Errorf("%s is missing or malformed: %w", name, err)
	}
	if !bytes.Equal(list.RawIssuer, issuer.RawSubject) || list.CheckSignatureFrom(issuer) != nil {
		return fmt.Errorf("%s was not signed by %q", name, issuer.Subject.CommonName)
	}
	w.narrow(name, list.ThisUpdate, list.NextUpdate)
	for _, entry := range list.RevokedCertificateEntries {
		for _, c := range certificates {
			if entry.SerialNumber.Cmp(c.SerialNumber) == 0 {
				return fmt.Errorf("the certificate %q is revoked", c.Subject.CommonName)
			}
		}
	}
	return nil
}

// signedBy checks a P-256 signature in Intel's form: r, then s, big-endian.
func signedBy(key any, message, signature []byte) bool {
	public, ok := key.(*ecdsa.PublicKey)
	if !ok || public.Curve != elliptic.P256() || len(signature) != signatureSize {
		return false
	}
	digest := sha256.Sum256(message)
	return ecdsa.Verify(public, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:]))
}
