package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/runtime/jobs"
)

// blame says what an error costs a job.
type blame int

const (
	// The server or the queue could not begin the job, which waits and keeps its try.
	blameless blame = iota
	// The job may have caused the fault, and has spent a try.
	suspect
	// The job can never succeed.
	malformed
)

// stage is how far a try came before its error.
type stage int

const (
	fetchingInput stage = iota
	loadingKeys
	evaluating
	storingResult
)

func judge(err error, at stage) blame {
	refusal, refused := errors.AsType[*jobs.Error](err)
	dial, _ := errors.AsType[*net.OpError](err)
	switch {
	case !refused && (at != evaluating || dial != nil && dial.Op == "dial"):
		return blameless
	case !refused:
		return suspect
	}
	switch refusal.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return malformed
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return blameless
	case http.StatusInsufficientStorage:
		if at == loadingKeys {
			// Another worker's disk may have room.
			return blameless
		}
	}
	return suspect
}

// attempt handles one delivery of a job.
func (w *Worker) attempt(ctx context.Context, d *queue.Delivery, limits jobs.Limits) (outcome telemetry.Outcome) {
	defer d.Close()
	ctx, end := w.telemetry.Attempt(ctx, d.ID(), d.Header(), d.Accepted(), d.Count())
	defer func() { end(outcome) }()
	log := w.telemetry.Log
	input, abandon := w.prefetch(ctx, d, limits.RequestBytes)
	defer abandon()

	try, err := d.Claim(ctx, w.config.Tries)
	switch {
	case errors.Is(err, queue.ErrEnded):
		return telemetry.Cancelled
	case errors.Is(err, jobs.ErrUnavailable):
		return telemetry.Retry
	case err != nil:
		log.WarnContext(ctx, "the job was not begun", "error", err)
		return telemetry.Failed
	}
	log.InfoContext(ctx, "job begun", "try", try)

	at, err := w.try(ctx, d, input, limits)
	if err == nil {
		return telemetry.Done
	} else if errors.Is(err, queue.ErrEnded) {
		return telemetry.Cancelled
	}
	verdict := judge(err, at)
	if verdict == malformed {
		// A server that came back with another program calls every job malformed.
		if info, err := w.server.info(ctx); err == nil && w.checkProgram(info) != nil {
			verdict = blameless
		}
	}
	log.WarnContext(ctx, "the job was not finished", "try", try, "counts", verdict != blameless, "error", err)
	if verdict == blameless || verdict == suspect && try < w.config.Tries {
		outcome, err = telemetry.Retry, d.HandBack(ctx, verdict == suspect)
	} else {
		if at == loadingKeys && errors.Is(err, queue.ErrDamaged) {
			// Their client then uploads them again. If this fails, the next job comes here too.
			_ = w.queue.WithdrawKeys(ctx, d.Keys())
		}
		outcome, err = telemetry.Failed, d.Fail(ctx, explain(err))
	}
	if err != nil {
		log.WarnContext(ctx, "the job is left to its next delivery", "error", err)
		return telemetry.Retry
	}
	return outcome
}

// explain returns what a client is told. Any error but a refusal may name the cluster's machines.
func explain(err error) *jobs.Error {
	if refusal, ok := errors.AsType[*jobs.Error](err); ok {
		return refusal
	}
	return jobs.ErrGaveUp
}

// prefetch begins to read a job's input, so that it arrives while the job is being claimed.
func (w *Worker) prefetch(ctx context.Context, d *queue.Delivery, limit int64) (input func() ([]byte, error), abandon func()) {
	ctx, abandon = context.WithCancel(ctx)
	input = sync.OnceValues(func() (request []byte, err error) {
		if d.InputBytes() > limit {
			return nil, tooLarge("request", limit)
		}
		step, end := w.telemetry.Step(ctx, "fetch input")
		defer func() { end(err) }()
		return d.Input(step)
	})
	go func() { _, _ = input() }()
	return input, abandon
}

// try returns queue.ErrEnded as soon as the job is cancelled, overdue or finished by another worker.
func (w *Worker) try(ctx context.Context, d *queue.Delivery, input func() ([]byte, error), limits jobs.Limits) (at stage, err error) {
	watched, stop := d.Watch(ctx)
	defer stop()
	defer func() {
		if err != nil && errors.Is(context.Cause(watched), queue.ErrEnded) {
			err = queue.ErrEnded
		}
	}()
	request, err := input()
	if err != nil {
		return fetchingInput, err
	}
	release, err := w.keys.use(watched, d.Keys(), limits.KeyBytes)
	if err != nil {
		return loadingKeys, err
	}
	answer, receiptBytes, err := w.server.evaluate(watched, d.Keys(), request, limits)
	if release(); err != nil {
		return evaluating, err
	}
	// The job's end would cancel the watched context, in the midst of bringing that end about.
	step, end := w.telemetry.Step(ctx, "store result")
	err = d.Finish(step, answer, receiptBytes)
	end(err)
	return storingResult, err
}

func tooLarge(what string, limit int64) error {
	return &jobs.Error{Status: http.StatusRequestEntityTooLarge, Code: "too_large", Message: fmt.Sprintf(
		"the %s is larger than the server's limit of %d bytes\n  hint: build the client and the server from the same output of hecc compile", what, limit)}
}
