package jobstore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// tested is a store whose jobs are named by two letters: the owner's, and the job's own.
type tested struct {
	*Store
	t *testing.T
}

func refOf(name string) jobs.Ref {
	return jobs.Ref{Owner: strings.Repeat(name[:1], refDigits), ID: strings.Repeat(name[1:], refDigits)}
}

func open(t *testing.T, dir string) tested {
	t.Helper()
	s, err := Open(dir, Config{Jobs: 8, Unfinished: 8, Retention: time.Hour, RequestBytes: 100,
		HoldKeys: func(protocol.Digest) (func(), error) { return func() {}, nil },
		Vouch:    func(statement string) [sha256.Size]byte { return sha256.Sum256([]byte("key " + statement)) }})
	opened := tested{s, t}
	opened.want(nil, err)
	return opened
}

// crash forgets all that is not on disk.
func (s tested) crash() tested { return open(s.t, s.dir) }

func (s tested) want(want, got error) {
	s.t.Helper()
	if !errors.Is(got, want) {
		s.t.Fatalf("got %v, want %v", got, want)
	}
}

func (s tested) submit(names ...string) {
	s.t.Helper()
	s.submitAs("all", names...)
}

func (s tested) submitAs(client string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		_, err := s.Submit(Submission{
			Ref: refOf(name), Client: client, Keys: protocol.Digest{7}, Input: sha256.Sum256([]byte(name)), Request: strings.NewReader(name),
			Disk: atomicfile.Ungated, Charge: func() error { return nil },
		})
		s.want(nil, err)
	}
}

// run answers the next job, and returns its name.
func (s tested) run() string {
	s.t.Helper()
	job := s.Next(s.t.Context())
	keys, request, err := job.Begin()
	if s.want(nil, err); keys != (protocol.Digest{7}) {
		s.t.Errorf("the keys are %v", keys)
	}
	s.want(nil, job.Finish(fmt.Appendf(nil, "answer to %s, receipt", request), len("receipt")))
	return string(request)
}

func (s tested) wantStatus(name string, state jobs.State, tries int, code string) {
	s.t.Helper()
	status, err := s.Status(s.t.Context(), refOf(name), 0)
	if s.want(nil, err); status.State != state || status.Tries != tries || (status.Error == nil) != (code == "") || code != "" && status.Error.Code != code {
		s.t.Fatalf("%s is %+v, with %v", name, status, status.Error)
	}
}

func (s tested) wantResult(name string) {
	s.t.Helper()
	result, err := s.Result(refOf(name), ungated)
	s.want(nil, err)
	answer, err := io.ReadAll(io.LimitReader(result.Body, result.Bytes))
	if s.want(nil, errors.Join(err, result.Body.Close())); string(answer) != "answer to "+name+", receipt" || result.ReceiptBytes != len("receipt") {
		s.t.Errorf("the result is %q, with a receipt of %d bytes", answer, result.ReceiptBytes)
	}
}

func (s tested) files() []string {
	files, err := filepath.Glob(filepath.Join(s.dir, "*"))
	s.want(nil, err)
	return files
}

func TestClientsTakeTurnsAlsoAfterACrash(t *testing.T) {
	s := open(t, t.TempDir())
	s.submit("a3", "a2", "a1", "a0", "a2")
	order := s.run()
	s.submit("b1", "b2")
	order += s.run() + s.run()
	s = s.crash()
	if order += s.run() + s.run() + s.run(); order != "a3b1a2a1b2a0" || s.Load() != (Load{All: 6}) {
		t.Errorf("the order is %s, which leaves %+v", order, s.Load())
	}
	s.crash().wantResult("a3")
}

func TestAFetchedJobGoesOnlyFromAFullStoreAndTheSubmittersFirst(t *testing.T) {
	s := open(t, t.TempDir())
	s.submitAs("a", "a1", "a2")
	s.wantResult(s.run())
	s.wantResult(s.run())
	s.submitAs("b", "b1")
	s.wantResult(s.run())
	s.submitAs("b", "b2", "b3", "b4", "b5", "b6", "b7")
	s.wantStatus("a1", jobs.Done, 1, "")
	_, err := s.Status(t.Context(), refOf("b1"), 0)
	s.want(jobs.ErrUnknownJob, err)
	s.submitAs("b", "b8")
	_, err = s.Status(t.Context(), refOf("a1"), 0)
	s.want(jobs.ErrUnknownJob, err)
	s.wantStatus("a2", jobs.Done, 1, "")
}

func TestOnlyCrashesUseUpTries(t *testing.T) {
	s := open(t, t.TempDir())
	s.submit("a1")
	for try := 1; try <= mostTries; try++ {
		job := s.Next(t.Context())
		_, _, err := job.Begin()
		s.want(nil, errors.Join(err, job.Interrupt()))
		_, _, err = s.Next(t.Context()).Begin()
		s.want(nil, err)
		s = s.crash()
		s.wantStatus("a1", jobs.Queued, try, "")
	}
	job := s.Next(t.Context())
	_, _, err := job.Begin()
	s.want(jobs.ErrGaveUp, err)
	s.want(nil, job.Fail(jobs.ErrGaveUp))
	s.crash().wantStatus("a1", jobs.Failed, mostTries, "gave_up")
}

func TestACancelledRunCannotEndItsSuccessor(t *testing.T) {
	s := open(t, t.TempDir())
	s.submit("a1")
	old := s.Next(t.Context())
	_, _, err := old.Begin()
	s.want(nil, errors.Join(err, s.Cancel(refOf("a1"))))
	if old.Context.Err() == nil {
		t.Error("the evaluation goes on")
	}
	s.submit("a1")
	s.want(nil, old.Finish([]byte("stale"), 0))
	s.wantStatus("a1", jobs.Queued, 0, "")
	s.run()
	if s.wantResult("a1"); len(s.files()) != 1 || !s.Idle(time.Hour) {
		t.Errorf("the store holds %v", s.files())
	}
}

func TestRetentionCountsFromTheEndAndAcrossStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		s.submit("a1", "a2")
		time.Sleep(5 * time.Hour)
		s.run()
		time.Sleep(time.Hour - time.Second)
		s = s.crash()
		s.wantResult("a1")
		time.Sleep(time.Second)
		if s.want(nil, s.Expire()); len(s.files()) != 1 {
			t.Errorf("the store holds %v", s.files())
		}
		_, err := s.Status(t.Context(), refOf("a1"), 0)
		s.want(jobs.ErrUnknownJob, err)
		s.wantStatus("a2", jobs.Queued, 0, "")
	})
}

func TestAnyChangedOrMissingByteFailsTheJob(t *testing.T) {
	for _, ended := range []bool{false, true} {
		s := open(t, t.TempDir())
		if s.submit("a1"); ended {
			s.run()
		}
		path := s.files()[0]
		whole, err := os.ReadFile(path)
		s.want(nil, err)
		for i := range 2 * len(whole) {
			changed := append([]byte(nil), whole...)
			if changed[i/2] ^= 1; i%2 == 1 {
				changed = whole[:i/2]
			}
			s.want(nil, os.WriteFile(path, changed, 0o600))
			if s = s.crash(); ended {
				_, _ = s.Result(refOf("a1"), ungated)
				status, _ := s.Status(t.Context(), refOf("a1"), 0)
				s.want(errDamaged, status.Error)
			} else {
				job := s.Next(t.Context())
				_, _, err := job.Begin()
				s.want(errDamaged, err)
				s.want(nil, job.Interrupt())
			}
		}
	}
}

func TestACrashBetweenAResultAndItsTidyingKeepsTheResult(t *testing.T) {
	s := open(t, t.TempDir())
	s.submit("a1")
	path := s.files()[0]
	request, err := os.ReadFile(path)
	s.run()
	s.want(nil, errors.Join(err, os.WriteFile(path, request, 0o600)))
	s = s.crash()
	if s.wantResult("a1"); len(s.files()) != 1 {
		t.Errorf("the store holds %v", s.files())
	}
}

// The fixture was written at the start of synctest's time.
func TestVersion1IsStillRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/v1")); err != nil {
			t.Fatal(err)
		}
		s := open(t, dir)
		if len(s.fetched) != 1 || s.fetched[0].ref != refOf("a1") {
			t.Errorf("%d jobs are marked as fetched", len(s.fetched))
		}
		s.wantStatus("a1", jobs.Done, 1, "")
		s.wantStatus("a2", jobs.Failed, 0, "unknown_keys")
		s.wantStatus("a3", jobs.Queued, 1, "")
		s.run()
		s.wantResult("a1")
		s.wantResult("a3")
	})
}

func ungated(string) atomicfile.Gate { return atomicfile.Ungated }
