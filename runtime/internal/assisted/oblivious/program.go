// Package oblivious evaluates the operations of a plan that run inside the enclave. Every value that
// follows from the input is secret: no branch, loop count or memory index depends on one. Shapes and
// constants are public.
//
// Beside its Args and Shape, an assisted.Op has these attributes. The kinds not listed have none.
//
//	const     Constants: the elements
//	gather    Ints: a stride for each axis, then another for each. Constants: a table of indices. An
//	          element is the arguments' at the sum of its offset by the first strides and the table's
//	          entry at its offset by the second, or 0 if that entry is -1.
//	conv      Ints: groups, strides, dilations, pads
//	reduce    Ints: 0 for add, 1 for mul, 2 for max, 3 for min. The shape says which axes are folded.
//	softmax   Ints: the axis, and 1 for logarithms or else 0
//	normalize Ints: the axis
//	argmax    Ints: the axis. Floats: how far under the greatest an element still ties with it
//	clip      Floats: the ends
//	lookup    Constants: the table
//	embed     Ints: the number of rows. Constants: the table, as Floats or Singles
//	affine    Constants: the bias, which may be empty, then for each argument the rows' starts, the
//	          columns and the weights
//	leaves    Ints: the floats' width. Constants: the comparisons' elements, their thresholds, and the
//	          paths, each as its base, the lengths of its two lists, and the lists
//	pairwise  Ints: 0 for vote, 1 for rank, 2 for couple
package oblivious

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// Program is a checked plan, with a place in one arena for each value. It is safe for concurrent use.
type Program struct {
	plan *assisted.Plan
	// steps has one for each operation, and then one for each output.
	steps []step
	arena int
}

// step is an operation that is ready to run.
type step struct {
	// run is nil if there is nothing to compute, or if the machine itself sees to it.
	run  func(f *frame)
	args []int
	size int
	// scratch is the number of floats that run needs to work in.
	scratch int
	// inPlace says that the result may overwrite an argument of its own size.
	inPlace bool
	// alias says that the result is the first argument's memory.
	alias bool
	// data is the result if that lies outside the arena, where it is never written.
	data []float64
	// at and scratchAt are offsets in the arena.
	at, scratchAt int
}

// frame is a step's memory in one machine.
type frame struct {
	dst, scratch []float64
	args         [][]float64
	fault        scalar.Mask
}

// Compile checks a plan against its constants, and plans its memory. It keeps both, and changes neither.
func Compile(plan *assisted.Plan, constants []assisted.Constant) (*Program, error) {
	p := &Program{plan: plan}
	for i := range plan.Ops {
		s, err := p.compileNext(constants)
		if err != nil {
			return nil, fmt.Errorf("operation %d of the plan (%q): %w", i, plan.Ops[i].Kind, err)
		}
		p.steps = append(p.steps, s)
	}
	if len(plan.Results) != len(plan.Spec.Outputs) {
		return nil, fmt.Errorf("the plan has %d results for %d outputs", len(plan.Results), len(plan.Spec.Outputs))
	}
	for i, result := range plan.Results {
		output := &plan.Spec.Outputs[i]
		if result < 0 || result >= len(plan.Ops) || !hasSize(output.Shape, p.steps[result].size) {
			return nil, fmt.Errorf("the plan has no result of shape %v for output %q", output.Shape, output.Name)
		}
		p.steps = append(p.steps, outputStep(output, result, p.steps[result].size))
	}
	p.arena = planArena(p.steps, len(plan.Ops))
	return p, nil
}

// ArenaBytes returns the size of a machine's arena, which holds all its values and its scratch space.
func (p *Program) ArenaBytes() int64 { return 8 * int64(p.arena) }

// operation is an assisted.Op with what its indices stand for.
type operation struct {
	*assisted.Op
	plan      *assisted.Plan
	size      int
	shapes    [][]int
	constants []assisted.Constant
	// known holds the elements of each argument that is a constant.
	known [][]float64
}

// unchecked stands for a count that a kind's own function checks.
const unchecked = -1

// kind gives the numbers of an operation's arguments and attributes, and the maker of its step.
type kind struct {
	args, ints, floats, constants int
	compile                       func(o *operation) (step, error)
}

var kinds = map[string]kind{
	"input":     {0, 0, 0, 0, compileInput},
	"host":      {1, 0, 0, 0, compileHost},
	"const":     {0, 0, 0, 1, compileConst},
	"reshape":   {1, 0, 0, 0, compileReshape},
	"gather":    {unchecked, unchecked, 0, 1, compileGather},
	"conv":      {2, unchecked, 0, 0, compileConv},
	"matmul":    {2, 0, 0, 0, compileMatMul},
	"affine":    {unchecked, 0, 0, unchecked, compileAffine},
	"reduce":    {1, 1, 0, 0, compileReduce},
	"softmax":   {1, 2, 0, 0, compileSoftmax},
	"normalize": {1, 1, 0, 0, compileNormalize},
	"argmax":    {1, 1, 1, 0, compileArgMax},
	"clip":      {1, 0, 2, 0, compileClip},
	"lookup":    {1, 0, 0, 1, compileLookup},
	"embed":     {1, 1, 0, 1, compileEmbed},
	"leaves":    {unchecked, 1, 0, 3, compileLeaves},
	"pairwise":  {1, 1, 0, 0, compilePairwise},
}

func kindOf(word string) (kind, bool) {
	if _, ok := unaryFunctions[word]; ok {
		return kind{args: 1, compile: compileUnary}, true
	}
	if _, ok := binaryFunctions[word]; ok {
		return kind{args: 2, compile: compileBinary}, true
	}
	k, ok := kinds[word]
	return k, ok
}

// compileNext compiles the first operation that has no step yet.
func (p *Program) compileNext(constants []assisted.Constant) (step, error) {
	plan, index := p.plan, len(p.steps)
	o := &operation{Op: &plan.Ops[index], plan: plan}
	k, known := kindOf(o.Kind)
	if !known {
		return step{}, errors.New("this runtime has no such kind of operation")
	}
	if err := errors.Join(checkCount("arguments", len(o.Args), k.args), checkCount("integers", len(o.Ints), k.ints),
		checkCount("floats", len(o.Floats), k.floats), checkCount("constants", len(o.Constants), k.constants)); err != nil {
		return step{}, err
	}
	if !isShape(o.Shape) {
		return step{}, fmt.Errorf("shape %v has a negative size, or more than %d elements", o.Shape, maxElements)
	}
	o.size = size(o.Shape)
	for _, arg := range o.Args {
		if arg < 0 || arg >= index {
			return step{}, fmt.Errorf("its argument %d does not come before it", arg)
		}
		o.shapes, o.known = append(o.shapes, plan.Ops[arg].Shape), append(o.known, p.steps[arg].data)
	}
	for _, c := range o.Constants {
		if c < 0 || c >= len(constants) {
			return step{}, fmt.Errorf("it needs constant %d, but there are %d", c, len(constants))
		}
		o.constants = append(o.constants, constants[c])
	}
	s, err := k.compile(o)
	s.args, s.size = o.Args, o.size
	return s, err
}

func checkCount(what string, got, want int) error {
	if want != unchecked && got != want {
		return fmt.Errorf("the number of its %s is %d, not %d", what, got, want)
	}
	return nil
}

// expect checks the shape of the result.
func (o *operation) expect(shape []int) error {
	if !slices.Equal(o.Shape, shape) {
		return fmt.Errorf("its shape is %v, but its arguments give %v", o.Shape, shape)
	}
	return nil
}

const maxElements = math.MaxInt32

// isShape reports whether no product of the sizes is negative or overflows.
func isShape(shape []int) bool {
	product := 1
	for _, n := range shape {
		if n < 0 || n > maxElements/product {
			return false
		}
		product *= max(n, 1)
	}
	return true
}

func size(shape []int) int {
	product := 1
	for _, n := range shape {
		product *= n
	}
	return product
}

func hasSize(shape []int, n int) bool { return isShape(shape) && size(shape) == n }
