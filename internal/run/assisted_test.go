package run_test

import (
	"runtime"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/testmodels"
)

func TestBothPartiesShareTheThreads(t *testing.T) {
	m := testmodels.New(1)
	path, err := m.Output("y", m.Input("x", 1, 3).Then("MatMul", m.Weights(3, 2))).Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	program, err := compiler.Compile(t.Context(), path, compiler.Options{Mode: compiler.Assisted})
	if err != nil {
		t.Fatal(err)
	}
	const cores = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	for asked, want := range map[int]int{0: cores, 1: 1, 2: 2, 1000: cores} {
		c, err := run.Connect(t.Context(), program.Assisted(), asked, run.Quiet)
		if err != nil {
			t.Fatal(err)
		}
		during := runtime.GOMAXPROCS(0)
		if c.Close(); during != want || c.Threads != want || runtime.GOMAXPROCS(0) != cores {
			t.Errorf("asked for %d threads, it reports %d, runs on %d and leaves %d", asked, c.Threads, during, runtime.GOMAXPROCS(0))
		}
	}
}
