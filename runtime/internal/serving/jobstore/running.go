package jobstore

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// mostTries keeps a job that kills the server from doing so for good.
const mostTries = 3

// Running is a job that has left the queue. It ends with a Finish that succeeds, Fail or Interrupt.
type Running struct {
	// Context ends when the job is cancelled, or when that of Next does.
	Context context.Context
	store   *Store
	job     *job
	// before is the number of earlier tries.
	before int
}

// Next waits for a queued job. It returns nil once the context has ended.
func (s *Store) Next(ctx context.Context) *Running {
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.arrived.Broadcast()
	})()
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.queue.len() == 0 && ctx.Err() == nil {
		s.arrived.Wait()
	}
	if ctx.Err() != nil {
		return nil
	}
	j := s.queue.pop()
	j.state = jobs.Running
	s.running++
	r := &Running{store: s, job: j, before: j.tries}
	r.Context, j.stop = context.WithCancel(ctx)
	return r
}

// ID is the one that the client chose.
func (r *Running) ID() string { return r.job.ref.ID }

// Begin counts a try, and returns the job's keys and its request, checked.
func (r *Running) Begin() (keys protocol.Digest, request []byte, err error) {
	if r.before >= mostTries {
		return keys, nil, jobs.ErrGaveUp
	}
	r.store.mu.Lock()
	err = r.count(r.before + 1)
	r.store.mu.Unlock()
	if err != nil {
		return keys, nil, damaged(err)
	}
	request, err = r.store.readRequest(r.store.queuedPath(r.job.ref, r.before+1), r.job)
	return r.job.keys, request, err
}

// kept says whether the job has not been cancelled. Another may have its id by now.
func (r *Running) kept() bool { return r.store.jobs[r.job.ref] == r.job }

// count keeps the tries in the file's name, since renaming is atomic and needs no space.
func (r *Running) count(tries int) error {
	s, j := r.store, r.job
	if !r.kept() || tries == j.tries {
		return nil
	}
	err := os.Rename(s.queuedPath(j.ref, j.tries), s.queuedPath(j.ref, tries))
	if err == nil {
		j.tries = tries
	}
	return err
}

// Interrupt puts the job back, unless it was cancelled. The try does not count.
func (r *Running) Interrupt() error {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.job.stop()
	if r.store.running--; r.kept() {
		r.store.enqueue(r.job)
	}
	return r.count(r.before)
}

// Finish stores the job's answer, whose last bytes are its receipt.
func (r *Running) Finish(answer []byte, receiptBytes int) error {
	return r.end(outcome{bytes: int64(len(answer)), receiptBytes: receiptBytes}, answer)
}

// Fail ends the job. If that cannot be stored, the next start runs the job again.
func (r *Running) Fail(why *jobs.Error) error {
	return r.end(outcome{failure: why}, nil)
}

func (r *Running) end(o outcome, answer []byte) error {
	s, j := r.store, r.job
	// Only this goroutine changes the tries.
	o.keys, o.input, o.tries, o.ended = j.keys, j.input, j.tries, time.Now()
	err := atomicfile.Stage(s.dir, atomicfile.Ungated, func(w io.Writer) error { return o.write(w, answer) }, func(staged string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !r.kept() {
			return atomicfile.Remove(staged)
		}
		err := atomicfile.Publish(staged, s.endedPath(j.ref))
		if err == nil {
			_ = atomicfile.Remove(s.queuedPath(j.ref, j.tries)) // or else with the result, or at the next start
		}
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && o.failure == nil {
		return err
	}
	j.stop()
	if s.running--; r.kept() {
		j.take(o)
		s.conclude(j)
	}
	return err
}

func (j *job) take(o outcome) {
	j.keys, j.input, j.tries, j.ended, j.failure, j.state, j.stop = o.keys, o.input, o.tries, o.ended, o.failure, jobs.Done, nil
	if o.failure != nil {
		j.state = jobs.Failed
	}
}

// Result opens the answer of a job that is done. One that the disk has spoiled fails its job.
func (s *Store) Result(ref jobs.Ref, disk func(client string) atomicfile.Gate) (jobs.Result, error) {
	s.mu.Lock()
	j := s.jobs[ref]
	if j == nil || j.state != jobs.Done {
		s.mu.Unlock()
		return jobs.Result{}, jobs.ErrUnknownJob
	}
	j.collected = true
	s.sending++
	file, err := os.Open(s.endedPath(ref))
	s.mu.Unlock()
	body, gate := &answerReader{store: s, job: j, file: file, left: -1}, disk(j.client)
	var o outcome
	if err == nil {
		err = gate(func() (err error) {
			o, body.answer, err = openAnswer(file)
			return err
		})
	}
	if err == nil {
		body.answer, body.left = gate.Reader(body.answer), o.bytes
		return jobs.Result{Body: body, Bytes: o.bytes, ReceiptBytes: o.receiptBytes}, nil
	}
	_ = body.Close()
	if err = damaged(err); errors.Is(err, errDamaged) {
		s.mu.Lock()
		defer s.mu.Unlock()
		j.state, j.failure = jobs.Failed, errDamaged
	}
	return jobs.Result{}, err
}

type answerReader struct {
	store  *Store
	job    *job
	file   *os.File
	answer io.Reader
	left   int64
}

func (r *answerReader) Read(b []byte) (int, error) {
	n, err := r.answer.Read(b)
	r.left -= int64(n)
	return n, err
}

func (r *answerReader) Close() error {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	if r.store.sending--; r.left == 0 {
		r.store.noteFetched(r.job)
	}
	return r.file.Close()
}
