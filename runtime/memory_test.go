package runtime

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// tightPlan encodes every map on demand, and reads each group of keys over the one before.
func (s *session) tightPlan(t *testing.T) MemoryPlan {
	t.Helper()
	plan := MemoryPlan{Budget: 1 << 30, Evaluation: 1 << 29, OnDemand: []int{0}, Batch: 1}
	meter, err := s.params.NewMeter(s.Spec().Inputs, s.constants, s.circuit)
	must(t, err)
	footprint, err := meter.Measure(plan)
	must(t, err)
	keys := s.Spec().Keys
	for k := range keys {
		plan.OnDisk = append(plan.OnDisk, k)
	}
	for _, group := range footprint.Keys {
		var at int64
		for _, key := range group {
			plan.Reads = append(plan.Reads, KeyRead{Key: s.params.inner.SmallestServing(s.inner.Keys, key.inner()), Level: key.Level, At: at, Uses: 1})
			at += s.params.KeyMemory(key)
		}
		plan.KeyBuffer = max(plan.KeyBuffer, at)
	}
	plan.BatchBuffer = footprint.BatchBuffer
	return plan
}

// under returns the same client with a server that follows a plan.
func (s *session) under(t *testing.T, plan MemoryPlan, keys io.ReaderAt) *session {
	t.Helper()
	planned := *s
	planned.model.spec.Memory = plan
	planned.Program = planned.program(t)
	var err error
	planned.keys, err = planned.OpenKeys(t.Context(), keys)
	must(t, err)
	planned.weights, err = planned.ReadWeights(t.Context(), bytes.NewReader(s.weightsFile), s.hash)
	must(t, err)
	return &planned
}

func TestAPlanChangesNoBitEvenIfItIsWrong(t *testing.T) {
	s := network(t).start(t)
	request := s.request(t, networkSample(1))
	want := messageFile(t, s.Program, s.respond(t, request))
	for name, change := range map[string]func(*MemoryPlan){
		"right":    func(*MemoryPlan) {},
		"none":     func(m *MemoryPlan) { *m = MemoryPlan{} },
		"no reads": func(m *MemoryPlan) { m.Reads = nil },
		"reversed": func(m *MemoryPlan) { slices.Reverse(m.Reads) },
		"too low":  func(m *MemoryPlan) { m.Reads[0].Level = 0 },
		"too long": func(m *MemoryPlan) { m.Reads[0].Uses = 9 },
		"no batch": func(m *MemoryPlan) { m.BatchBuffer = 0 },
		"in part": func(m *MemoryPlan) {
			m.OnDisk, m.Reads = m.OnDisk[1:], slices.DeleteFunc(m.Reads, func(r KeyRead) bool { return r.Key == 0 })
		},
	} {
		plan := s.tightPlan(t)
		change(&plan)
		planned := s.under(t, plan, bytes.NewReader(s.keysFile))
		if !bytes.Equal(messageFile(t, s.Program, planned.respond(t, request)), want) {
			t.Errorf("%s: the response differs", name)
		}
	}
}

func TestConcurrentEvaluationsShareKeysOnDisk(t *testing.T) {
	s := network(t).start(t)
	planned := s.under(t, s.tightPlan(t), bytes.NewReader(s.keysFile))
	if len(planned.loadedKeys()) > 0 {
		t.Error("keys that should stay on disk are loaded")
	}
	var running sync.WaitGroup
	for i := range 4 {
		request := s.request(t, networkSample(uint64(i)))
		want := messageFile(t, s.Program, s.respond(t, request))
		running.Go(func() {
			for range 2 {
				response, err := planned.Evaluate(t.Context(), s.circuit, planned.weights, planned.keys, request, Options{Threads: 1 + i})
				if err != nil || !bytes.Equal(messageFile(t, s.Program, response), want) {
					t.Errorf("request %d gets another response, or an error: %v", i, err)
				}
			}
		})
	}
	running.Wait()
}

func TestAKeyFileThatChangesInMidRunIsRefused(t *testing.T) {
	const labelSize = 16 + 3*4
	s := network(t).start(t)
	request := s.request(t, networkSample(1))
	// Every checksum of this file holds, and so does every label.
	records := unframe(s.keysFile)
	for _, record := range records[1:] {
		record[labelSize] ^= 1
	}
	for name, content := range map[string][]byte{"differs": frame(t, wire.Keys, records...), "shorter": s.keysFile[:100]} {
		path := filepath.Join(t.TempDir(), "keys")
		must(t, os.WriteFile(path, s.keysFile, 0o600))
		file, err := os.Open(path)
		must(t, err)
		planned := s.under(t, s.tightPlan(t), file)
		circuit := func(e *Evaluator, in []*Value) []*Value {
			h := e.Linear(0, in[0])
			must(t, os.WriteFile(path, content, 0o600))
			return []*Value{e.Mul(e.Polynomial(1, h), in[1]), h}
		}
		_, err = planned.Evaluate(t.Context(), circuit, planned.weights, planned.keys, request, Options{})
		wantError(t, err, "evaluation keys", "has changed", "hint:")

		// A read that overlaps the writing may see either fault. One that follows it sees the last.
		_, err = planned.Evaluate(t.Context(), s.circuit, planned.weights, planned.keys, request, Options{})
		wantError(t, err, name)
		must(t, os.WriteFile(path, s.keysFile, 0o600))
		s.wantAnswer(t, planned.respond(t, request), networkSample(1), 1e-3)
		must(t, file.Close())
	}
}

func TestOpenKeysChecksTheKeysThatItLeavesOnDisk(t *testing.T) {
	s := network(t).start(t)
	planned := s.under(t, s.tightPlan(t), bytes.NewReader(s.keysFile))
	records := unframe(s.keysFile)
	last := records[len(records)-1]
	copy(last[len(last)-8:], bytes.Repeat([]byte{0xff}, 8))
	for want, file := range map[string][]byte{
		"not below its prime": frame(t, wire.Keys, records...),
		"truncated":           s.keysFile[:len(s.keysFile)/2],
		"bytes follow":        append(slices.Clone(s.keysFile), 0),
		"empty":               nil,
	} {
		_, err := planned.OpenKeys(t.Context(), bytes.NewReader(file))
		wantError(t, err, want)
	}
}

// A file may hold higher keys than the program needs, and they must not take more memory.
func TestOpenKeysLoadsNoMoreOfAKeyThanThePlanExpects(t *testing.T) {
	s := network(t).start(t)
	generous := s.model
	generous.spec.Keys = nil
	for _, key := range s.Spec().Keys {
		if key.Level = 4; !slices.Contains(generous.spec.Keys, key) {
			generous.spec.Keys = append(generous.spec.Keys, key)
		}
	}
	var file bytes.Buffer
	must(t, generous.program(t).WriteKeys(t.Context(), &file, s.secret))
	for _, plan := range []MemoryPlan{{}, s.tightPlan(t)} {
		planned := s.under(t, plan, bytes.NewReader(file.Bytes()))
		for _, key := range planned.loadedKeys() {
			if !slices.Contains(s.Spec().Keys, key) {
				t.Errorf("%s is loaded", key.inner().Describe())
			}
		}
		s.wantAnswer(t, planned.respond(t, s.request(t, networkSample(2))), networkSample(2), 1e-3)
	}
}

func TestAFaultyPlanIsRefused(t *testing.T) {
	s := network(t).start(t)
	for _, change := range []func(*MemoryPlan){
		func(m *MemoryPlan) { m.Batch = -1 },
		func(m *MemoryPlan) { m.KeyBuffer = 1 << 60 },
		func(m *MemoryPlan) { m.KeyBuffer-- },
		func(m *MemoryPlan) { m.OnDemand = []int{1, 0} },
		func(m *MemoryPlan) { m.OnDisk = append(m.OnDisk, 99) },
		func(m *MemoryPlan) { m.Reads[0].Key = 99 },
		func(m *MemoryPlan) { m.Reads[0].Level = 99 },
		func(m *MemoryPlan) { m.Reads[0].At = 4 },
		func(m *MemoryPlan) { m.Reads[0].Uses = 0 },
	} {
		spec := s.Spec()
		spec.Memory = s.tightPlan(t)
		change(&spec.Memory)
		_, err := NewProgram(spec)
		wantError(t, err, "memory plan")
	}
}

func TestLimitMemoryYieldsToTheEnvironment(t *testing.T) {
	before := debug.SetMemoryLimit(-1)
	t.Setenv("GOMEMLIMIT", "")
	undo := LimitMemory(1 << 40)
	if limit := debug.SetMemoryLimit(-1); limit >= 1<<40 || limit < 1<<39 {
		t.Errorf("the limit is %d", limit)
	}
	undo()
	t.Setenv("GOMEMLIMIT", "1TiB")
	defer LimitMemory(1 << 30)()
	if limit := debug.SetMemoryLimit(-1); limit != before {
		t.Errorf("the limit is %d, and was %d", limit, before)
	}
}
