package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/serve"
)

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) bool {
	rewind(r)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(jobs.Error{Code: code, Message: "a test says " + code})
	return true
}

func (s *testServer) awaitEvaluations(t *testing.T, n int32) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " evaluations have begun"), func() bool { return s.evaluations.Load() >= n })
}

func TestAWorkerHoldsWhatItsServerAdmitsForAsLongAsThatTakes(t *testing.T) {
	t.Parallel()
	outrun(t, 3*time.Second, func(lease time.Duration) error {
		c := newCluster(t, tiny(t), 1)
		alice := c.client(c.gateway("--lease", lease.String()))
		slow := c.server(func(c *serve.Config) { c.Limits.Evaluations = 2 })
		release := slow.hold()
		held := []job{alice.submit(0), alice.submit(1)}
		busy := c.worker(slow.address)
		slow.awaitEvaluations(t, 2)

		extra := alice.submit(2)
		idle := c.worker(c.server().address)
		alice.succeeds(extra, 1)
		// An interrupted worker keeps its jobs too. The idle one would get any whose lease NATS saw run out.
		busy.Interrupt()
		busy.awaitText("draining")
		time.Sleep(lease + time.Second)
		idle.Interrupt()
		idle.exits(0, "draining")
		statuses := []jobs.Status{alice.status(held[0]), alice.status(held[1])}
		release()
		busy.exits(0, "draining")
		for _, status := range statuses {
			if status.State != jobs.Running || status.Tries != 1 || slow.evaluations.Load() != 2 {
				return fmt.Errorf("after the lease a job has the status %+v, and its server was asked %d times", status, slow.evaluations.Load())
			}
		}
		for _, j := range held {
			alice.succeeds(j, 1)
		}
		return nil
	})
}

func TestACancelledJobStops(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	alice, server := c.client(c.gateway()), c.server()
	release := server.hold()
	c.worker(server.address)
	running, waiting := alice.submit(0), alice.submit(1)
	eventually(t, "a job is running", func() bool { return server.held.Load() == 1 })
	must(t, alice.Cancel(alice.ctx, waiting.Job))
	must(t, alice.Cancel(alice.ctx, running.Job))
	eventually(t, "the worker hangs up", func() bool { return server.held.Load() == 0 })
	alice.expect(http.StatusNotFound, "GET", "/v1/jobs/"+running.ID(), nil)
	release()
	if alice.succeeds(alice.submit(2), 1); server.evaluations.Load() != 2 {
		t.Errorf("the server was asked %d times, want 2", server.evaluations.Load())
	}
}

func TestWhatEachFaultCostsAJob(t *testing.T) {
	t.Parallel()
	hangUp := func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }
	answering := func(status int, code string) interference {
		return func(w http.ResponseWriter, r *http.Request) bool { return refuse(w, r, status, code) }
	}
	cases := []struct {
		name  string
		fault interference
		// The first so many evaluations meet the fault.
		times int32
		code  string
		tries int
	}{
		{"draining", answering(http.StatusServiceUnavailable, "draining"), 2, "", 1},
		{"busy", answering(http.StatusTooManyRequests, "busy"), 2, "", 1},
		{"keys dropped", answering(http.StatusNotFound, "unknown_keys"), 2, "", 1},
		{"one crash", hangUp, 1, "", 2},
		{"crashes", hangUp, 9, "gave_up", 2},
		{"time limits", answering(http.StatusGatewayTimeout, "timed_out"), 9, "timed_out", 2},
		{"no answer", answering(http.StatusOK, "nonsense"), 9, "gave_up", 2},
		{"malformed", answering(http.StatusBadRequest, "bad_request"), 9, "bad_request", 1},
	}
	c := newCluster(t, tiny(t), 1)
	gateway, server := c.gateway(), c.server()
	// Each case has keys of its own, by which its evaluations are known.
	clients, submitted, seen := make([]*client, len(cases)), make([]job, len(cases)), make([]atomic.Int32, len(cases))
	for i := range cases {
		clients[i] = c.client(gateway)
		submitted[i] = clients[i].submit(i)
	}
	server.interfere(func(w http.ResponseWriter, r *http.Request) bool {
		i := slices.IndexFunc(clients, func(c *client) bool { return r.URL.Path == "/v1/evaluate/"+c.name })
		return i >= 0 && seen[i].Add(1) <= cases[i].times && cases[i].fault(w, r)
	})
	c.worker(server.address, "--tries", "2")
	for i, test := range cases {
		if t.Log(test.name); test.code == "" {
			clients[i].succeeds(submitted[i], test.tries)
		} else if clients[i].fails(submitted[i], test.code, test.tries); int(seen[i].Load()) != test.tries {
			t.Errorf("%d tries took %d evaluations", test.tries, seen[i].Load())
		}
	}
}

func TestTheLastTryCanEndByAKill(t *testing.T) {
	t.Parallel()
	outrun(t, time.Second, func(lease time.Duration) error {
		c := newCluster(t, tiny(t), 1)
		alice, server := c.client(c.gateway("--lease", lease.String())), c.server()
		server.hold()
		j := alice.submit(0)
		for try := 1; try <= 2; try++ {
			worker := c.worker(server.address, "--tries", "2")
			// A lease that runs out by itself costs a try, which may never reach the server.
			eventually(t, "the try has begun, or is lost", func() bool {
				status := alice.status(j)
				return int(server.evaluations.Load()) >= try || status.Tries > try || status.State.Ended()
			})
			worker.Kill()
			if status := alice.status(j); status.Tries != try || int(server.evaluations.Load()) != try {
				return fmt.Errorf("after kill %d the job has the status %+v, and the server was asked %d times", try, status, server.evaluations.Load())
			}
		}
		c.worker(server.address, "--tries", "2")
		if alice.fails(j, "gave_up", 2); server.evaluations.Load() != 2 {
			t.Errorf("the server was asked %d times", server.evaluations.Load())
		}
		return nil
	})
}

func TestAWorkerTakesNothingWhileItsServerIsNotReady(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	alice, server := c.client(c.gateway()), c.server()
	j, inside := alice.submit(0), c.inside()
	worker := c.node("worker", "--server", server.address, "--metrics", anyPort, "--tries", "1", "--server-ca", writeFile(t, "other.crt", newAuthority(t).pem))
	worker.awaitText("certificate signed by unknown authority")

	var asked atomic.Int32
	server.interfere(func(w http.ResponseWriter, r *http.Request) bool {
		if asked.Add(1)%2 == 1 {
			panic(http.ErrAbortHandler)
		}
		return refuse(w, r, http.StatusServiceUnavailable, "unprovisioned")
	})
	worker = c.node("worker", "--server", server.address, "--metrics", anyPort, "--tries", "1")
	eventually(t, "the worker has asked a few times", func() bool { return asked.Load() >= 4 })
	if worker.awaitText("a server in assisted mode hangs up"); worker.isReady() || inside.deliveries() != 0 {
		t.Errorf("the worker is ready, or has taken a job")
	}
	server.interfere(nil)
	if alice.succeeds(j, 1); !worker.isReady() {
		t.Error("the worker is not ready")
	}
}

func TestAWorkerRefusesAnotherModeOrProgram(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	c.gateway()
	server := c.server()
	claim := func(info jobs.Info) {
		server.interfere(func(w http.ResponseWriter, r *http.Request) bool {
			return r.URL.Path == "/v1/info" && json.NewEncoder(w).Encode(info) == nil
		})
	}
	worker := c.worker(server.address)
	claim(jobs.Info{Program: strings.Repeat("a", 64), Mode: "fhe"})
	worker.exits(1, "now serves another program")
	claim(jobs.Info{Program: c.model.program.Spec().ID, Mode: "assisted"})
	c.node("worker", "--server", server.address).exits(1, `"assisted" mode, and a cluster carries only fhe mode`)
}

func TestProgramsShareNATSAndNoJobs(t *testing.T) {
	t.Parallel()
	one := newCluster(t, tiny(t), 1)
	other := clusterOn(t, tinyWith(t, 3), one.nodes...)
	alice, bob := one.client(one.gateway()), other.client(other.gateway())
	waiting := bob.submit(1)
	one.worker(one.server().address)
	if alice.succeeds(alice.submit(1), 1); other.inside().deliveries() != 0 {
		t.Error("a worker took another program's job")
	}
	other.worker(other.server().address)
	bob.succeeds(waiting, 1)
}

func TestTheKeyCacheIsBounded(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway, server := c.gateway(), c.server(func(c *serve.Config) { c.Limits.StoredKeys = 3 })
	var uploads atomic.Int32
	server.interfere(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut {
			uploads.Add(1)
		}
		return false
	})
	var clients []*client
	for range 4 {
		clients = append(clients, c.client(gateway))
	}
	// use runs a job of each of some clients. The server must then have been sent so many key sets, and hold so many.
	use := func(order []int, sent int32, held int) {
		t.Helper()
		for _, i := range order {
			clients[i].succeeds(clients[i].submit(i), 1)
		}
		files, err := filepath.Glob(filepath.Join(server.state, "uploads", "*.keys"))
		if got := uploads.Swap(0); err != nil || got != sent || len(files) != held {
			t.Errorf("after %v the server was sent %d key sets and holds %d, want %d and %d", order, got, len(files), sent, held)
		}
	}
	worker := c.worker(server.address, "--cached-keys", "2")
	use([]int{0, 1, 0, 2, 0}, 3, 2)
	worker.Interrupt()
	worker.exits(0, "draining")
	// The next worker makes way among the sets that it finds.
	c.worker(server.address)
	use([]int{1, 3, 1}, 2, 3)
}
