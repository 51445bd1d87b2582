package serve_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

var must, endless = servetest.Must, servetest.Endless

// running is a server on loopback.
type running struct {
	t       testing.TB
	server  *serve.Server
	config  serve.Config
	address string
	http    *http.Transport
	// drain tells it to stop, and wait returns once it has.
	drain func()
	wait  func() error
}

// start fills in plain weights and an empty folder where the configuration has none.
func start(t testing.TB, m serve.Model, c serve.Config) *running {
	t.Helper()
	if c.Weights == "" {
		c.Weights = servetest.WeightsFile(t, 1, nil)
	}
	if c.State == "" {
		c.State = t.TempDir()
	}
	server, err := serve.New(t.Context(), m, c)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, drain := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- server.Serve(ctx, listener) }()
	s := &running{t: t, server: server, config: c, address: listener.Addr().String(), drain: drain, wait: sync.OnceValue(func() error { return <-done }),
		http: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	t.Cleanup(func() { _ = s.stop() })
	return s
}

func (s *running) stop() error {
	s.drain()
	return s.wait()
}

// drainPatiently returns once a drain has begun that waits for results to be fetched, however slow their clients are.
// Some work must be under way.
func (s *running) drainPatiently() {
	s.t.Helper()
	s.server.SetGrace(time.Hour)
	s.drain()
	await(s.t, func() bool {
		status, _, _ := s.call("GET", protocol.Ready, nil, 0)
		return status == 503
	})
}

func (s *running) plain() remote.Config { return remote.Config{Server: s.address, NotAttested: true} }

func (s *running) keyFile(c *servetest.Client) string {
	return filepath.Join(s.config.State, "uploads", c.Name.String()+".keys")
}

// call makes a request as any HTTP client might.
func (s *running) call(method, path string, body io.Reader, length int64) (status int, header http.Header, text string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, "https://"+s.address+path, body)
	must(s.t, err)
	request.ContentLength = length
	request.Header.Set("Hecc-Credential", strings.Repeat("c", 64))
	response, err := s.http.RoundTrip(request)
	must(s.t, err)
	content, err := io.ReadAll(response.Body)
	must(s.t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, response.Header, string(content)
}

// evaluate is Client.Ask through the route that holds its request until the answer.
func (s *running) evaluate(ctx context.Context, c *servetest.Client, x0, x1 float64) error {
	file, err := protocol.Encode(c.Program, c.Request(s.t, x0, x1))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, "POST", "https://"+s.address+protocol.Evaluate+c.Name.String(), bytes.NewReader(file))
	if err != nil {
		return err
	}
	response, err := s.http.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != 200 {
		return jobs.ReadError(response)
	}
	if file, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	answer, err := protocol.Decode(c.Program, file)
	if err != nil {
		return err
	}
	return c.Check(answer, x0, x1)
}

// bothWays runs a test with jobs, and with requests that are held. A failed job has a status of its own.
func bothWays(t *testing.T, test func(t *testing.T, ask asking, failing func(status int) int)) {
	t.Run("jobs", func(t *testing.T) {
		test(t, func(ctx context.Context, s *running, c *servetest.Client, x0, x1 float64) error {
			connection, err := c.Connect(t, s.plain())
			if err != nil {
				return err
			}
			return c.Ask(ctx, connection, x0, x1)
		}, func(int) int { return 422 })
	})
	t.Run("held", func(t *testing.T) {
		test(t, func(ctx context.Context, s *running, c *servetest.Client, x0, x1 float64) error {
			return s.evaluate(ctx, c, x0, x1)
		}, func(status int) int { return status })
	})
}

type asking func(ctx context.Context, s *running, c *servetest.Client, x0, x1 float64) error

func (s *running) want(status int, part, method, path string, body []byte) {
	s.t.Helper()
	if got, _, text := s.call(method, path, bytes.NewReader(body), int64(len(body))); got != status || !strings.Contains(text, part) {
		s.t.Errorf("%s %s: %d %.200s; want %d and %q", method, path, got, text, status, part)
	}
}

// silence is a body of which no byte comes, so only a server that does not wait for it answers.
func silence(t *testing.T) io.Reader {
	r, w := io.Pipe()
	t.Cleanup(func() { _ = w.Close() })
	return r
}

func (s *running) load() map[string]int {
	s.t.Helper()
	_, _, text := s.call("GET", protocol.Info, nil, 0)
	var info struct{ Load map[string]int }
	must(s.t, json.Unmarshal([]byte(text), &info))
	return info.Load
}

func (s *running) awaitLoad(evaluations, queue int) {
	s.t.Helper()
	await(s.t, func() bool {
		load := s.load()
		return load["evaluations"] == evaluations && load["queue"] == queue
	})
}

func await(t testing.TB, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func connect(t testing.TB, m serve.Model, config remote.Config) (*servetest.Client, *remote.Connection) {
	t.Helper()
	client := servetest.NewClient(t, m.Program)
	connection, err := client.Connect(t, config)
	must(t, err)
	return client, connection
}

// wantRefusal checks an error from package remote.
func wantRefusal(t testing.TB, err error, status int, code, part string) *remote.Error {
	t.Helper()
	refusal, ok := errors.AsType[*remote.Error](err)
	if !ok || refusal.Status != status || refusal.Code != code || !strings.Contains(refusal.Message, part) {
		t.Fatalf("got %#v (%[1]v), want %d %s with %q", err, status, code, part)
	}
	return refusal
}

func later(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}
