//go:build !js

package remote

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
)

// unseenSending is how long a body may take to leave without a sign of life. Here every read of it is one.
func unseenSending(int) time.Duration { return 0 }

func newTransport(config Config, u *url.URL, verifier attest.Verifier) (transport, error) {
	tlsConfig := verifier.TLSConfig()
	if config.NotAttested || config.Gateway {
		tlsConfig = config.plainTLS(u.Hostname())
	}
	verify := tlsConfig.VerifyConnection
	tlsConfig.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verify(state); err != nil {
			return distrust{err}
		}
		return nil
	}
	// Each small record would cost the server a system call, and so an exit from its enclave.
	tlsConfig.DynamicRecordSizingDisabled = true
	const patience = 30 * time.Second
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: patience}).DialContext,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   patience,
		ExpectContinueTimeout: patience,
		// This is less than the server's, so that no request meets a closing connection.
		IdleConnTimeout:     patience,
		MaxIdleConnsPerHost: 64,
		DisableCompression:  true,
	}, nil
}

// plainTLS is for a gateway, or a server that is not attested.
func (c Config) plainTLS(host string) *tls.Config {
	// The usual verification knows no pinned certificate, so VerifyConnection takes its place.
	return &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		pinned := slices.ContainsFunc(c.Certificates, func(known *x509.Certificate) bool { return bytes.Equal(known.Raw, leaf.Raw) })
		if pinned || c.Certificates == nil && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
			return nil
		}
		options := x509.VerifyOptions{DNSName: host, Intermediates: poolOf(state.PeerCertificates[1:])}
		if c.Certificates != nil {
			options.Roots = poolOf(c.Certificates)
		}
		if _, err := leaf.Verify(options); err != nil {
			return hint.Add(fmt.Errorf("the server's certificate is not trusted: %w", err),
				"pass it or its authority with --ca; a server keeps its own as tls.crt in its state folder")
		}
		return nil
	}}
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}
