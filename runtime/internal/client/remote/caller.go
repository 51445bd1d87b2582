package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
	"github.com/hecc/hecc/runtime/jobs"
)

// Error is a server's refusal, or the reason why a job failed.
type Error = jobs.Error

// longestSilence is how long a connection may carry nothing before it counts as lost. A long poll is shorter.
const longestSilence = time.Minute

// caller makes HTTP requests. Every connection passes its checks before a byte of one is sent.
type caller struct {
	config     Config
	program    string
	base       string
	credential string
	verifier   attest.Verifier
	transport  transport
	// hasPaid is set once a job has counted towards a quota.
	hasPaid atomic.Bool
}

type transport interface {
	http.RoundTripper
	CloseIdleConnections()
}

func newCaller(program string, config Config) (*caller, error) {
	if err := config.check(program); err != nil {
		return nil, err
	}
	u, err := config.url()
	if err != nil {
		return nil, err
	}
	c := &caller{config: config, program: program, base: u.String(), credential: config.Credential,
		verifier: attest.Verifier{Policy: config.Policy, Collateral: receipts.Cached(config.Collateral)}}
	if c.credential == "" {
		c.credential = randomHex(sha256.Size)
	}
	if c.transport, err = newTransport(config, u, c.verifier); err != nil {
		return nil, err
	}
	return c, nil
}

func randomHex(size int) string {
	b := make([]byte, size)
	_, _ = rand.Read(b) // which never fails
	return hex.EncodeToString(b)
}

// distrust is the error for a peer that failed its checks, which is never asked again.
type distrust struct{ error }

func (e distrust) Unwrap() error { return e.error }

// dropped is the error for a connection that could not be made, or broke.
type dropped struct{ error }

func (e dropped) Unwrap() error { return e.error }

// call is a request that can safely be made any number of times.
type call struct {
	method, path string
	body         []byte
	// poll is a query that holds the answer. Later attempts go without, so that a path that keeps
	// dropping held connections still shows that the server is there.
	poll string
	// welcome is set if the server is expected to take the body, which saves asking first.
	welcome bool
	// work is how long the server may need to answer, beyond longestSilence.
	work time.Duration
	// limit bounds the body of the answer, if that is no JSON.
	limit int64
}

// reply is a successful answer, read to its end or just past its limit.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r reply) decode(value any) error {
	if err := json.Unmarshal(r.body, value); err != nil {
		return hint.Add(errors.New("the server's answer is not what was asked for"), "check that it is a server that hecc compiled")
	}
	return nil
}

// once makes one attempt. With ask set, a large body is sent only once the server has asked for it.
func (c *caller) once(ctx context.Context, what call, ask bool) (r reply, err error) {
	attempt, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	silence := longestSilence + what.work + unseenSending(len(what.body))
	watch := time.AfterFunc(silence, func() { abort(fmt.Errorf("the connection was silent for %v", silence)) })
	defer watch.Stop()
	alive := func() { watch.Reset(silence) }

	request, err := http.NewRequestWithContext(attempt, what.method, c.base+what.path+what.poll, nil)
	if err != nil {
		return r, err
	}
	if len(what.body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(watched{bytes.NewReader(what.body), alive}), int64(len(what.body))
	}
	if ask && len(what.body) > 1<<20 {
		request.Header.Set("Expect", "100-continue")
	}
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	request.Header.Set(route.Credential, c.credential)
	// A transport follows no redirect.
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return r, c.failure(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	r = reply{status: response.StatusCode, header: response.Header}
	if r.body, err = io.ReadAll(io.LimitReader(watched{response.Body, alive}, max(what.limit, route.MaxJSON)+1)); err != nil {
		return r, c.failure(ctx, err)
	}
	if r.status/100 != 2 {
		whole := *response
		whole.Body = io.NopCloser(bytes.NewReader(r.body))
		return r, jobs.ReadError(&whole)
	}
	if r.header.Get(route.Quota) != "" {
		c.hasPaid.Store(true)
	}
	return r, nil
}

func (c *caller) failure(ctx context.Context, err error) error {
	err = fmt.Errorf("%s: %w", c.config.Server, err)
	alert, _ := errors.AsType[*net.OpError](err)
	unknown, _ := errors.AsType[*net.DNSError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(distrust)), errors.As(err, new(tls.RecordHeaderError)),
		alert != nil && alert.Op == "remote error", unknown != nil && unknown.IsNotFound:
		return err
	}
	return dropped{err}
}

// watched reports each read.
type watched struct {
	r     io.Reader
	alive func()
}

func (w watched) Read(b []byte) (int, error) {
	defer w.alive()
	return w.r.Read(b)
}
