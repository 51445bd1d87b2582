// Package jobstore keeps a single server's jobs and their results on a disk that is not trusted.
package jobstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// Config bounds a store.
type Config struct {
	// Jobs are stored in all, of which Unfinished are queued or running.
	Jobs, Unfinished int
	// Retention is how long a job is kept after its end.
	Retention    time.Duration
	RequestBytes int64
	// Vouch returns a MAC. Without one, the disk's owner could have requests evaluated with no token.
	Vouch func(statement string) [sha256.Size]byte
}

// FullError says that the store has no place for another job.
type FullError struct {
	Limit int
	// Wait is how long it is until a result expires, or 0 if unfinished jobs are in the way.
	Wait time.Duration
}

func (e FullError) Error() string {
	return fmt.Sprintf("the server already stores its limit of %d jobs", e.Limit)
}

// job belongs to the store's lock, but for the fields that never change.
type job struct {
	ref         jobs.Ref
	keys, input protocol.Digest
	// sequence is the order of arrival, and round the job's place among its owner's.
	sequence, round uint64
	state           jobs.State
	tries           int
	failure         *jobs.Error
	ended           time.Time
	// collected is set once the client has what a job ended with.
	collected bool
	// over is closed when the job ends or is forgotten, and stop interrupts its evaluation.
	over chan struct{}
	stop context.CancelFunc
}

func (j *job) status() jobs.Status {
	return jobs.Status{State: j.state, Keys: j.keys.String(), Input: j.input.String(), Tries: j.tries, Error: j.failure}
}

// Store is a folder of jobs, which one process owns. It is safe for concurrent use.
type Store struct {
	dir    string
	config Config

	mu   sync.Mutex
	jobs map[jobs.Ref]*job
	// queue is in the order of rounds, and arrived is signalled when it grows.
	queue           []*job
	arrived         sync.Cond
	sequence, round uint64
	// receiving counts submits under way, and sending the results that are open.
	receiving, running, sending int
}

// Open makes the folder if need be, and queues again the jobs that had not ended.
func Open(dir string, config Config) (*Store, error) {
	files, err := atomicfile.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, config: config, jobs: map[jobs.Ref]*job{}}
	s.arrived.L = &s.mu
	if err := s.recover(files); err != nil {
		return nil, err
	}
	return s, s.Expire()
}

// enqueue lets clients take turns, so that one with a long file does not hold up the others.
func (s *Store) enqueue(j *job) {
	j.state, j.round = jobs.Queued, s.round+1
	for _, other := range slices.Backward(s.queue) {
		if other.ref.Owner == j.ref.Owner {
			j.round = other.round + 1
			break
		}
	}
	place, _ := slices.BinarySearchFunc(s.queue, j.round+1, func(other *job, round uint64) int { return cmp.Compare(other.round, round) })
	s.queue = slices.Insert(s.queue, place, j)
	s.arrived.Signal()
}

// Submit stores a job whose request has the SHA-256 input, unless it is stored already. Once it has
// succeeded the job survives a crash.
func (s *Store) Submit(ref jobs.Ref, keys, input protocol.Digest, request io.Reader) (jobs.Status, error) {
	j := &job{ref: ref, keys: keys, input: input, over: make(chan struct{})}
	if err := s.reserve(j); err != nil {
		return jobs.Status{}, err
	}
	staged, err := atomicfile.Stage(s.dir, func(w io.Writer) error { return s.writeQueued(w, j, request) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receiving--
	if err != nil {
		return jobs.Status{}, err
	}
	if first := s.find(ref); first != nil {
		return first.status(), atomicfile.Remove(staged)
	}
	if err := atomicfile.Publish(staged, s.queuedPath(ref, 0)); err != nil {
		return jobs.Status{}, err
	}
	s.jobs[ref] = j
	s.enqueue(j)
	return j.status(), nil
}

func (s *Store) reserve(j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue)+s.running+s.receiving >= min(s.config.Unfinished, s.config.Jobs) {
		return FullError{Limit: s.config.Unfinished}
	}
	if len(s.jobs)+s.receiving >= s.config.Jobs {
		wait, err := s.expire()
		if err != nil {
			return err
		}
		if len(s.jobs)+s.receiving >= s.config.Jobs {
			return FullError{s.config.Jobs, wait}
		}
	}
	s.receiving++
	s.sequence++
	j.sequence = s.sequence
	return nil
}

// find returns nil for a job that is unknown or has expired.
func (s *Store) find(ref jobs.Ref) *job {
	j := s.jobs[ref]
	if j != nil && j.state.Ended() && time.Since(j.ended) >= s.config.Retention {
		_ = s.forget(j) // which Expire reports
		return nil
	}
	return j
}

// Status returns a job's status, as soon as the job has ended or wait has passed.
func (s *Store) Status(ctx context.Context, ref jobs.Ref, wait time.Duration) (jobs.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.find(ref)
	if j != nil && !j.state.Ended() && wait > 0 {
		s.mu.Unlock()
		select {
		case <-j.over:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		s.mu.Lock()
		j = s.jobs[ref]
	}
	if j == nil {
		return jobs.Status{}, jobs.ErrUnknownJob
	}
	j.collected = j.collected || j.state == jobs.Failed
	return j.status(), nil
}

// Cancel stops a job, and forgets it and its result.
func (s *Store) Cancel(ref jobs.Ref) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.find(ref); j != nil {
		return s.forget(j)
	}
	return jobs.ErrUnknownJob
}

func (s *Store) forget(j *job) error {
	if err := errors.Join(atomicfile.Remove(s.queuedPath(j.ref, j.tries)), atomicfile.Remove(s.endedPath(j.ref))); err != nil {
		return err
	}
	delete(s.jobs, j.ref)
	switch j.state {
	case jobs.Queued:
		s.queue = slices.DeleteFunc(s.queue, func(other *job) bool { return other == j })
		close(j.over)
	case jobs.Running:
		j.stop()
		close(j.over)
	case jobs.Done, jobs.Failed:
	}
	return nil
}

// Expire forgets the jobs whose retention is over.
func (s *Store) Expire() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.expire()
	return err
}

// expire also returns how long it is until the next job expires.
func (s *Store) expire() (next time.Duration, err error) {
	next = s.config.Retention
	for _, j := range s.jobs {
		if !j.state.Ended() {
			continue
		}
		if left := s.config.Retention - time.Since(j.ended); left > 0 {
			next = min(next, left)
		} else {
			err = errors.Join(err, s.forget(j))
		}
	}
	return next, err
}

// Load counts jobs.
type Load struct{ All, Queued int }

// Load counts the stored jobs.
func (s *Store) Load() Load {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Load{len(s.jobs), len(s.queue)}
}

// Idle says whether every job has ended, and has been collected unless it ended over grace ago.
func (s *Store) Idle(grace time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue)+s.running+s.sending > 0 {
		return false
	}
	for _, j := range s.jobs {
		if !j.collected && time.Since(j.ended) < grace {
			return false
		}
	}
	return true
}
