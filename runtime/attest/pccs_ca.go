package attest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"

	"github.com/hecc/hecc/runtime/internal/common/certs"
)

// PCCSWithCA is [PCCS] for an https service that the system does not trust. The file holds PEM
// certificates, and is read at each use. The service's own is accepted whatever names it bears,
// since a PCCS installs itself with one that has none. Any other serves as an authority.
func PCCSWithCA(address, file string) Source {
	return func(ctx context.Context, quote []byte) (*Collateral, error) {
		base, err := url.Parse(address)
		if err != nil || base.Scheme != "https" {
			return nil, fmt.Errorf("the PCCS address %q is not an https URL, and so has no use for a certificate", address)
		}
		trusted, err := readCertificates(file)
		if err != nil {
			return nil, fmt.Errorf("reading the PCCS's certificate from %s: %w", file, err)
		}
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trusting(trusted, base.Hostname())}
		defer transport.CloseIdleConnections()
		return PCCS(address, &http.Client{Transport: transport})(ctx, quote)
	}
}

func trusting(trusted []*x509.Certificate, host string) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := certs.Verify(state.PeerCertificates, host, trusted); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
	}
}

func readCertificates(file string) ([]*x509.Certificate, error) {
	text, err := readFile(file)
	if err != nil {
		return nil, err
	}
	return certs.Parse(text)
}
