package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/protocol"
	"github.com/hecc/hecc/runtime/internal/receipts"
)

// Error is a server's refusal.
type Error struct {
	// Status is the HTTP status, and Code one of those in docs/protocol.md.
	Status        int
	Code, Message string
	// RetryAfter, unless 0, is when the same request may succeed.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// caller makes HTTP requests. Every connection passes its checks before a byte of one is sent.
type caller struct {
	config    Config
	base      string
	verifier  attest.Verifier
	transport *http.Transport
}

func newCaller(p *runtime.Program, config Config) (*caller, error) {
	if err := config.check(p); err != nil {
		return nil, err
	}
	u, err := config.url()
	if err != nil {
		return nil, err
	}
	c := &caller{config: config, base: u.String(), verifier: attest.Verifier{Policy: config.Policy, Collateral: receipts.Cached(config.Collateral)}}
	tlsConfig := c.verifier.TLSConfig()
	if config.NotAttested {
		tlsConfig = config.plainTLS(u.Hostname())
	}
	// Each small record would cost the server a system call, and so an exit from its enclave.
	tlsConfig.DynamicRecordSizingDisabled = true
	const patience = 30 * time.Second
	c.transport = &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: patience}).DialContext,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   patience,
		ExpectContinueTimeout: patience,
		// This is less than the server's, so that no request meets a closing connection.
		IdleConnTimeout:     patience,
		MaxIdleConnsPerHost: 64,
		DisableCompression:  true,
	}
	return c, nil
}

// do returns a successful response, whose body the caller closes. It asks again only when the
// server is busy, which depends on nothing that the client has decrypted.
func (c *caller) do(ctx context.Context, method, path string, body io.ReaderAt, size int64) (*http.Response, error) {
	giveUp := time.Now().Add(c.config.Patience)
	for {
		response, err := c.once(ctx, method, path, body, size)
		refusal, _ := errors.AsType[*Error](err)
		if refusal == nil || refusal.Status != http.StatusTooManyRequests || refusal.RetryAfter == 0 || time.Until(giveUp) < refusal.RetryAfter {
			return response, err
		}
		// Clients that were refused together do not come back together.
		select {
		case <-time.After(refusal.RetryAfter + rand.N(refusal.RetryAfter/4)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *caller) once(ctx context.Context, method, path string, body io.ReaderAt, size int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err != nil {
		return nil, err
	}
	if size > 0 {
		request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(body, 0, size)), size
	}
	// A round trip costs less than sending a large body in vain.
	if size > 1<<20 {
		request.Header.Set("Expect", "100-continue")
	}
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	// A transport follows no redirect.
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.config.Server, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer finish(response)
	return nil, refusalOf(response)
}

// send is do for a request whose answer has no body.
func (c *caller) send(ctx context.Context, method, path string, body io.ReaderAt, size int64) error {
	response, err := c.do(ctx, method, path, body, size)
	if err == nil {
		finish(response)
	}
	return err
}

func finish(response *http.Response) { _ = response.Body.Close() }

func refusalOf(response *http.Response) *Error {
	var p protocol.Problem
	if json.NewDecoder(io.LimitReader(response.Body, protocol.MaxJSON)).Decode(&p) != nil || p.Message == "" {
		p.Message = fmt.Sprintf("the server answered %d %s\n  hint: check that it is a server that hecc compiled",
			response.StatusCode, http.StatusText(response.StatusCode))
	}
	// The text is a stranger's, and may reach a terminal.
	message := strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, p.Message)
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 24)
	return &Error{Status: response.StatusCode, Code: p.Code, Message: message, RetryAfter: time.Duration(seconds) * time.Second}
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Code == code
}
