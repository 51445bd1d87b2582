package queue

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// ErrDamaged is matched by the error for anything in NATS that is missing or not as it was written.
var ErrDamaged = &jobs.Error{Status: http.StatusInternalServerError, Code: "tampered",
	Message: "the queue has lost or changed what it was given\n  hint: if you still trust its operator, submit the job again"}

var errNoRoom = &jobs.Error{Status: http.StatusInsufficientStorage, Code: "disk_full",
	Message: "the queue's storage is full\n  hint: its operator can raise --key-store, or give NATS more disk"}

var errStoreFull = jobs.Busy("the cluster keeps as many jobs as it can, or this client has its share of them"+
	"\n  hint: fetch or cancel your jobs, or ask its operator to raise --stored-jobs", 5*time.Second)

var errKeysInUse = jobs.Busy("the cluster's key store is full of keys that are in use"+
	"\n  hint: its operator can raise --key-store, or give NATS more disk", 5*time.Second)

func damaged(how string) error { return fmt.Errorf("%s: %w", how, ErrDamaged) }

// The codes of JetStream's errors that nats.go does not name.
const (
	accountFull          jetstream.ErrorCode = 10002
	serverFull           jetstream.ErrorCode = 10023
	invalidConfig        jetstream.ErrorCode = 10052
	replicasNotSupported jetstream.ErrorCode = 10074
	storeFailed          jetstream.ErrorCode = 10077
)

// overLimit says whether a write was refused for a limit, given by the words that NATS has for it.
func overLimit(err error, limit string) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == storeFailed && strings.Contains(refusal.Description, limit)
}

// checkRoom turns a write's refusal for lack of space into the client's.
func checkRoom(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if ok && (refusal.ErrorCode == accountFull || refusal.ErrorCode == serverFull) || overLimit(err, "maximum bytes") {
		return fmt.Errorf("%w: %w", err, errNoRoom)
	}
	return err
}

func lasting(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && (refusal.ErrorCode == invalidConfig || refusal.ErrorCode == replicasNotSupported) {
		return true
	}
	return errors.As(err, new(*jobs.Error)) || errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrConnectionClosed)
}

// unavailable is jobs.ErrUnavailable with a cause for the log.
type unavailable struct{ cause error }

func (u unavailable) Error() string { return u.cause.Error() }
func (u unavailable) Unwrap() error { return jobs.ErrUnavailable }

// persist repeats a call through lost connections and elections, in which requests go unanswered.
// A call that failed may still have had its effect.
func (q *Queue) persist(ctx context.Context, call func(context.Context) error) error {
	giveUp := time.Now().Add(q.patience)
	for timeout, pause := 2*time.Second, time.Millisecond; ; pause = min(2*pause, time.Second/4) {
		if q.hasReconnected(ctx) {
			return errReconnected
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		err := call(attempt)
		if attempt.Err() != nil {
			// The call may be slow, and not lost.
			timeout += timeout / 2
		}
		cancel()
		switch {
		case err == nil || lasting(err):
			return err
		case !Pause(ctx, pause):
			return ctx.Err()
		case time.Now().After(giveUp):
			q.log.WarnContext(ctx, "NATS is unavailable", "error", err)
			return unavailable{err}
		}
	}
}

// stateOf is a stream's Info, repeated until NATS answers.
func (q *Queue) stateOf(ctx context.Context, stream jetstream.Stream, options ...jetstream.StreamInfoOpt) (state jetstream.StreamState, err error) {
	err = q.persist(ctx, func(ctx context.Context) error {
		info, err := stream.Info(ctx, options...)
		if err == nil {
			state = info.State
		}
		return err
	})
	return state, err
}

// subjects counts a stream's messages under each subject that matches a filter.
func (q *Queue) subjects(ctx context.Context, stream jetstream.Stream, filter string) (map[string]uint64, error) {
	state, err := q.stateOf(ctx, stream, jetstream.WithSubjectFilter(filter))
	return state.Subjects, err
}

// Pause waits, and returns false if the context ends first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
