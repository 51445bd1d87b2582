// Package timings records where the time of one evaluation goes. A record holds the names of layers
// and times, which do not depend on what the ciphertexts hide. docs/operate/protocol.md describes it.
package timings

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

// Version is that of the record.
const Version = 1

// Within these bounds a record is under 2 MiB, even if JSON escapes every byte of its names.
const (
	maxSpans     = 2048
	maxNameBytes = 128
)

// Times are in nanoseconds, and Start counts from the start of the record.
type span struct {
	Depth int           `json:"depth"`
	Kind  string        `json:"kind"`
	Name  string        `json:"name,omitempty"`
	Start time.Duration `json:"start"`
	Took  time.Duration `json:"took"`
}

type total struct {
	Count int           `json:"count"`
	Took  time.Duration `json:"took"`
}

func (t total) plus(took time.Duration) total { return total{t.Count + 1, t.Took + took} }

type record struct {
	Version int           `json:"version"`
	Took    time.Duration `json:"took"`
	Spans   []*span       `json:"spans"`
	// Dropped counts the spans beyond maxSpans. The totals include them.
	Dropped    int              `json:"dropped"`
	Operations map[string]total `json:"operations"`
	Stages     map[string]total `json:"stages"`
}

// Recorder belongs to one goroutine. A nil one records nothing.
type Recorder struct {
	record record
	origin time.Time
	// layer is the one that operations now belong to, or nil.
	layer *span
}

type contextKey struct{}

// Start returns a context whose evaluation is recorded.
func Start(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, &Recorder{
		origin: time.Now(),
		record: record{Version: Version, Spans: []*span{}, Operations: map[string]total{}, Stages: map[string]total{}},
	})
}

// From returns a context's recorder, or nil.
func From(ctx context.Context) *Recorder {
	r, _ := ctx.Value(contextKey{}).(*Recorder)
	return r
}

func (r *Recorder) now() time.Duration { return time.Since(r.origin) }

func (r *Recorder) add(s span) *span {
	if len(r.record.Spans) < maxSpans {
		r.record.Spans = append(r.record.Spans, &s)
	} else {
		r.record.Dropped++
	}
	return &s
}

func (r *Recorder) operationDepth() int {
	if r.layer == nil {
		return 0
	}
	return 1
}

// Layer begins a layer, which lasts until the last operation before the next.
func (r *Recorder) Layer(name string) {
	if r != nil {
		name = strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
		r.layer = r.add(span{Kind: "layer", Name: name, Start: r.now()})
	}
}

// Operation begins a step of some kind. Steps do not overlap.
func (r *Recorder) Operation(kind string) (end func()) {
	if r == nil {
		return func() {}
	}
	s := r.add(span{Depth: r.operationDepth(), Kind: kind, Start: r.now()})
	return func() {
		now := r.now()
		s.Took = now - s.Start
		r.record.Operations[kind] = r.record.Operations[kind].plus(s.Took)
		if r.layer != nil {
			r.layer.Took = now - r.layer.Start
		}
	}
}

// Stage adds a part of the current operation, which has just ended.
func (r *Recorder) Stage(name string, took time.Duration) {
	if r != nil {
		r.add(span{Depth: r.operationDepth() + 1, Kind: "stage", Name: name, Start: r.now() - took, Took: took})
		r.record.Stages[name] = r.record.Stages[name].plus(took)
	}
}

// Finish returns the record as JSON, or nothing if the recorder is nil.
func (r *Recorder) Finish() []byte {
	if r == nil {
		return nil
	}
	r.record.Took = r.now()
	text, _ := json.Marshal(r.record) // It has only integers and strings.
	return text
}
