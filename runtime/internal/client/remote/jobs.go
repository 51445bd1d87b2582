package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

const (
	longPoll = "?wait=25"
	// shortestPoll keeps a server that does not hold a poll from being asked without a pause.
	shortestPoll = 200 * time.Millisecond
	// longestHold leaves it to the server's time limit to end a request that it holds.
	longestHold = 24 * time.Hour
	// tidying bounds the attempt to cancel a job that is of no more use.
	tidying = 2 * time.Second
)

// Evaluate submits a request, fetches its response as Fetch does, and has the server forget the job.
// If ctx ends first, it tries to cancel the job.
func (c *Connection) Evaluate(ctx context.Context, request *runtime.Message) (*runtime.Message, *attest.Receipt, error) {
	response, receipt, err := c.evaluate(ctx, request)
	if errors.Is(err, jobs.ErrUnknownKeys) || errors.Is(err, jobs.ErrUnknownJob) {
		// The server has lost one or the other since it accepted the job.
		response, receipt, err = c.evaluate(ctx, request)
	}
	if errors.Is(err, errDiskFull) && !c.caller.config.Gateway {
		return c.evaluateHeld(ctx, request, err)
	}
	return response, receipt, err
}

var errDiskFull = &Error{Code: route.DiskFull}

// evaluateHeld takes the route that stores nothing, so that a server with a full disk still serves
// the keys that it has. If it has not these, the error stays what it was.
func (c *Connection) evaluateHeld(ctx context.Context, request *runtime.Message, full error) (*runtime.Message, *attest.Receipt, error) {
	input, err := protocol.Encode(c.program, request)
	if err != nil {
		return nil, nil, err
	}
	r, err := c.caller.do(ctx, call{method: http.MethodPost, path: protocol.Evaluate + c.name.String(), body: input, work: longestHold, limit: c.resultBytes()})
	if r.status == http.StatusNotFound {
		return nil, nil, full
	} else if err != nil {
		return nil, nil, err
	}
	return c.accept(ctx, r, c.name, sha256.Sum256(input))
}

func (c *Connection) evaluate(ctx context.Context, request *runtime.Message) (*runtime.Message, *attest.Receipt, error) {
	job, err := c.submit(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	defer c.abandon(ctx, job)
	return c.Fetch(ctx, job)
}

// abandon asks only once: a job that stays merely expires.
func (c *Connection) abandon(ctx context.Context, job Job) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidying)
	defer cancel()
	_, _ = c.caller.once(ctx, call{method: http.MethodDelete, path: job.path()}, false)
}

// Submit returns once the server has stored a request as a job that outlives its restart.
func (c *Connection) Submit(ctx context.Context, request *runtime.Message) (Job, error) {
	if c.caller.config.Credential == "" {
		return Job{}, errNoCredential
	}
	return c.submit(ctx, request)
}

func (c *Connection) submit(ctx context.Context, request *runtime.Message) (Job, error) {
	if c.keys == nil {
		return Job{}, errNoKeys
	}
	input, err := protocol.Encode(c.program, request)
	if err != nil {
		return Job{}, err
	}
	job := Job{randomHex(idBytes), c.name, sha256.Sum256(input)}
	put := call{method: http.MethodPut, path: fmt.Sprintf("%s?keys=%s&input=%s", job.path(), job.keys, job.input), body: input}
	if err = c.caller.send(ctx, put); errors.Is(err, jobs.ErrUnknownKeys) {
		if err = c.upload(ctx); err == nil {
			err = c.caller.send(ctx, put)
		}
	}
	if err == nil {
		return job, nil
	}
	if ctx.Err() != nil || errors.As(err, new(dropped)) {
		// It may have been accepted all the same.
		c.abandon(ctx, job)
	}
	return Job{}, err
}

// CutsPaidRun says whether an error is the server's refusal or absence, after jobs that cost quota. Their results are worth
// keeping, since running them again would cost more.
func CutsPaidRun(c *Connection, err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return c.caller.hasPaid.Load() || refusal.Code == route.OverQuota
	}
	return c.caller.hasPaid.Load() && errors.As(err, new(dropped))
}

// Status says how far a job has come, without waiting. No receipt vouches for it.
func (c *Connection) Status(ctx context.Context, job Job) (status jobs.Status, err error) {
	if job.id == "" {
		return status, errNoJob
	}
	r, err := c.caller.do(ctx, call{method: http.MethodGet, path: job.path()})
	if err != nil {
		return status, err
	}
	if err := r.decode(&status); err != nil {
		return jobs.Status{}, err
	}
	status.State = jobs.State(route.Printable(string(status.State)))
	if status.Error != nil {
		status.Error.Code, status.Error.Message = route.Printable(status.Error.Code), route.Printable(status.Error.Message)
	}
	return status, nil
}

// Fetch waits for a job to end, and returns its response, or an *Error that says why it failed. Under a
// policy it returns nothing unless the receipt is for this program, the job's keys and request, and that
// response. Without one the receipt is nil. The server keeps the result until Cancel, or its retention's end.
func (c *Connection) Fetch(ctx context.Context, job Job) (*runtime.Message, *attest.Receipt, error) {
	if job.id == "" {
		return nil, nil, errNoJob
	}
	get := call{method: http.MethodGet, path: job.path() + "/result", poll: longPoll, limit: c.resultBytes()}
	for {
		next := time.After(shortestPoll)
		r, err := c.caller.do(ctx, get)
		if err != nil {
			return nil, nil, err
		}
		if r.status != http.StatusAccepted {
			return c.accept(ctx, r, job.keys, job.input)
		}
		select {
		case <-next:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// Cancel stops a job, and has the server forget it and any result. A job that the server does not
// have is no error, since the answer to an earlier attempt may have been lost.
func (c *Connection) Cancel(ctx context.Context, job Job) error {
	if job.id == "" {
		return errNoJob
	}
	if err := c.caller.send(ctx, call{method: http.MethodDelete, path: job.path()}); !errors.Is(err, jobs.ErrUnknownJob) {
		return err
	}
	return nil
}
