package serve

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

func planned(t rapid.TB, plan runtime.MemoryPlan) Model {
	one := runtime.Spread{Values: []float64{1}}
	layout := runtime.Layout{Period: 1, Count: 1, Runs: []runtime.Run{{Length: 1, Stride: 1}}}
	p, err := runtime.NewProgram(runtime.Spec{
		ID: "aa", Memory: plan,
		Parameters: runtime.ParametersLiteral{LogN: 12, Q: []uint64{34359697409}, P: []uint64{68719403009}, Special: []int{1}, Scale: 1 << 28},
		Inputs:     []runtime.Input{{Name: "x", Layout: layout, Shift: one, Scale: one, Lo: one, Hi: one}},
		Results:    []runtime.Result{{Size: 1, Layout: layout, Limit: 2, Grid: 0x1p-8, Scale: 1}},
		Outputs:    []runtime.Output{{Name: "y"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return Model{Program: p}
}

func TestLimitsFitTheMemory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := func(name string) int64 { return 1 << rapid.IntRange(16, 32).Draw(t, name) }
		plan := runtime.MemoryPlan{Process: size("process"), Weights: size("weights"), Keys: size("keys"), Evaluation: size("evaluation"), Thread: 1 << 20}
		plan.Budget = plan.Peak(1, 1) + rapid.SampledFrom([]int64{0, size("spare"), 1 << 36}).Draw(t, "beyond")
		m := planned(t, plan)
		asked := Limits{Evaluations: rapid.IntRange(0, 3).Draw(t, "evaluations"), Queue: rapid.IntRange(0, 3).Draw(t, "queue"),
			LoadedKeys: rapid.IntRange(0, 3).Draw(t, "loaded")}
		l, _, err := asked.complete(m)
		if err != nil {
			if asked == (Limits{}) {
				t.Fatalf("the defaults fail: %v", err)
			}
			return
		}
		peak := plan.Peak(l.LoadedKeys, l.Evaluations) + int64(l.Queue)*protocol.RequestBytes(m.Program)
		if peak > plan.Budget || l.Evaluations < 1 || l.LoadedKeys < l.Evaluations {
			t.Fatalf("%+v take %d of %d", l, peak, plan.Budget)
		}
	})
}

func TestTooLittleMemoryIsRefused(t *testing.T) {
	m := planned(t, runtime.MemoryPlan{Budget: 1 << 30, Weights: 100 << 20, Keys: 200 << 20, Evaluation: 50 << 20})
	for want, l := range map[string]Limits{
		"at least 350 MiB":                      {Memory: 349 << 20},
		"room for 3 evaluations at once, not 4": {Evaluations: 4},
		"room for 4 loaded key sets, not 9":     {Evaluations: 1, Queue: 1, LoadedKeys: 9},
		"negative":                              {Queue: -1},
	} {
		if _, _, err := l.complete(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", l, err, want)
		}
	}
}

func TestWhatWouldTimeOutIsNotAdmitted(t *testing.T) {
	a := newAdmission(Limits{Evaluations: 2, Queue: 100, Timeout: time.Minute})
	a.typical = 20 * time.Second
	admitted := 0
	const size = 1 << 30
	for s, _ := a.enter("", size, nil); s != nil; s, _ = a.enter("", size, nil) {
		admitted++
	}
	// Two at a time, three rounds fit in the minute.
	if _, wait := a.enter("", size, nil); admitted != 6 || wait != a.typical {
		t.Errorf("admitted %d, and told the next to wait %v", admitted, wait)
	}
}

func TestASlowClientLosesItsSeatOnlyToOneThatHasFewer(t *testing.T) {
	a, isHungUp := newAdmission(Limits{Evaluations: 1, Queue: 3, Timeout: time.Minute}), false
	slow, _ := a.enter("slow", 0, func() { isHungUp = true })
	a.await(slow, time.Now().Add(-time.Second))
	for _, client := range []string{"flood", "flood", "flood", "flood", "other"} {
		a.enter(client, 1<<30, nil)
	}
	if isHungUp {
		t.Error("a flood took its only seat")
	}
	if s, _ := a.enter("newcomer", 0, nil); s == nil || !isHungUp {
		t.Error("it kept a newcomer out")
	}
}
