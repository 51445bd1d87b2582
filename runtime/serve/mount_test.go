package serve_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

// service is someone else's server, which has models under prefixes.
type service struct {
	t   *testing.T
	mux *http.ServeMux
	url string
}

func newService(t *testing.T) service {
	mux := http.NewServeMux()
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	return service{t, mux, server.URL}
}

func (s service) mount(prefix string, m serve.Model, c serve.Config) (*serve.Server, remote.Config) {
	c.Weights, c.State = servetest.WeightsFile(s.t, 1, nil), s.t.TempDir()
	server, err := serve.New(s.t.Context(), m, c)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, server.Close()) })
	s.mux.Handle(prefix+"/", http.StripPrefix(prefix, server.Handler()))
	return server, remote.Config{Server: s.url + prefix, NotAttested: true}
}

func TestTwoModelsShareAPort(t *testing.T) {
	other := servetest.BulkySpec()
	other.ID = "bb"
	s, a, b := newService(t), servetest.Model(servetest.Spec()), servetest.Model(other)
	first, atA := s.mount("/a", a, serve.Config{})
	_, atB := s.mount("/models/b", b, serve.Config{Enclave: "simulated", Token: servetest.Token})
	atB = remote.Config{Server: atB.Server + "/", Policy: attest.SimulatedPolicy("bb"), Gateway: true, Token: servetest.Token}
	clientA, toA := connect(t, a, atA)
	clientB, toB := connect(t, b, atB)
	must(t, errors.Join(clientA.Ask(t.Context(), toA, 1, 2), clientB.Ask(t.Context(), toB, -3, 1)))
	if _, err := clientB.Connect(t, atA); err == nil {
		t.Error("one model's client was served at the other's prefix")
	}

	must(t, errors.Join(first.Close(), first.Close()))
	_ = wantRefusal(t, clientA.Ask(t.Context(), toA, 1, 2), 503, route.Draining, "shutting down")
	must(t, clientB.Ask(t.Context(), toB, 2, 2))
}

func TestCloseFinishesAJobAndLetsItBeFetched(t *testing.T) {
	m, release := endless()
	defer release()
	server, config := newService(t).mount("/m", m, serve.Config{})
	client, connection := connect(t, m, config)
	job := client.Submit(t, connection, 1, 2)
	server.SetGrace(time.Hour)
	closed := later(server.Close)
	await(t, func() bool {
		_, err := remote.Connect(t.Context(), m.Program, config, bytes.NewReader(servetest.NewClient(t, m.Program).Keys))
		return errors.Is(err, &remote.Error{Code: route.Draining})
	})
	select {
	case err := <-closed:
		t.Fatalf("Close returned %v while a job ran", err)
	default:
	}
	release()
	must(t, client.Fetch(t.Context(), connection, job, 1, 2))
	must(t, <-closed)
}

func TestCloseWithoutHandlerLeavesStoredJobs(t *testing.T) {
	stuck, release := endless()
	defer release()
	s := start(t, stuck, serve.Config{Limits: serve.Limits{Evaluations: 1, Timeout: time.Second}})
	client, connection := connect(t, stuck, s.plain())
	client.Submit(t, connection, 0, 0)
	client.Submit(t, connection, 0, 0)
	job := client.Submit(t, connection, 1, 2)
	_ = s.stop()

	m := servetest.Model(servetest.Spec())
	s.config.Limits = serve.Limits{}
	var evaluations atomic.Int32
	counted := m
	counted.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		evaluations.Add(1)
		return m.Circuit(e, in)
	}
	server, err := serve.New(t.Context(), counted, s.config)
	must(t, err)
	evaluations.Store(0) // New measures the circuit
	if must(t, server.Close()); evaluations.Load() != 0 {
		t.Errorf("Close ran %d jobs", evaluations.Load())
	}
	connection, err = client.Connect(t, start(t, m, s.config).plain())
	must(t, err)
	must(t, client.Fetch(t.Context(), connection, job, 1, 2))
}
