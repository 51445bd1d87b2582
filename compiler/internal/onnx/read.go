// Package onnx reads an ONNX file into the tensor form of a program. It folds whatever does not
// depend on the inputs, and spells each remaining operator in a few tensor operations.
package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// Options settles what a model leaves open.
type Options struct {
	// Shapes gives inputs their whole shapes, by name.
	Shapes map[string][]int
	// Fixed makes inputs constants, by name.
	Fixed map[string]string
	// Warn, if set, is told of doubts.
	Warn func(error)
	// Exact says that an enclave will do every operation but the products with weights. That admits
	// what no polynomial can follow, such as rounding and look-ups by an encrypted index.
	Exact bool
	// Memory, if set, is the budget in bytes that bounds the compiler.
	Memory int64
}

// Read returns the program of the model at path. Its errors do not name the path.
func Read(ctx context.Context, path string, o Options) (*tensor.Program, error) {
	model, err := load(path)
	if err != nil {
		return nil, err
	}
	return translate(ctx, model, path, o)
}

// Translate is Read for a model in memory, which has no external data.
func Translate(ctx context.Context, model *onnxpb.ModelProto) (*tensor.Program, error) {
	return translate(ctx, model, "", Options{})
}

// reader holds a model's tensors while its nodes are lowered.
type reader struct {
	path    string
	exact   bool
	program *tensor.Program
	// weights are decoded on first use, and then join values.
	weights map[edge]*onnxpb.TensorProto
	values  map[edge]*value
	// placed maps a constant to its copy in the program.
	placed map[*tensor.Value]*value
	// masks holds, for a value with infinities, the error to give if they are no mask.
	masks map[*tensor.Value]error
	// doubles marks the operations of nodes that compute in float64, which trees must follow exactly.
	doubles    map[*tensor.Value]bool
	quantised  map[*tensor.Value]quantised
	budget     budget
	lineage    *lineage.Lineage
	vocabulary vocabulary
	// classes holds the label that each place along a value's last axis is for.
	classes map[*tensor.Value][]string
	// takenForNumbers lists the values behind constants that would be otherwise if those were NaN.
	takenForNumbers []*tensor.Value
	// tested holds the texts that the model looks for in constants.
	tested map[string]bool
}

// newestOpsets holds, for each domain, the last version whose operators hecc was written to.
var newestOpsets = map[string]int{"": 25, mlDomain: 5}

func translate(ctx context.Context, model *onnxpb.ModelProto, path string, o Options) (*tensor.Program, error) {
	imported := opsets(model.GetOpsetImport())
	for _, name := range slices.Sorted(maps.Keys(newestOpsets)) {
		if newest := newestOpsets[name]; imported[name] > newest && o.Warn != nil {
			o.Warn(hint.Add(fmt.Errorf("the model has opset %d of %s, and hecc reads it as opset %d, the newest that it knows", imported[name], cmp.Or(name, "ai.onnx"), newest),
				"export it with that opset, or compare the answers by hecc check --expected"))
		}
	}
	known := vocabulary{}
	p, err := translateWith(ctx, model, path, o, known)
	if err == nil && len(known) > 0 {
		o.Warn = nil // it has been told
		return translateWith(ctx, model, path, o, known)
	}
	return p, err
}

func translateWith(ctx context.Context, model *onnxpb.ModelProto, path string, o Options, known vocabulary) (*tensor.Program, error) {
	graph := model.GetGraph()
	r := &reader{
		path:       path,
		exact:      o.Exact,
		program:    &tensor.Program{},
		weights:    map[edge]*onnxpb.TensorProto{},
		values:     map[edge]*value{},
		placed:     map[*tensor.Value]*value{},
		doubles:    map[*tensor.Value]bool{},
		quantised:  map[*tensor.Value]quantised{},
		masks:      map[*tensor.Value]error{},
		budget:     budget{interrupted: ctx.Err, memory: o.Memory},
		vocabulary: known,
		tested:     map[string]bool{},
		classes:    map[*tensor.Value][]string{},
	}
	r.lineage = lineage.New(r.program)
	if err := r.declareWeights(graph); err != nil {
		return nil, err
	}
	nodes, err := inline(model)
	if err != nil {
		return nil, err
	}
	r.tieTables(nodes)
	nodes, needed, err := order(nodes, append(namesOf(graph.GetInput()), namesOf(graph.GetInitializer())...), namesOf(graph.GetOutput()))
	if err != nil {
		return nil, err
	}
	inputs := slices.DeleteFunc(namesOf(graph.GetInput()), func(e edge) bool { _, isFixed := o.Fixed[e.name]; return isFixed || r.weights[e] != nil })
	if err := r.checkSupported(nodes, inputs); err != nil {
		return nil, err
	}
	if err := r.declareInputs(graph, o); err != nil {
		return nil, err
	}
	for _, n := range nodes {
		// An interrupt is no fault of the node that it meets.
		if err := r.lower(n, needed); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, err
		}
	}
	if err := r.declareOutputs(graph); err != nil {
		return nil, err
	}
	r.doubtFixedTexts(o)
	r.findRankings()
	r.program.Prune()
	if !r.exact {
		r.binColumns()
	}
	r.admit()
	for _, v := range r.program.Inputs() {
		known.divide(v.Op.(*tensor.Input), v.Shape.Size())
	}
	if err := r.checkMasks(); err != nil {
		return nil, err
	}
	return r.program, nil
}

func (r *reader) declareWeights(graph *onnxpb.GraphProto) error {
	if sparse := graph.GetSparseInitializer(); len(sparse) > 0 {
		return hint.Add(fmt.Errorf("weight %q is sparse, which hecc does not read", sparse[0].GetValues().GetName()),
			"export the model with dense weights")
	}
	for _, weight := range graph.GetInitializer() {
		name := edge{name: weight.GetName()}
		if r.weights[name] != nil {
			return fmt.Errorf("weight %q is defined twice", name.name)
		}
		r.weights[name] = weight
	}
	return nil
}

// lookup returns a tensor that order found to be defined.
func (r *reader) lookup(name edge) (*value, error) {
	if r.values[name] == nil {
		v, err := r.decode(r.weights[name], fmt.Sprintf("weight %q", name.name))
		if err != nil {
			return nil, err
		}
		r.values[name] = v
	}
	return r.values[name], nil
}

func (r *reader) declareOutputs(graph *onnxpb.GraphProto) error {
	batched := slices.ContainsFunc(r.program.Inputs(), func(v *tensor.Value) bool { return v.Op.(*tensor.Input).Batched })
	seen := map[string]bool{}
	for _, output := range graph.GetOutput() {
		name := output.GetName()
		if seen[name] {
			return fmt.Errorf("output %q is listed twice", name)
		}
		seen[name] = true
		v, err := r.lookup(edge{name: name})
		if err != nil {
			return err
		}
		if v.kind == sequenceKind {
			return hint.Add(fmt.Errorf("output %q is a sequence, not a tensor", name), "join its tensors with ConcatFromSequence")
		}
		if v.Shape.Size() == 0 {
			return fmt.Errorf("output %q is empty: its shape is %v", name, v.Shape)
		}
		if v.inputs != nil {
			return hint.Add(fmt.Errorf("output %q repeats the text of input %q, of which only the category is encrypted", name, v.inputs[0]),
				"export the model without that output")
		}
		origin := v.Origin
		if origin == nil {
			origin = ir.Origin{{Name: name, Type: "Constant"}}
		}
		placed, err := r.place(v, origin)
		if err != nil {
			return fmt.Errorf("output %q: %w", name, err)
		}
		r.program.Outputs = append(r.program.Outputs, tensor.Output{
			Name:    name,
			Value:   placed.Value,
			Batched: batched && len(v.Shape) > 0 && v.Shape[0] == 1,
			Integer: v.kind.class != classFloat,
			Names:   v.names,
			Classes: r.classesOf(placed.Value),
		})
	}
	if len(seen) == 0 {
		return errors.New("the model has no output")
	}
	return nil
}
