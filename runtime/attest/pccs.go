package attest

import (
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
)

const (
	pccsRoot = "/sgx/certification/v4"

	// A TLS handshake gives its verifier no context, so a fetch needs a deadline of its own.
	pccsTimeout = 30 * time.Second
)

// PCCS fetches collateral, afresh at each use, from a caching service that speaks version 4 of
// Intel's provisioning certification API. The address is an http or https URL, with or without
// /sgx/certification/v4. There is no default, and no redirect is followed. The client may be nil.
func PCCS(address string, client *http.Client) Source {
	var direct http.Client
	if client != nil {
		direct = *client
	}
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return func(ctx context.Context, quote []byte) (*Collateral, error) {
		base, err := url.Parse(address)
		if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" || base.RawQuery != "" {
			return nil, hint.Add(fmt.Errorf("the PCCS address %q is not an http or https URL without a query", address),
				"it looks like https://HOST:8081")
		}
		base.Path, base.RawPath = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), pccsRoot)+pccsRoot, ""
		parsed, err := dcap.ParseQuote(quote)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, pccsTimeout)
		defer cancel()
		var c dcap.Collateral
		for _, part := range []struct {
			route, query string
			body         *[]byte
			header       string
			chain        *[]byte
		}{
			{"tcb", "fmspc=" + hex.EncodeToString(parsed.Platform.FMSPC), &c.TCBInfo, "TCB-Info-Issuer-Chain", &c.TCBChain},
			{"qe/identity", "", &c.QEIdentity, "SGX-Enclave-Identity-Issuer-Chain", &c.QEChain},
			{"pckcrl", "ca=" + parsed.Platform.CA + "&encoding=der", &c.PCKCRL, "", nil},
			{"rootcacrl", "", &c.RootCRL, "", nil},
		} {
			target := base.JoinPath(part.route)
			target.RawQuery = part.query
			var header http.Header
			if *part.body, header, err = get(ctx, &direct, target); err != nil {
				return nil, fmt.Errorf("fetching collateral: %w", err)
			}
			if part.chain != nil {
				chain, err := url.PathUnescape(header.Get(part.header))
				if err != nil || chain == "" {
					return nil, fmt.Errorf("fetching collateral: %s gave no valid %s header", target.Redacted(), part.header)
				}
				*part.chain = []byte(chain)
			}
		}
		c.PCKCRL, c.RootCRL = revocationList(c.PCKCRL), revocationList(c.RootCRL)
		return &Collateral{c}, nil
	}
}

func get(ctx context.Context, client *http.Client, target *url.URL) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	response, err := client.Do(request)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, nil, hint.Add(err, "give the PCCS's own certificate, or its authority's, to --pccs-ca or to PCCSWithCA")
	} else if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, nil, hint.Add(fmt.Errorf("%s answered %d %s", target.Redacted(), response.StatusCode, http.StatusText(response.StatusCode)),
			"the address must be that of a PCCS that knows the server's platform")
	}
	body, err := readBounded(response.Body, "the answer of "+target.Redacted())
	return body, response.Header, err
}
