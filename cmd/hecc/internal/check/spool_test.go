package check

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/testmodels"
)

func compiled(t *testing.T, options compiler.Options) (*compiler.Program, Options) {
	t.Helper()
	m := testmodels.New(1)
	hidden := m.Input("x", testmodels.Dynamic, 4).Then("MatMul", m.Weights(4, 16)).Then("Tanh")
	model, err := m.Output("y", hidden.Then("MatMul", m.Weights(16, 3))).Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	options.InputRange = &compiler.Range{Lo: -1, Hi: 1}
	program, err := compiler.Compile(t.Context(), model, options)
	if err != nil {
		t.Fatal(err)
	}
	o := Options{Inputs: [][][]float64{{{0.1, -0.5, 0.9, 0}}, {{-0.7, 0.2, 0.3, 0.6}}, {{0.4, 0.4, -0.8, -0.1}}}}
	display := progress.Start(io.Discard)
	t.Cleanup(display.Stop)
	o.Simulate, o.Progress = true, display
	return program, o
}

func TestTheLedgerIsTheSameWhereverTheLayersAreKept(t *testing.T) {
	for name, c := range map[string]struct {
		options compiler.Options
		audit   auditor
	}{
		"fhe":      {compiler.Options{Batch: 2}, (*Ledger).auditFHE},
		"assisted": {compiler.Options{Mode: compiler.Assisted}, (*Ledger).auditAssisted},
	} {
		t.Run(name, func(t *testing.T) {
			program, o := compiled(t, c.options)
			folder := t.TempDir()
			t.Setenv("TMPDIR", folder)
			roomy, tight := &spool{room: mostHeld}, &spool{room: 20}
			want, err := draw(t.Context(), program, o, c.audit, roomy)
			if err != nil || !want.Passed || roomy.file != nil {
				t.Fatalf("with room the ledger is %+v, the file %v and the error %v", want, roomy.file, err)
			}
			got, err := draw(t.Context(), program, o, c.audit, tight)
			if err != nil || !reflect.DeepEqual(got, want) || tight.file == nil {
				t.Errorf("without room the ledger is %+v, the file %v and the error %v", got, tight.file, err)
			}
			if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
				t.Errorf("left behind: %v, %v", left, err)
			}

			t.Setenv("TMPDIR", filepath.Join(folder, "missing"))
			if _, err := draw(t.Context(), program, o, c.audit, &spool{room: 20}); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
				t.Errorf("without a folder the error is %v", err)
			}
		})
	}
}

func TestASpoolHoldsNoMoreThanItsRoom(t *testing.T) {
	s := &spool{room: 4}
	defer s.close()
	layers := [][]float64{{1, 2, 3}, {4, 5}, {6}, {7, 8, 9}}
	for range 2 {
		var places []spooled
		held := 0
		for _, layer := range layers {
			place := s.put(layer)
			places, held = append(places, place), held+len(place.elements)
		}
		for i, place := range places {
			if got := s.get(place); !reflect.DeepEqual(got, layers[i]) {
				t.Errorf("layer %d is %v", i, got)
			}
		}
		info, err := s.file.Stat()
		if err != nil {
			t.Fatal(err)
		}
		if err := s.empty(); err != nil || held != 4 || info.Size() != 5*8 {
			t.Errorf("%d elements are in memory and %d bytes in the file: %v", held, info.Size(), err)
		}
	}
}
