package programfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/signature"
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// These bound what a file can make its client allocate, compute or send. docs/use/limits.md lists them.
const (
	mostObjects = 1 << 19
	mostTensors = 1 << 12
	mostAxes    = 16
	mostSteps   = 16
	mostKeys    = 1 << 12
	// mostElements bounds, each summed over all tensors, their elements, their slots and the places of their layouts.
	mostElements = 1 << 26
	// mostInABatch bounds the elements, and the places, of all the samples of a request.
	mostInABatch = 1 << 28
	// mostComparisons bounds, for a batch, the work that grows faster than its elements.
	mostComparisons  = 1 << 28
	mostMessageBytes = 2 << 30
	mostKeyBytes     = 32 << 30
)

// checkLength comes before decoding, where three bytes can ask for an object of hundreds.
func checkLength(text []byte) error {
	switch {
	case len(text) > route.MaxProgramFile:
		return hint.Add(fmt.Errorf("the program file is larger than the limit of %d MiB", route.MaxProgramFile>>20), useOriginal)
	case bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("null")) > mostObjects:
		return hint.Add(fmt.Errorf("the program file has more than the limit of %d objects", mostObjects), useOriginal)
	}
	return nil
}

func within[N int | int64 | float64](what string, count, limit N) error {
	if count > limit {
		return fmt.Errorf("the program has %.0f %s, and a client's limit is %.0f", float64(count), what, float64(limit))
	}
	return nil
}

// tally sums sizes that nothing has checked yet. Floats cannot wrap around.
type tally struct {
	tensors, axes, steps                 int
	elements, slots, places, comparisons float64
}

func (t *tally) addShape(shape []int) (size float64) {
	size = 1
	for _, n := range shape[:min(len(shape), mostAxes)] {
		size *= max(float64(n), 1)
	}
	t.tensors, t.axes, t.elements = t.tensors+1, max(t.axes, len(shape)), t.elements+size
	return size
}

// addInput counts a rule that is for all elements once for each, since each is looked for in its sets.
func (t *tally) addInput(shape []int, admits *coding.Admitted) {
	if size := t.addShape(shape); admits != nil && len(admits.Rules) == 1 {
		t.comparisons += size * float64(len(admits.Rules[0].Only)+len(admits.Rules[0].Known))
	}
}

func (t *tally) addLayout(l runtime.Layout) {
	t.slots += max(float64(l.Period), 0) * max(float64(l.Count), 0)
	for _, run := range l.Runs {
		t.places += max(float64(run.Length), 0)
	}
}

// addOutput counts the copy of its result that an output's steps work on.
func (t *tally) addOutput(o runtime.Output, results []runtime.Result) {
	t.addShape(o.Shape)
	if t.steps = max(t.steps, len(o.Steps)); o.Result < 0 || o.Result >= len(results) {
		return
	}
	size := max(float64(results[o.Result].Size), 0)
	for _, step := range o.Steps[:min(len(o.Steps), mostSteps)] {
		if step.Kind == runtime.Couple {
			t.comparisons += size * max(float64(step.Size), 0)
		}
		// One pair gives the scores of two classes.
		if step.Kind == runtime.Vote || step.Kind == runtime.Rank || step.Kind == runtime.Couple {
			size *= 2
		}
	}
	t.elements += size
}

func (t *tally) check(batch int) error {
	samples := float64(max(batch, 1))
	return cmp.Or(within("tensors", t.tensors, mostTensors), within("axes in a tensor", t.axes, mostAxes), within("final steps in an output", t.steps, mostSteps),
		within("elements", t.elements, mostElements), within("slots", t.slots, mostElements), within("places in its layouts", t.places, mostElements),
		within("elements or places in a batch", samples*max(t.elements, t.places), mostInABatch),
		within("comparisons of categories or classes", samples*t.comparisons, mostComparisons))
}

func checkedProgram(spec runtime.Spec) (*runtime.Program, error) {
	var t tally
	for _, in := range slices.Concat(spec.Inputs, spec.Codes) {
		t.addInput(in.Shape, in.Admits)
		t.addLayout(in.Layout)
	}
	for _, result := range spec.Results {
		t.addShape([]int{result.Size})
		t.addLayout(result.Layout)
	}
	for _, output := range spec.Outputs {
		t.addOutput(output, spec.Results)
	}
	if err := cmp.Or(t.check(spec.Batch), within("keys", len(spec.Keys), mostKeys)); err != nil {
		return nil, err
	}
	p, err := runtime.NewProgram(spec)
	if err != nil {
		return nil, fmt.Errorf("%.400w", err) // it may quote a name or a list of any length
	}
	err = cmp.Or(within("bytes of keys", protocol.KeyBytes(p), mostKeyBytes), within("bytes in a request", protocol.RequestBytes(p), mostMessageBytes),
		within("bytes in a response", protocol.ResponseBytes(p), mostMessageBytes), checkGrids(p))
	inputs, outputs := signature.Of(spec)
	for _, tensor := range slices.Concat(inputs, outputs) {
		err = cmp.Or(err, checkTensor(tensor))
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// checkGrids refuses a rounding that is finer than the whole numbers of a decryption. That would hand the user its exact noise,
// from which the secret key follows.
func checkGrids(p *runtime.Program) error {
	for i, result := range p.Spec().Results {
		if finest := slices.Min(append([]float64{result.Grid}, result.Grids.Values...)); finest*p.Parameters().Scale(result.Level) < 1 {
			return fmt.Errorf("invalid program: result %d is rounded too finely to hide its noise", i)
		}
	}
	return nil
}

func checkAssisted(spec *assisted.Spec) error {
	if len(spec.Inputs) == 0 || len(spec.Outputs) == 0 {
		return errors.New("invalid program: it needs an input and an output")
	}
	var t tally
	var err error
	for _, tensor := range slices.Concat(spec.Inputs, spec.Outputs) {
		t.addInput(tensor.Shape, tensor.Admits)
		err = cmp.Or(err, checkTensor(signature.Tensor(tensor)))
	}
	return cmp.Or(t.check(1), err)
}

func checkTensor(t signature.Tensor) error {
	size := program.Elements(t.Shape)
	err := t.Admits.Verify(size)
	switch {
	case size == 0:
		err = fmt.Errorf("shape %v is empty or too large", t.Shape[:min(len(t.Shape), mostAxes)])
	case len(t.Columns) > 0 && len(t.Columns) != size, len(t.Classes) > 0 && size%len(t.Classes) != 0:
		err = errors.New("its columns or classes do not fit its shape")
	}
	if err != nil {
		return fmt.Errorf("invalid program: tensor %.60q: %w", t.Name, err)
	}
	return nil
}
