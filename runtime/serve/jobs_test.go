package serve_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

func (s *running) files(folder, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(s.config.State, folder, pattern))
	must(s.t, err)
	return names
}

func awaitState(t testing.TB, connection *remote.Connection, job remote.Job, want jobs.State) (status jobs.Status) {
	t.Helper()
	await(t, func() bool {
		var err error
		status, err = connection.Status(t.Context(), job)
		must(t, err)
		return status.State == want
	})
	return status
}

func TestTheRoutesOfAJob(t *testing.T) {
	m, release := endless()
	s := start(t, m, serve.Config{})
	client, _ := connect(t, m, s.plain())
	encode := func(x0 float64) []byte {
		file, err := protocol.Encode(m.Program, client.Request(t, x0, 2))
		must(t, err)
		return file
	}
	const job = "/v1/jobs/0123456789abcdef0123456789abcdef"
	submit := func(file []byte) string {
		return fmt.Sprintf("%s?keys=%s&input=%x", job, client.Name, sha256.Sum256(file))
	}
	file, other := encode(1), encode(2)

	s.want(400, "not the SHA-256 of the body", "PUT", submit(other), file)
	s.want(400, "parameter keys", "PUT", job, file)
	s.want(400, "32 lower-case", "GET", "/v1/jobs/..%2Fuploads", nil)
	s.want(400, "whole number", "GET", job+"?wait=-1", nil)
	s.want(404, "unknown_keys", "PUT", fmt.Sprintf("%s?keys=%064d&input=%064d", job, 0, 0), file)
	s.want(413, "too_large", "PUT", submit(file), make([]byte, protocol.RequestBytes(m.Program)+1))
	if s.want(404, "unknown_job", "GET", job, nil); len(s.files("jobs", "*")) != 0 {
		t.Errorf("refusals left %v", s.files("jobs", "*"))
	}

	s.want(202, client.Name.String(), "PUT", submit(file), file)
	s.want(202, client.Name.String(), "PUT", submit(file), file)
	s.want(409, "conflict", "PUT", submit(other), other)
	s.awaitLoad(1, 0)
	s.want(200, `"running"`, "GET", job, nil)
	s.want(202, `"running"`, "GET", job+"/result", nil)
	time.AfterFunc(20*time.Millisecond, release)
	s.want(200, `"done"`, "GET", job+"?wait=999", nil)
	s.want(202, `"tries":1`, "PUT", submit(file), file)
	_, _, held := s.call("POST", protocol.Evaluate+client.Name.String(), bytes.NewReader(file), int64(len(file)))
	for range 2 {
		if status, header, result := s.call("GET", job+"/result", nil, 0); status != 200 || result != held || header.Get(protocol.ReceiptLength) != "0" {
			t.Errorf("the result is %d and %v, with %d bytes for %d", status, header, len(result), len(held))
		}
	}
	s.want(204, "", "DELETE", job, nil)
	if s.want(404, "unknown_job", "GET", job+"/result", nil); len(s.files("jobs", "*")) != 0 {
		t.Errorf("a cancelled job left %v", s.files("jobs", "*"))
	}
}

func TestAnotherClientsJobIsNoJob(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{})
	owner, mine := connect(t, m, s.plain())
	_, theirs := connect(t, m, s.plain())
	job := owner.Submit(t, mine, 1, 2)
	awaitState(t, mine, job, jobs.Done)

	_, statusErr := theirs.Status(t.Context(), job)
	_, _, fetchErr := theirs.Fetch(t.Context(), job)
	if !errors.Is(statusErr, jobs.ErrUnknownJob) || !errors.Is(fetchErr, jobs.ErrUnknownJob) {
		t.Errorf("another client got %v and %v", statusErr, fetchErr)
	}
	must(t, theirs.Cancel(t.Context(), job))
	// A third takes the same id, and gets a job of its own.
	s.want(202, "queued", "PUT", fmt.Sprintf("/v1/jobs/%s?keys=%s&input=%x", job.ID(), owner.Name, sha256.Sum256([]byte("x"))), []byte("x"))
	await(t, func() bool {
		status, _, _ := s.call("GET", "/v1/jobs/"+job.ID()+"/result", nil, 0)
		return status != 202
	})
	s.want(422, "bad_request", "GET", "/v1/jobs/"+job.ID()+"/result", nil)
	must(t, owner.Fetch(t.Context(), mine, job, 1, 2))

	for _, path := range s.files("jobs", "*") {
		content, err := os.ReadFile(path)
		if must(t, err); strings.Contains(path+fmt.Sprintf("%s%[1]x", content), owner.Secret.Credential()[:32]) {
			t.Errorf("%s gives the credential away", path)
		}
	}
}

func TestJobsThatADrainLeavesRunAtTheNextStart(t *testing.T) {
	m, _ := endless()
	// No job gets past this gate until the drain has begun, however long they take to submit.
	gate, open := context.WithCancel(t.Context())
	defer open()
	circuit := m.Circuit
	m.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		<-gate.Done()
		return circuit(e, in)
	}
	s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1, Timeout: 300 * time.Millisecond}})
	client, connection := connect(t, m, s.plain())
	// Each then runs into the time limit, so the drain's own ends long before the last.
	var last remote.Job
	for range 30 {
		last = client.Submit(t, connection, 1, 2)
	}
	s.drainPatiently()
	open()
	must(t, s.wait())

	s.config.Limits.Timeout = 0
	s = start(t, servetest.Model(servetest.Spec()), s.config)
	connection, err := client.Connect(t, s.plain())
	must(t, err)
	must(t, client.Fetch(t.Context(), connection, last, 1, 2))
}

func TestADrainLetsAFreshResultBeFetched(t *testing.T) {
	m, release := endless()
	s := start(t, m, serve.Config{})
	client, connection := connect(t, m, s.plain())
	job := client.Submit(t, connection, 1, 2)
	s.drainPatiently()
	release()
	awaitState(t, connection, job, jobs.Done)
	must(t, errors.Join(client.Fetch(t.Context(), connection, job, 1, 2), s.wait()))
}

func TestADrainEndsThoughAResultIsNeverFetched(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Limits: serve.Limits{Timeout: 24 * time.Hour}})
	client, connection := connect(t, m, s.plain())
	job := client.Submit(t, connection, 1, 2)
	s.server.SetGrace(time.Millisecond)
	must(t, s.stop())

	connection, err := client.Connect(t, start(t, m, s.config).plain())
	must(t, err)
	must(t, client.Fetch(t.Context(), connection, job, 1, 2))
}

func TestMoreJobsWaitThanMemoryHolds(t *testing.T) {
	spec := servetest.Spec()
	spec.Memory = runtime.MemoryPlan{Budget: 64 << 20, Process: 60 << 20, Evaluation: 4 << 20}
	m := servetest.Model(spec)
	slow, release := endless()
	m.Circuit = slow.Circuit
	s := start(t, m, serve.Config{Limits: serve.Limits{StoredJobs: 4, JobRetention: time.Hour}})
	client, connection := connect(t, m, s.plain())
	var all []remote.Job
	for i := range 4 {
		all = append(all, client.Submit(t, connection, float64(i), 1))
	}
	s.awaitLoad(1, 3)
	_ = wantRefusal(t, client.Ask(t.Context(), connection, 0, 0), 429, route.Busy, "queue is full")
	release()
	s.awaitLoad(0, 0)
	if wait := wantRefusal(t, client.Ask(t.Context(), connection, 0, 0), 429, route.Busy, "--stored-jobs").RetryAfter; wait < 59*time.Minute {
		t.Errorf("Retry-After is %v", wait)
	}
	must(t, connection.Cancel(t.Context(), all[0]))
	must(t, client.Ask(t.Context(), connection, 0, 0))
	for i, job := range all[1:] {
		must(t, client.Fetch(t.Context(), connection, job, float64(i+1), 1))
	}
}

func TestAJobWhoseKeysWentFailsAndEvaluateSendsThemAgain(t *testing.T) {
	m, release := endless()
	s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1}})
	first, blocking := connect(t, m, s.plain())
	first.Submit(t, blocking, 0, 0)
	client, connection := connect(t, m, s.plain())
	job := client.Submit(t, connection, 1, 2)
	asked := later(func() error { return client.Ask(t.Context(), connection, 2, 1) })
	s.awaitLoad(1, 2)
	must(t, connection.DeleteKeys(t.Context()))
	release()
	must(t, <-asked)
	if status := awaitState(t, connection, job, jobs.Failed); !errors.Is(status.Error, jobs.ErrUnknownKeys) {
		t.Errorf("the job failed with %v", status.Error)
	}
}

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	circuit, calls := m.Circuit, 0
	m.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		if calls++; calls == 1 {
			panic(io.ErrNoProgress)
		}
		return circuit(e, in)
	}
	s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1}})
	client, connection := connect(t, m, s.plain())
	_ = wantRefusal(t, client.Ask(t.Context(), connection, 1, 2), 422, route.Failed, "its log says why")
	must(t, client.Ask(t.Context(), connection, 1, 2))
}
