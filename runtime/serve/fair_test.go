package serve_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

// stall sends the head of a request and the first byte of its body, and nothing more.
func (s *running) stall(method, path string, number int) {
	s.t.Helper()
	conn, err := tls.Dial("tcp", s.address, s.http.TLSClientConfig)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: server\r\nHecc-Credential: %064x\r\nContent-Length: 1000\r\n\r\nH", method, path, number)
	must(s.t, err)
}

// A stalled body is dropped after 30 s, and a silent connection after 10. Nothing here may wait for either.
func impatient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 9*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestStalledSendersHoldNothingThatOthersNeed(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1, Queue: 2, StoredKeys: 2, StoredJobs: 4}})
	staller, _ := connect(t, m, s.plain())
	for i := range 8 {
		s.stall("PUT", fmt.Sprintf("/v1/jobs/%032x?keys=%s&input=%064x", i, staller.Name, i), i)
		s.stall("PUT", fmt.Sprintf("/v1/uploads/%064x/0", i), i)
		s.stall("PUT", fmt.Sprintf("/v1/keys/%064x", i), i)
		s.stall("POST", "/v1/evaluate/"+staller.Name.String(), i)
	}
	s.awaitLoad(0, 3)
	ctx := impatient(t)
	client, connection := connect(t, m, s.plain())
	must(t, client.Ask(ctx, connection, 0.5, 0.25))
	// A seat in memory is given up once its sender is overdue.
	for err := s.evaluate(ctx, client, 0.5, 0.25); err != nil; err = s.evaluate(ctx, client, 0.5, 0.25) {
		_ = wantRefusal(t, err, 429, "busy", "")
	}
}

func TestSilentConnectionsKeepNobodyOut(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s, ctx := start(t, m, serve.Config{}), impatient(t)
	for range 600 {
		conn, err := net.Dial("tcp", s.address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	client, connection := connect(t, m, s.plain())
	must(t, client.Ask(ctx, connection, 0.5, 0.25))
}

// stepped returns a model whose evaluations each wait for a step, and counts those that have begun.
func stepped(t *testing.T) (m serve.Model, step chan struct{}, begun *atomic.Int32) {
	m, step, begun = servetest.Model(servetest.Spec()), make(chan struct{}), new(atomic.Int32)
	circuit := m.Circuit
	m.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		begun.Add(1)
		select {
		case <-step:
		case <-t.Context().Done():
		}
		return circuit(e, in)
	}
	return m, step, begun
}

func TestAClientThatWaitsForItsJobKeepsItsConnection(t *testing.T) {
	m, step, begun := stepped(t)
	s := start(t, m, serve.Config{})
	client, connection := connect(t, m, s.plain())
	// An HTTP client would hide a hang-up by asking again.
	poll, err := tls.Dial("tcp", s.address, s.http.TLSClientConfig)
	must(t, err)
	defer func() { _ = poll.Close() }()
	job := client.Submit(t, connection, 0.5, 0.25)
	_, err = fmt.Fprintf(poll, "GET /v1/jobs/%s?wait=25 HTTP/1.1\r\nHost: server\r\nHecc-Credential: %s\r\n\r\n", job.ID(), client.Secret.Credential())
	must(t, err)
	await(t, func() bool {
		stacks := make([]byte, 1<<20)
		return begun.Load() == 1 && bytes.Contains(stacks[:goruntime.Stack(stacks, true)], []byte("jobstore.(*Store).Status("))
	})
	// The server has room for 512, so these push each other out twice over.
	for range 1200 {
		conn, err := net.Dial("tcp", s.address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	connect(t, m, s.plain())
	close(step)
	if status, err := bufio.NewReader(poll).ReadString('\n'); !strings.Contains(status, "200") {
		t.Errorf("the poll gets %q, %v", status, err)
	}
}

func TestAFloodLeavesRoomAndTheNextTurnToOthers(t *testing.T) {
	// The places on disk that are kept for others come on top of the limit, and those in memory are within it.
	for flood, places := range map[string]int{"jobs": 16, "held": 12} {
		t.Run(flood, func(t *testing.T) {
			bothWays(t, func(t *testing.T, ask asking, _ func(int) int) {
				m, step, begun := stepped(t)
				s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1, Queue: 15}})
				flooder, _ := connect(t, m, s.plain())
				var refused atomic.Int32
				for i := range 20 {
					go func() {
						var err error
						if flood == "held" {
							err = s.evaluate(t.Context(), flooder, 0, 0)
						} else {
							// A credential costs nothing to make up.
							config := s.plain()
							config.Credential = fmt.Sprintf("%064x", i)
							var connection *remote.Connection
							if connection, err = flooder.Connect(t, config); err == nil {
								_, err = connection.Submit(t.Context(), flooder.Request(t, 0, 0))
							}
						}
						if refusal, ok := errors.AsType[*remote.Error](err); ok && refusal.Status == 429 {
							refused.Add(1)
						}
					}()
				}
				await(t, func() bool { return int(refused.Load()) == 20-places && begun.Load() == 1 })
				s.awaitLoad(1, places-1)
				other, _ := connect(t, m, s.plain())
				answered := later(func() error { return ask(t.Context(), s, other, 0.5, 0.25) })
				s.awaitLoad(1, places)
				step <- struct{}{}
				step <- struct{}{}
				select {
				case err := <-answered:
					must(t, err)
				case <-impatient(t).Done():
					t.Error("the second evaluation was not the other client's")
				}
				close(step)
			})
		})
	}
}

func TestFetchedJobsMakeWayAndUnfetchedOnesLeaveRoom(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Limits: serve.Limits{StoredJobs: 6}})
	client, connection := connect(t, m, s.plain())
	for range 12 {
		must(t, client.Fetch(t.Context(), connection, client.Submit(t, connection, 0.5, 0), 0.5, 0))
	}
	must(t, s.stop())
	s = start(t, m, s.config)
	connection, err := client.Connect(t, s.plain())
	must(t, err)
	var unfetched []remote.Job
	for range 6 {
		unfetched = append(unfetched, client.Submit(t, connection, 0.25, 0))
	}
	s.awaitLoad(0, 0)
	_, err = connection.Submit(t.Context(), client.Request(t, 0, 0))
	_ = wantRefusal(t, err, 429, "busy", "share")
	other, others := connect(t, m, s.plain())
	must(t, other.Ask(t.Context(), others, 0.5, 0.25))
	for _, job := range unfetched {
		must(t, client.Fetch(t.Context(), connection, job, 0.25, 0))
	}
}

func TestAnAcceptedJobKeepsItsKeys(t *testing.T) {
	m, step, begun := stepped(t)
	s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1, StoredKeys: 2, KeyRetention: time.Nanosecond}})
	first, firsts := connect(t, m, s.plain())
	first.Submit(t, firsts, 0, 0)
	await(t, func() bool { return begun.Load() == 1 })
	client, connection := connect(t, m, s.plain())
	job := client.Submit(t, connection, 0.5, 0.25)
	_, err := servetest.NewClient(t, m.Program).Connect(t, s.plain())
	_ = wantRefusal(t, err, 429, "busy", "limit of 2 key sets")
	close(step)
	must(t, client.Fetch(t.Context(), connection, job, 0.5, 0.25))
	connect(t, m, s.plain())
}

func listOf(entries ...string) []byte {
	for i, entry := range entries {
		name, more, _ := strings.Cut(entry, " ")
		entries[i] = fmt.Sprintf(`{"name": %q, "token": %q%s}`, name, tokenOf(name), more)
	}
	return []byte("[" + strings.Join(entries, ",") + "]")
}

func tokenOf(name string) string { return strings.Repeat(name, 16) }

func TestClientsHaveTokensAndQuotasOfTheirOwn(t *testing.T) {
	m, list := servetest.Model(servetest.Spec()), filepath.Join(t.TempDir(), "clients.json")
	must(t, os.WriteFile(list, listOf(`a , "quota": 3`, "b"), 0o600))
	s, client := start(t, m, serve.Config{Clients: list}), servetest.NewClient(t, m.Program)
	askAs := func(token string) error {
		config := s.plain()
		config.Token = token
		connection, err := client.Connect(t, config)
		if err != nil {
			return err
		}
		return client.Ask(t.Context(), connection, 0.5, 0.25)
	}
	_ = wantRefusal(t, askAs(""), 401, "unauthorized", "")
	must(t, askAs(tokenOf("a")))
	must(t, s.stop())

	s = start(t, m, s.config)
	var accepted atomic.Int32
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			if askAs(tokenOf("a")) == nil {
				accepted.Add(1)
			}
		})
	}
	if all.Wait(); accepted.Load() != 2 {
		t.Errorf("after a restart, %d of the last 2 samples were accepted", accepted.Load())
	}
	_ = wantRefusal(t, askAs(tokenOf("a")), 403, "over_quota", "a over its quota of 3 samples")
	held, err := s.http.RoundTrip(requestAs(t, s, tokenOf("a"), client))
	must(t, errors.Join(err, held.Body.Close()))
	if held.StatusCode != 403 {
		t.Errorf("the other route answers %d", held.StatusCode)
	}

	must(t, askAs(tokenOf("b")))
	must(t, os.WriteFile(list, listOf("a"), 0o600))
	await(t, func() bool { return askAs(tokenOf("a")) == nil })
	_ = wantRefusal(t, askAs(tokenOf("b")), 401, "unauthorized", "")
}

func requestAs(t *testing.T, s *running, token string, c *servetest.Client) *http.Request {
	file, err := protocol.Encode(c.Program, c.Request(t, 0, 0))
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), "POST", "https://"+s.address+protocol.Evaluate+c.Name.String(), bytes.NewReader(file))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}
