package telemetry

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// The bounds of a record, which docs/operate/protocol.md gives.
const (
	recordVersion  = 1
	maxRecordBytes = 2 << 20
	maxSpans       = 2048
	maxDepth       = 2
	maxNameBytes   = 128
	maxTotals      = 32
)

// record is a server's account of one evaluation. Times are in nanoseconds from its start.
type record struct {
	Version int           `json:"version"`
	Took    time.Duration `json:"took"`
	Spans   []struct {
		Depth int           `json:"depth"`
		Kind  string        `json:"kind"`
		Name  string        `json:"name"`
		Start time.Duration `json:"start"`
		Took  time.Duration `json:"took"`
	} `json:"spans"`
	Dropped    int              `json:"dropped"`
	Operations map[string]total `json:"operations"`
	Stages     map[string]total `json:"stages"`
}

type total struct {
	Count uint32        `json:"count"`
	Took  time.Duration `json:"took"`
}

// parseRecord checks the record of an exchange that took a given time. Its errors quote nothing.
func parseRecord(text []byte, exchange time.Duration) (*record, error) {
	var r record
	if json.Unmarshal(text, &r) != nil || r.Version != recordVersion {
		return nil, errors.New("they are not a record of version 1")
	}
	if len(r.Spans) > maxSpans || len(r.Operations) > maxTotals || len(r.Stages) > maxTotals {
		return nil, errors.New("they have too many entries")
	}
	// The server's clock may run a little faster than ours.
	possible := r.Took >= 0 && r.Took <= exchange+exchange/100+time.Second
	within := func(start, took time.Duration) bool {
		return start >= 0 && start <= r.Took && took >= 0 && took <= r.Took-start
	}
	deepest := 0
	for _, s := range r.Spans {
		if s.Depth < 0 || s.Depth > deepest || len(s.Name) > maxNameBytes {
			return nil, errors.New("a span has no parent, or too long a name")
		}
		deepest = min(s.Depth+1, maxDepth)
		possible = possible && within(s.Start, s.Took)
	}
	for _, totals := range []map[string]total{r.Operations, r.Stages} {
		for _, sum := range totals {
			possible = possible && within(0, sum.Took)
		}
	}
	if !possible {
		return nil, errors.New("a time lies outside the evaluation")
	}
	return &r, nil
}

// report counts a record, and puts its spans under the context's. The server's clock is not ours, so
// the record is placed to end when the answer came.
func (t *Telemetry) report(ctx context.Context, r *record, answered time.Time) {
	m := t.metrics
	for kind, sum := range r.Operations {
		label := m.kinds.label(kind)
		m.operations.WithLabelValues(label).Add(float64(sum.Count))
		m.operationSeconds.WithLabelValues(label).Add(sum.Took.Seconds())
	}
	for stage, sum := range r.Stages {
		m.stageSeconds.WithLabelValues(m.stages.label(stage)).Add(sum.Took.Seconds())
	}
	evaluation := trace.SpanFromContext(ctx)
	if !evaluation.IsRecording() {
		return
	}
	if r.Dropped > 0 {
		evaluation.SetAttributes(attribute.Int("hecc.dropped_spans", r.Dropped))
	}
	origin, parents := answered.Add(-r.Took), []context.Context{ctx}
	for _, s := range r.Spans {
		kind := m.kinds.label(s.Kind)
		name := strings.TrimSpace(kind + " " + strings.Map(printable, s.Name))
		child, span := t.tracer.Start(parents[s.Depth], name,
			trace.WithTimestamp(origin.Add(s.Start)), trace.WithAttributes(attribute.String("hecc.kind", kind)))
		span.End(trace.WithTimestamp(origin.Add(s.Start + s.Took)))
		parents = append(parents[:s.Depth+1], child)
	}
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}
