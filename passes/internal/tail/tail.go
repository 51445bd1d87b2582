// Package tail finds the final, weight-free steps of a model, which the client applies.
package tail

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

// Split returns the last value on the way to an output that the server computes, and the values
// after it that the client computes, in order. Reshapes are left out: they move no element.
func Split(output *tensor.Value) (result *tensor.Value, rest []*tensor.Value) {
	for result = output; ; result = result.Args[0] {
		if _, ok := result.Op.(*tensor.Reshape); ok {
			continue
		}
		if _, ok := Step(result); !ok {
			slices.Reverse(rest)
			return result, rest
		}
		rest = append(rest, result)
	}
}

// Results returns the distinct values that the server returns, in the order of the outputs.
func Results(p *tensor.Program) []*tensor.Value {
	var results []*tensor.Value
	for _, output := range p.Outputs {
		if result, _ := Split(output.Value); !slices.Contains(results, result) {
			results = append(results, result)
		}
	}
	return results
}

// Step returns the client's form of an operation, if it has one.
func Step(v *tensor.Value) (runtime.Step, bool) {
	step := v.Traits().Step
	return step, step.Kind != 0
}

// Name says what a final step does, in ONNX's words.
func Name(v *tensor.Value) string {
	step, _ := Step(v)
	return map[runtime.StepKind]string{
		runtime.Sigmoid: "Sigmoid", runtime.Softmax: "Softmax", runtime.LogSoftmax: "LogSoftmax",
		runtime.Normalize: "Normalizer", runtime.ArgMax: "ArgMax", runtime.Lookup: "label look-up",
		runtime.Vote: "one-against-one vote", runtime.Rank: "one-against-the-rest scores",
		runtime.Couple: "pairwise coupling", runtime.Clip: "saturation",
		runtime.Positive: "threshold", runtime.Top: "TopK", runtime.TopPlaces: "TopK",
	}[step.Kind]
}

// Outputs says how the client makes each output from the Results.
func Outputs(p *tensor.Program) (outputs []runtime.Output) {
	results := Results(p)
	for _, o := range p.Outputs {
		value, rest := Split(o.Value)
		output := runtime.Output{
			Name: o.Name, Shape: o.Value.Shape.Sample(o.Batched), Batched: o.Batched, Integer: o.Integer, Names: o.Names, Classes: o.Classes,
			Result: slices.Index(results, value),
		}
		for _, v := range rest {
			step, _ := Step(v)
			output.Steps = append(output.Steps, step)
		}
		outputs = append(outputs, output)
	}
	return outputs
}
