package programfile_test

import (
	"bytes"
	"math"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/programfile"
)

// wantCheapRefusal holds what Parse allocates to the size of the file, whatever sizes that names.
func wantCheapRefusal(t *testing.T, text []byte, want string) {
	t.Helper()
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	wantRefusal(t, text, programfile.Pin{}, want)
	goruntime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; spent > uint64(8<<20+50*len(text)) {
		t.Errorf("%q took %d bytes, for a file of %d", want, spent, len(text))
	}
}

func TestLongFilesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	wantCheapRefusal(t, bytes.Repeat([]byte(" "), 32<<20+1), "limit of 32 MiB")
	for _, name := range []string{"fhe", "assisted"} {
		for element, want := range map[string]string{"{},": "limit of 524288 objects", "null,": "limit of 524288 objects",
			"0,": "in the place of an object", "[],": "in the place of an object"} {
			wantCheapRefusal(t, replaced(t, fixture(t, name), `"Inputs":[`, `"inputs":[`+strings.Repeat(element, 1<<19)), want)
		}
	}
}

func TestAbsurdSizesAreRefusedBeforeTheyAreMade(t *testing.T) {
	scattered := make(coding.Set, 1000)
	for i := range scattered {
		scattered[i] = coding.Run{First: float64(2 * i), Count: 1}
	}
	for _, c := range []struct {
		want   string
		change func(*runtime.Spec)
	}{
		{"4098 tensors", func(s *runtime.Spec) { s.Outputs = slices.Repeat(s.Outputs, 4096) }},
		{"17 axes", func(s *runtime.Spec) { s.Inputs[0].Shape = slices.Repeat([]int{1}, 17) }},
		{"17 final steps", func(s *runtime.Spec) { s.Outputs[0].Steps = slices.Repeat([]runtime.Step{{Kind: runtime.Sigmoid}}, 17) }},
		{"4097 keys", func(s *runtime.Spec) { s.Keys = slices.Repeat(s.Keys, 4097) }},
		{"elements,", func(s *runtime.Spec) { s.Inputs[0].Shape = []int{1 << 13, 1 << 13} }},
		{"elements,", func(s *runtime.Spec) { s.Inputs[0].Shape = []int{1 << 32, 1 << 32} }},
		{"elements,", func(s *runtime.Spec) { s.Results[0].Size = 1 << 29 }},
		{"elements,", func(s *runtime.Spec) {
			s.Results[0].Size, s.Outputs[0].Steps = 1<<12, slices.Repeat([]runtime.Step{{Kind: runtime.Vote, Size: 2}}, 16)
		}},
		{"slots,", func(s *runtime.Spec) { s.Inputs[0].Layout.Count = 1 << 28 }},
		{"slots,", func(s *runtime.Spec) { s.Results[0].Layout.Count = math.MaxInt }},
		{"places in its layouts", func(s *runtime.Spec) { s.Results[0].Layout.Runs = []runtime.Run{{Length: 1 << 27}} }},
		{"in a batch", func(s *runtime.Spec) { s.Batch, s.Inputs[0].Shape = 1024, []int{1 << 20} }},
		{"comparisons", func(s *runtime.Spec) {
			s.Results[0].Size, s.Outputs[0].Steps = 1000*999/2, []runtime.Step{{Kind: runtime.Couple, Size: 1000}}
		}},
		{"comparisons", func(s *runtime.Spec) {
			s.Inputs[0].Shape, s.Inputs[0].Admits = []int{1 << 20}, &coding.Admitted{Rules: []coding.Rule{{Only: scattered}}}
		}},
		{"bytes in a request", func(s *runtime.Spec) { s.Inputs[0].Layout.Count = 1 << 17 }},
		{"bytes in a response", func(s *runtime.Spec) { s.Results[0].Layout.Count = 1 << 17 }},
		{"invalid program: input", func(s *runtime.Spec) { s.Inputs[0].Clip = make([]float64, 10000) }},
	} {
		wantCheapRefusal(t, changed(t, servetest.Spec(), c.change), c.want)
	}
	wantCheapRefusal(t, changed(t, parsed(t, fixture(t, "bootstrapping")).Program().Spec(), func(s *runtime.Spec) {
		for step := 10; step < 4000; step++ {
			s.Keys = append(s.Keys, runtime.Key{Kind: runtime.Rotation, Step: step, Level: 21})
		}
	}), "bytes of keys")
	for shape, want := range map[string]string{"[67108864]": "elements,", "[1" + strings.Repeat(",1", 16) + "]": "17 axes"} {
		wantCheapRefusal(t, replaced(t, fixture(t, "assisted"), "[1]", shape), want)
	}
}
