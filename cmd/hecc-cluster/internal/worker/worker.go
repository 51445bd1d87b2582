// Package worker takes jobs from a queue, and has a generated server evaluate them.
package worker

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/plan"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/jobs"
)

// Config says which server a worker stands in front of.
type Config struct {
	// Server is HOST:PORT, and Token what it wants to be shown.
	Server, Token string
	// Authorities, unless nil, replaces the system's. Without it any certificate will do on loopback.
	Authorities *x509.CertPool
	// Tries bounds the evaluations that one job may begin.
	Tries int
	// CachedKeys, unless 0, bounds the key sets on the server below its own limit.
	CachedKeys int
}

// Worker serves the program that its server has when it is first ready.
type Worker struct {
	config    Config
	server    *server
	conn      *nats.Conn
	telemetry *telemetry.Telemetry

	// These are set before pulling is.
	program string
	queue   *queue.Queue
	keys    *keyCache
	pulling atomic.Bool

	// obstacle is why the server could not be used, and noted is when the log was told.
	mu       sync.Mutex
	obstacle string
	noted    time.Time
}

// retryEvery is the pause before asking again of a server or a queue that is not ready.
const retryEvery = time.Second / 4

// New returns a worker, which does nothing until Run.
func New(c Config, conn *nats.Conn, t *telemetry.Telemetry) *Worker {
	w := &Worker{config: c, server: newServer(c, t), conn: conn, telemetry: t}
	t.WatchServer(w.server.infoText)
	return w
}

// Ready reports why the worker takes no job now.
func (w *Worker) Ready(ctx context.Context) error {
	if !w.pulling.Load() || !w.conn.IsConnected() {
		return errors.New("the worker is starting, draining or cut off from NATS")
	}
	_, err := w.server.info(ctx)
	return errors.Join(err, w.queue.Check(ctx))
}

// Run works until ctx ends, and then finishes the jobs that it holds.
func (w *Worker) Run(ctx context.Context) error {
	info, err := w.awaitServer(ctx)
	if err != nil {
		return err
	}
	if w.queue, err = queue.Open(ctx, w.conn, info.Program, w.telemetry.Log); err != nil {
		return err
	}
	defer w.queue.Close()
	w.program = info.Program
	w.keys = &keyCache{server: w.server, queue: w.queue, telemetry: w.telemetry, places: max(info.Limits.StoredKeys, 1)}
	if w.config.CachedKeys > 0 {
		w.keys.places = min(w.keys.places, w.config.CachedKeys)
	}
	// The server has worked out how many evaluations fit in its memory.
	slots := min(max(info.Limits.Evaluations, 1), w.keys.places)
	w.telemetry.Log.Info("pulling", "program", w.program, "jobs", slots, "cached_keys", w.keys.places, "tries", w.config.Tries)
	group, ctx := errgroup.WithContext(ctx)
	w.pulling.Store(true)
	context.AfterFunc(ctx, func() {
		w.pulling.Store(false)
		w.telemetry.Log.Info("draining")
	})
	for range slots {
		group.Go(func() error { return w.pull(ctx) })
	}
	return group.Wait()
}

// pull runs one job at a time. It asks for the next only when the server can begin it at once.
func (w *Worker) pull(ctx context.Context) error {
	var warned time.Time
	for {
		info, err := w.awaitServer(ctx)
		if err != nil {
			return err
		}
		delivery, err := w.queue.Pull()
		if err != nil && w.conn.IsConnected() && time.Since(warned) > 10*time.Second {
			warned = time.Now()
			w.telemetry.Log.Warn("could not take a job", "error", err)
		}
		if err != nil || delivery != nil && w.attempt(context.WithoutCancel(ctx), delivery, info.Limits) == telemetry.Retry {
			queue.Pause(ctx, retryEvery)
		}
	}
}

// awaitServer returns once the server is ready, or with an error if it must never be used.
func (w *Worker) awaitServer(ctx context.Context) (jobs.Info, error) {
	for {
		info, err := w.server.info(ctx)
		if ctx.Err() != nil {
			return info, ctx.Err()
		}
		if w.note(err); err == nil {
			return info, w.checkProgram(info)
		}
		queue.Pause(ctx, retryEvery)
	}
}

func (w *Worker) checkProgram(info jobs.Info) error {
	if err := plan.CheckMode(info.Mode); err != nil {
		return fmt.Errorf("%s: %w", w.config.Server, err)
	}
	if w.program != "" && info.Program != w.program {
		return hint.Add(fmt.Errorf("%s now serves another program", w.config.Server), "start the worker again")
	}
	return nil
}

func (w *Worker) note(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil && w.obstacle != "":
		w.obstacle = ""
		w.telemetry.Log.Info("the server is ready")
	// The text of a network's error may differ each time.
	case err != nil && (w.obstacle == "" || err.Error() != w.obstacle && time.Since(w.noted) > 10*time.Second):
		w.obstacle, w.noted = err.Error(), time.Now()
		w.telemetry.Log.Warn("waiting for the server", "server", w.config.Server, "because", err)
	}
}
