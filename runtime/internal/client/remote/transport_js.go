package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall/js"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/promise"
	"github.com/hecc/hecc/runtime/internal/route"
)

// firstContact bounds the wait for a server that has never answered. A first request has no body.
const firstContact = 10 * time.Second

// unseenSending is how long a body may take to leave without a sign of life, since fetch gives none.
func unseenSending(size int) time.Duration {
	const slowestBytesPerSecond = 16 << 10
	return time.Duration(size/slowestBytesPerSecond) * time.Second
}

// Exchange is a request that the server has answered.
type Exchange struct {
	// Path is the part of the URL after the server's address.
	Method, Path string
	Body         []byte
	Status       int
}

type observerKey struct{}

// Observe returns a context under which every exchange is reported.
func Observe(ctx context.Context, observer func(Exchange)) context.Context {
	return context.WithValue(ctx, observerKey{}, observer)
}

// Address returns the server's URL in one spelling, or a fault of the address or the token.
func (c Config) Address() (string, error) {
	u, err := c.url()
	if err != nil {
		return "", err
	}
	if c.Token != "" {
		err = route.CheckToken(c.Token)
	}
	return u.String(), err
}

// fetcher calls JavaScript's fetch. Package http would not under Node, and cannot abort a body that stalls.
type fetcher struct {
	base     *url.URL
	answered atomic.Bool
}

func newTransport(config Config, u *url.URL, _ attest.Verifier) (transport, error) {
	switch {
	case config.Policy != nil && !config.Gateway:
		return nil, hint.Add(errors.New("JavaScript cannot see a server's certificate, and so cannot attest a connection"),
			"call the server as a gateway, which holds each result's receipt to the policy")
	case config.Certificates != nil:
		return nil, hint.Add(errors.New("JavaScript cannot choose which certificates to trust"), "have the browser or Node trust them")
	}
	return &fetcher{base: u}, nil
}

func (*fetcher) CloseIdleConnections() {}

func (f *fetcher) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	var body []byte
	if request.Body != nil {
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	ctx, abort := context.WithCancelCause(request.Context())
	if !f.answered.Load() {
		defer time.AfterFunc(firstContact, func() { abort(fmt.Errorf("there was no answer in %v", firstContact)) }).Stop()
	}
	answer, err := fetch(ctx, request.URL.String(), fetchOptions(request, body))
	if err != nil {
		defer abort(nil)
		return nil, f.explain(ctx, err)
	}
	f.answered.Store(true)
	response := &http.Response{StatusCode: answer.Get("status").Int(), Header: http.Header{}, Body: &stream{ctx: ctx, abort: abort, body: answer.Get("body")}}
	headers := js.Global().Get("Array").Call("from", answer.Get("headers"))
	for i := range headers.Length() {
		response.Header.Add(headers.Index(i).Index(0).String(), headers.Index(i).Index(1).String())
	}
	if observer, ok := ctx.Value(observerKey{}).(func(Exchange)); ok {
		observer(Exchange{request.Method, request.URL.Path[len(f.base.Path):], body, response.StatusCode})
	}
	return response, nil
}

func fetchOptions(request *http.Request, body []byte) map[string]any {
	headers := map[string]any{}
	for name := range request.Header {
		headers[name] = request.Header.Get(name)
	}
	delete(headers, "Expect") // which fetch forbids
	options := map[string]any{"method": request.Method, "headers": headers, "redirect": "manual"}
	if len(body) > 0 {
		array := js.Global().Get("Uint8Array").New(len(body))
		js.CopyBytesToJS(array, body)
		options["body"] = array
	}
	return options
}

// fetch returns a Response, whose body lasts as long as ctx.
func fetch(ctx context.Context, address string, options map[string]any) (js.Value, error) {
	controller := js.Global().Get("AbortController").New()
	context.AfterFunc(ctx, func() { controller.Call("abort") })
	options["signal"], options["cache"], options["credentials"], options["referrerPolicy"] = controller.Get("signal"), "no-store", "omit", "no-referrer"
	return promise.Await(js.Global().Call("fetch", address, options))
}

// stream reads a Response's body.
type stream struct {
	ctx          context.Context
	abort        context.CancelCauseFunc
	body, reader js.Value
	chunk        bytes.Reader
}

func (s *stream) Read(b []byte) (int, error) {
	if s.body.IsNull() {
		return 0, io.EOF
	}
	if s.reader.IsUndefined() {
		s.reader = s.body.Call("getReader")
	}
	for s.chunk.Len() == 0 {
		next, err := promise.Await(s.reader.Call("read"))
		if err != nil {
			return 0, unreachable{reasonFor(s.ctx, err)}
		}
		if next.Get("done").Bool() {
			return 0, io.EOF
		}
		chunk := make([]byte, next.Get("value").Length())
		js.CopyBytesToGo(chunk, next.Get("value"))
		s.chunk.Reset(chunk)
	}
	return s.chunk.Read(b)
}

func (s *stream) Close() error {
	s.abort(nil)
	return nil
}
