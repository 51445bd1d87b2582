package serve

import (
	"context"
	"net/http"
	"path/filepath"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/jobstore"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

func (s *Server) openJobs() (*jobstore.Store, error) {
	config := jobstore.Config{Jobs: s.limits.StoredJobs, Unfinished: s.limits.StoredJobs, Retention: s.limits.JobRetention,
		RequestBytes: protocol.RequestBytes(s.model.Program), Vouch: s.vault.Vouch, HoldKeys: s.store.Hold}
	if s.config.Limits.Queue > 0 {
		config.Unfinished = s.limits.Evaluations + s.limits.Queue
	}
	return jobstore.Open(filepath.Join(s.config.State, "jobs"), config)
}

// runJobs evaluates stored jobs, one at a time, from when the server has its weights until ctx ends. A running one then goes
// back into the queue.
func (s *Server) runJobs(ctx context.Context) {
	select {
	case <-s.provisionedOnce:
	case <-ctx.Done():
	}
	for job := s.jobs.Next(ctx); job != nil; job = s.jobs.Next(ctx) {
		s.runJob(job)
	}
}

// storedJobs take their turns as one client, since the store has put them in a fair order.
const storedJobs = "stored jobs"

func (s *Server) runJob(job *jobstore.Running) {
	err := route.Contained(func() error {
		keys, request, err := job.Begin()
		if err != nil {
			return err
		}
		if !s.store.Touch(keys) {
			return jobs.ErrUnknownKeys
		}
		ctx, cancel := context.WithTimeout(job.Context, s.limits.Timeout)
		defer cancel()
		answer, receiptLength, err := s.answer(ctx, storedJobs, keys, request)
		if err != nil {
			return err
		}
		return job.Finish(answer, receiptLength)
	})
	switch {
	case err == nil:
		return
	case job.Context.Err() != nil:
		err = job.Interrupt()
	default:
		refusal := route.RefusalFor(explained(err))
		if refusal.Status >= http.StatusInternalServerError {
			s.log.Error("job failed", "job", job.ID(), "error", err)
		}
		err = job.Fail(refusal)
	}
	if err != nil {
		s.log.Error("cannot record how a job ended", "job", job.ID(), "error", err)
	}
}
