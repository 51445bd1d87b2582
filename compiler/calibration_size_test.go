package compiler_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/testmodels"
)

// blankSamples writes a .npy file of bytes that are all zero.
func blankSamples(t *testing.T, count, width int) string {
	t.Helper()
	header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%d, %d), }\n", count, width)
	start := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
	path := filepath.Join(t.TempDir(), "samples.npy")
	if err := errors.Join(os.WriteFile(path, start, 0o666), os.Truncate(path, int64(len(start)+count*width))); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCalibrationSamplesMustFitTheMemoryBudget(t *testing.T) {
	const width = 1 << 20
	m := testmodels.New(1)
	model, err := m.Output("y", m.Input("x", testmodels.Dynamic, width).Then("Relu")).Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	errAccepted := errors.New("the samples were accepted")
	read := func(calibration string, memory int64) error {
		_, err := compiler.Compile(t.Context(), model, compiler.Options{
			Calibration: calibration, Memory: memory, Inputs: func([]samples.Tensor) error { return errAccepted },
		})
		return err
	}

	path := blankSamples(t, 32, width)
	err = read(path, 1<<30)
	if err == nil || errors.Is(err, errAccepted) {
		t.Fatalf("too many samples give %v", err)
	}
	cause, hints := hint.Split(err)
	if cause != path+": it has more than the 31 samples that --memory 1024MiB has room for" ||
		!slices.Equal(hints, []string{"calibrate on fewer samples, or raise --memory"}) {
		t.Errorf("the cause is %q, and the hints are %q", cause, hints)
	}
	if err := read(blankSamples(t, 31, width), 1<<30); !errors.Is(err, errAccepted) {
		t.Errorf("fewer samples give %v", err)
	}
	if err := read(path, 2<<30); !errors.Is(err, errAccepted) {
		t.Errorf("more memory gives %v", err)
	}
}
