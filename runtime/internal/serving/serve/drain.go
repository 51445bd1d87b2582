package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
)

// defaultGrace is how long a draining server waits for a client to fetch a fresh result, and then for the
// ends of its last answers to leave their buffers.
const defaultGrace = 2 * time.Second

// drain keeps listening, so that results can be fetched, and so that health checks and new clients
// are told why there is no service.
func (s *Server) drain(hangUp func(isFinished bool)) (err error) {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.log.Info("draining")
	limit, cancel := context.WithTimeout(context.Background(), s.limits.Timeout)
	defer cancel()
	finished := make(chan struct{})
	go func() {
		s.work.Wait()
		close(finished)
	}()
	select {
	case <-finished:
		for s.stopRunning != nil && s.provisioned() == nil && limit.Err() == nil && !s.jobs.Idle(s.Grace) {
			time.Sleep(10 * time.Millisecond)
		}
	case <-limit.Done():
		err = fmt.Errorf("cancelled the requests that had not finished after %v", s.limits.Timeout)
	}
	if s.stopRunning != nil {
		s.stopRunning()
	}
	hangUp(err == nil)
	<-finished
	s.cache.drop(func(*keySet) bool { return true })
	if s.stopSaving != nil {
		err = errors.Join(err, s.stopSaving())
	}
	if err := s.jobs.Expire(); err != nil {
		s.log.Error("cannot tidy the jobs", "error", err)
	}
	s.vault.Close()
	s.log.Info("stopped", "jobs_left", s.jobs.Load().Queued)
	return err
}

// working does a piece of work that a drain waits for, unless one has begun.
func (s *Server) working(work func() error) error {
	s.mu.Lock()
	draining := s.draining
	if !draining {
		s.work.Add(1)
		defer s.work.Done()
	}
	s.mu.Unlock()
	if draining {
		return route.Later(unavailable, http.StatusServiceUnavailable, route.Draining, "the server is shutting down")
	}
	return work()
}
