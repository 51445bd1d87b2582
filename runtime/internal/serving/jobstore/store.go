// Package jobstore keeps a single server's jobs and their results on a disk that is not trusted.
package jobstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// Config bounds a store.
type Config struct {
	// One client may store so many Jobs, of which Unfinished are queued or running. A third more of each is kept for others.
	Jobs, Unfinished int
	// Retention is how long a job is kept after its end.
	Retention    time.Duration
	RequestBytes int64
	// Vouch returns a MAC. Without one, the disk's owner could have requests evaluated with no token.
	Vouch func(statement string) [sha256.Size]byte
	// HoldKeys keeps a key set stored from when a job is accepted until it ends.
	HoldKeys func(protocol.Digest) (release func(), err error)
}

// job belongs to the store's lock, but for the fields that never change.
type job struct {
	ref         jobs.Ref
	keys, input protocol.Digest
	// client is who the job counts against, and sequence the order of arrival.
	client   string
	sequence uint64
	state    jobs.State
	tries    int
	failure  *jobs.Error
	ended    time.Time
	// collected is set once the client has asked for what a job ended with, and fetched once it has been sent all of that.
	// isMarked says that the disk knows that too.
	collected, fetched, isMarked bool
	// over is closed when the job ends or is forgotten, and stop interrupts its evaluation.
	over chan struct{}
	stop context.CancelFunc
	// releaseKeys is set while the job is unfinished.
	releaseKeys func()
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
	// arrived is signalled when the queue grows.
	queue    queue
	arrived  sync.Cond
	sequence uint64
	// sending counts the results that are open.
	running, sending int
	// unfetched and unfinished count each client's jobs.
	unfetched, unfinished tally
	// fetched lists the jobs that a full store may forget, the earliest first. No job expires before nextExpiry.
	fetched    []*job
	nextExpiry time.Time
}

// Open makes the folder if need be, and queues again the jobs that had not ended.
func Open(dir string, config Config) (*Store, error) {
	files, err := atomicfile.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, config: config, jobs: map[jobs.Ref]*job{}, unfetched: tally{}, unfinished: tally{}}
	s.arrived.L = &s.mu
	if err := s.recover(files); err != nil {
		return nil, err
	}
	return s, s.Expire()
}

func (s *Store) add(j *job) {
	s.jobs[j.ref] = j
	s.unfetched.add(j.client, 1)
	if !j.state.Ended() {
		s.unfinished.add(j.client, 1)
		s.enqueue(j)
	}
}

func (s *Store) enqueue(j *job) {
	j.state = jobs.Queued
	s.queue.push(j)
	s.arrived.Signal()
}

// Submission is a job as it arrives.
type Submission struct {
	Ref jobs.Ref
	// Client is who it counts against. Input is the SHA-256 of the Request.
	Client      string
	Keys, Input protocol.Digest
	Request     io.Reader
	Disk        atomicfile.Gate
	// Charge is called once for a job that is new and has been stored, and may still refuse it.
	Charge func() error
}

// Submit stores a job, unless it is stored already. Once it has succeeded the job survives a crash. A job takes its place only
// when all of its request has come, so a slow sender keeps nobody out.
func (s *Store) Submit(sub Submission) (status jobs.Status, err error) {
	j := &job{ref: sub.Ref, client: sub.Client, keys: sub.Keys, input: sub.Input, over: make(chan struct{})}
	if err := s.number(j); err != nil {
		return status, err
	}
	err = atomicfile.Stage(s.dir, sub.Disk, func(w io.Writer) error { return s.writeQueued(w, j, sub.Request) }, func(staged string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if first := s.find(j.ref); first != nil {
			status = first.status()
			return atomicfile.Remove(staged)
		}
		err := s.makeRoom(j.client)
		if err == nil {
			j.releaseKeys, err = s.config.HoldKeys(j.keys)
		}
		if err != nil {
			return errors.Join(err, atomicfile.Remove(staged))
		}
		s.add(j)
		if err = atomicfile.Publish(staged, s.queuedPath(j.ref, 0)); err == nil {
			err = sub.Charge()
		}
		if err != nil {
			return errors.Join(err, s.forget(j))
		}
		status = j.status()
		return nil
	})
	return status, err
}

// number refuses at once a job that has no place now.
func (s *Store) number(j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence++
	j.sequence = s.sequence
	return s.makeRoom(j.client)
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
	if j.state == jobs.Failed {
		j.collected = true
		s.noteFetched(j)
	}
	return j.status(), nil
}

func (s *Store) noteFetched(j *job) {
	if !j.fetched && s.jobs[j.ref] == j {
		j.fetched, s.fetched = true, append(s.fetched, j)
		s.unfetched.add(j.client, -1)
	}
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
	if j.isMarked {
		if err := atomicfile.Remove(s.markPath(j.ref)); err != nil {
			return err
		}
	}
	if err := errors.Join(atomicfile.Remove(s.queuedPath(j.ref, j.tries)), atomicfile.Remove(s.endedPath(j.ref))); err != nil {
		return err
	}
	delete(s.jobs, j.ref)
	if j.fetched {
		at := slices.Index(s.fetched, j)
		s.fetched = slices.Delete(s.fetched, at, at+1)
	} else {
		s.unfetched.add(j.client, -1)
	}
	switch j.state {
	case jobs.Queued:
		s.queue.remove(j)
		s.conclude(j)
	case jobs.Running:
		j.stop()
		s.conclude(j)
	case jobs.Done, jobs.Failed:
	}
	return nil
}

// conclude is for a job that has ended, or never will.
func (s *Store) conclude(j *job) {
	s.unfinished.add(j.client, -1)
	j.releaseKeys()
	close(j.over)
}

// Expire forgets the jobs whose retention is over, and notes on disk which others have been fetched. Most jobs are cancelled
// as soon as they are fetched, so that is not done at once.
func (s *Store) Expire() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.expire()
	for _, j := range s.fetched {
		if !j.isMarked && err == nil {
			j.isMarked, err = true, os.WriteFile(s.markPath(j.ref), nil, 0o600)
		}
	}
	return err
}

func (s *Store) expire() (err error) {
	now := time.Now()
	s.nextExpiry = now.Add(s.config.Retention)
	for _, j := range s.jobs {
		switch expiry := j.ended.Add(s.config.Retention); {
		case !j.state.Ended():
		case !expiry.After(now):
			err = errors.Join(err, s.forget(j))
		case expiry.Before(s.nextExpiry):
			s.nextExpiry = expiry
		}
	}
	return err
}

// Load counts jobs.
type Load struct{ All, Queued int }

// Load counts the stored jobs.
func (s *Store) Load() Load {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Load{len(s.jobs), s.queue.len()}
}

// Idle says whether every job has ended, and has been collected unless it ended over grace ago.
func (s *Store) Idle(grace time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue.len()+s.running+s.sending > 0 {
		return false
	}
	for _, j := range s.jobs {
		if !j.collected && time.Since(j.ended) < grace {
			return false
		}
	}
	return true
}
