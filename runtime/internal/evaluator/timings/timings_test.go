package timings

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

func finish(t *testing.T, r *Recorder) (record, []byte) {
	t.Helper()
	var read record
	text := r.Finish()
	if err := json.Unmarshal(text, &read); err != nil {
		t.Fatal(err)
	}
	return read, text
}

func TestSpansLieWithinTheirParents(t *testing.T) { synctest.Test(t, spansLieWithinTheirParents) }

func spansLieWithinTheirParents(t *testing.T) {
	r := From(Start(t.Context()))
	r.Layer("a" + strings.Repeat("é", maxNameBytes))
	end := r.Operation("bootstrap")
	start := time.Now()
	time.Sleep(time.Millisecond)
	r.Stage("raise", time.Since(start))
	end()

	read, _ := finish(t, r)
	parent := &span{Depth: -1, Took: read.Took}
	for _, s := range read.Spans {
		if s.Depth != parent.Depth+1 || s.Start < parent.Start || s.Start+s.Took > parent.Start+parent.Took || s.Took < time.Millisecond {
			t.Errorf("%+v is not within %+v", s, parent)
		}
		parent = s
	}
	if name := read.Spans[0].Name; len(name) != maxNameBytes-1 || !utf8.ValidString(name) {
		t.Errorf("the layer's name is cut to %q", name)
	}
	if read.Operations["bootstrap"] != (total{1, read.Spans[1].Took}) || read.Stages["raise"] != (total{1, read.Spans[2].Took}) {
		t.Errorf("the totals are %v and %v", read.Operations, read.Stages)
	}
}

func TestARecordIsBoundedAndItsTotalsAreWhole(t *testing.T) {
	r := From(Start(t.Context()))
	for range maxSpans {
		r.Layer(strings.Repeat("\x01", 1000))
	}
	for range 5 {
		r.Operation("add")()
	}
	read, text := finish(t, r)
	if len(text) > 2<<20 || len(read.Spans) != maxSpans || read.Dropped != 5 || read.Operations["add"].Count != 5 {
		t.Errorf("%d bytes hold %d spans, drop %d and count %v", len(text), len(read.Spans), read.Dropped, read.Operations)
	}
}
