//go:build !js

package remote

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/certs"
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
		if c.Certificates == nil && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
			return nil
		}
		if err := certs.Verify(state.PeerCertificates, host, c.Certificates); err != nil {
			return hint.Add(fmt.Errorf("the server's certificate is not trusted: %w", err),
				"pass it or its authority with --ca; a server keeps its own as tls.crt in its state folder")
		}
		return nil
	}}
}
