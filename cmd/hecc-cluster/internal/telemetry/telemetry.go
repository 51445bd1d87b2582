// Package telemetry gives the gateway and the worker their metrics, traces and logs.
// docs/operate/telemetry.md lists what they report.
//
//	t, err := telemetry.Start(ctx, "worker", os.Stderr) // "gateway" or "worker"
//	defer t.Shutdown()
//	metricsMux.Handle("GET /metrics", t.Metrics())
//	t.Log.InfoContext(ctx, "…")
//
// A gateway serves t.Middleware(handler), and calls WatchQueue once, and Submit around the publishing
// of each job.
//
// A worker calls its server through t.Transport, which turns each evaluation's timings into spans and
// counters. It calls WatchServer once, Attempt for each delivery of a job, and the KeyCache methods.
//
// Either wraps a slow step in Step. Nothing here takes a body, a URL or an error's text, since these
// may hold a client's data or credentials.
package telemetry

import (
	"context"
	"io"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Telemetry is one gateway's or worker's reporting. It is safe for concurrent use, and several can
// share a process.
type Telemetry struct {
	// Log writes JSON lines. Its Context methods add the ids of the trace, the span and the job.
	Log *slog.Logger

	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
	flush      func(context.Context) error
	metrics    *metrics
}

// Start configures reporting from the standard OTEL_ variables. With no endpoint among them it
// exports nothing and connects to nothing.
func Start(ctx context.Context, role string, log io.Writer) (*Telemetry, error) {
	t := &Telemetry{Log: newLogger(log).With("role", role), metrics: newMetrics()}
	if err := t.startTracing(ctx, "hecc-"+role); err != nil {
		return nil, err
	}
	return t, nil
}

// Shutdown exports the spans that still wait. A collector that is down delays it by a few seconds.
func (t *Telemetry) Shutdown() {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := t.flush(ctx); err != nil {
		t.Log.Warn("the last spans were not exported", "error", err)
	}
}
