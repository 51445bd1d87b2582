package expand

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// leastDepth is the least size of a number that an input may switch on to hide a score. A smaller one is part of the scores.
const leastDepth = 1000

func isDeep(x float64) bool { return math.Abs(x) >= leastDepth }

func constantOf(v *tensor.Value) []float64 {
	if op, ok := v.Op.(*tensor.Const); ok {
		return op.Data
	}
	return nil
}

// switches holds the values that the samples show to be 0 or one other number, and which a mask may be made of.
// It gives that number, or 0 if there was none.
type switches map[*tensor.Value]float64

// carriers returns the arguments through which a mask can reach v.
func carriers(v *tensor.Value) []*tensor.Value {
	if is[*tensor.Reshape](v) || is[*tensor.Gather](v) || slices.Contains([]string{"add", "sub", "mul", "div", "gate", "max", "log"}, lineage.Function(v)) {
		return v.Args
	}
	return nil
}

// findSwitches looks among the factors on the way from a deep number to a Softmax, and among the inputs.
func findSwitches(ctx context.Context, p *tensor.Program, samples []calibrate.Sample) (switches, error) {
	leads, deep := map[*tensor.Value]bool{}, map[*tensor.Value]bool{}
	for _, v := range slices.Backward(p.Values) {
		if op, ok := v.Op.(*tensor.Softmax); ok && !op.Log {
			leads[v.Args[0]] = true
		}
		for _, arg := range carriers(v) {
			leads[arg] = leads[arg] || leads[v]
		}
	}
	needed, hasInput := &tensor.Program{Values: slices.Clone(p.Values)}, false
	for _, v := range p.Values {
		if !leads[v] {
			continue
		}
		name := lineage.Function(v)
		hasInput = hasInput || is[*tensor.Input](v)
		deep[v] = name == "log" || slices.ContainsFunc(constantOf(v), isDeep) || slices.ContainsFunc(carriers(v), func(arg *tensor.Value) bool { return deep[arg] })
		for i, arg := range v.Args {
			if !is[*tensor.Const](arg) && (name == "log" || (name == "mul" || name == "gate") && deep[v.Args[1-i]]) {
				needed.Outputs = append(needed.Outputs, tensor.Output{Value: arg})
			}
		}
	}
	if needed.Outputs == nil && !hasInput {
		return nil, nil
	}
	needed.Prune()
	found := switches{}
	for _, output := range needed.Outputs {
		found[output.Value] = 0
	}
	for _, input := range p.Inputs() {
		if leads[input] || isUsed(needed, input) {
			found[input] = 0
		}
	}
	return found, calibrate.Trace(ctx, needed, samples, func(batch *calibrate.Batch) error {
		for v := range found {
			found.observe(v, batch.Values[v])
		}
		return nil
	})
}

func (s switches) observe(v *tensor.Value, numbers []float64) {
	on := s[v]
	for _, x := range numbers {
		if on == 0 {
			on = x
		}
		if x != 0 && x != on {
			delete(s, v)
			return
		}
	}
	s[v] = on
}

// isBit reports whether a value can be nothing but 0 or 1, once the inputs that are switches are held to those.
func (s switches) isBit(v *tensor.Value) bool {
	allAre := func(args []*tensor.Value) bool {
		return !slices.ContainsFunc(args, func(arg *tensor.Value) bool { return !s.isBit(arg) })
	}
	switch v.Op.(type) {
	case *tensor.Const:
		return !slices.ContainsFunc(constantOf(v), func(x float64) bool { return x != 0 && x != 1 })
	case *tensor.Input:
		return s[v] == 1
	case *tensor.Reshape, *tensor.Gather:
		return allAre(v.Args)
	}
	switch lineage.Function(v) {
	case "equal", "less", "lessequal", "isnan":
		return true
	case "mul", "gate", "min", "max":
		return allAre(v.Args)
	}
	return negated(v) != nil && s.isBit(negated(v))
}

// negated returns x for 1 - x, and else nil.
func negated(v *tensor.Value) *tensor.Value {
	if lineage.Function(v) == "sub" && slices.Equal(constantOf(v.Args[0]), []float64{1}) && slices.Equal(v.Shape, v.Args[1].Shape) {
		return v.Args[1]
	}
	return nil
}
