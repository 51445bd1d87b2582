// Package onnxgo is a computation backend for github.com/owulveryck/onnx-go that evaluates a model
// under encryption. Run compiles the model, makes keys, encrypts the inputs, evaluates and
// decrypts, all in this process. To keep the key from a server, use the client and the server that
// hecc compile writes.
package onnxgo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	gorgonia "gorgonia.org/tensor"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
)

// Options says how to compile. The zero value gives the defaults.
type Options struct {
	// Opset is the model's version of the standard operators, which onnx-go does not pass on. Without
	// it, Run refuses a model whose meaning depends on the version.
	Opset int
	// Calibration holds sample inputs: for each sample, a tensor for each encrypted input. Without
	// any, Run calibrates on variations of the inputs that it is given, and compiles again when an
	// input is out of range.
	Calibration [][]gorgonia.Tensor
	// Public names the inputs that are not encrypted, such as shapes and indices. They are compiled
	// in as weights.
	Public []string
	// Tolerance is the RMS error allowed, over the standard deviation of the plaintext output.
	Tolerance float64
}

// Graph is an onnx-go backend.ComputationBackend for one model. It is not safe for concurrent use.
type Graph struct {
	*edges
	options Options

	made       int64
	nodes      []*node
	operations []operation
	// operands are those of the operation that the decoder is about to apply.
	operands []string
	roles    *roles

	// assigned holds the tensors that were set after decoding.
	assigned map[string]gorgonia.Tensor
	// alsoWanted lists the tensors that were read although operations use them.
	alsoWanted []string
	seen       [][]array
	compiled   *compiled
	// answered holds the inputs of the last Run, if it succeeded, and results its outputs.
	answered []array
	results  map[string]gorgonia.Tensor
}

type compiled struct {
	// inputs have the shapes and types that the program takes.
	inputs  []array
	outputs []tensor.Output
	report  compiler.Report
	session run.Session
}

// NewGraph returns a backend with the default options.
func NewGraph() *Graph { return NewGraphWith(Options{}) }

// NewGraphWith returns a backend with the given options.
func NewGraphWith(options Options) *Graph {
	if options.Tolerance == 0 {
		options.Tolerance = compiler.DefaultTolerance
	}
	return &Graph{edges: simple.NewWeightedDirectedGraph(0, math.Inf(1)), options: options, assigned: map[string]gorgonia.Tensor{}}
}

// Run evaluates the model on the inputs that are set. With Options.Calibration, an input that is too
// unlike the samples gives an error that matches runtime.ErrOutOfRange.
func (g *Graph) Run() error { return g.RunContext(context.Background()) }

// RunContext is Run, and stops early if the context ends.
func (g *Graph) RunContext(ctx context.Context) error {
	g.answered, g.results = nil, nil
	inputs, err := g.inputs()
	if err != nil {
		return err
	}
	return g.answer(ctx, inputs)
}

// Report returns the figures of the compiled program, once a Run has made one.
func (g *Graph) Report() (compiler.Report, bool) {
	if g.compiled == nil {
		return compiler.Report{}, false
	}
	return g.compiled.report, true
}

// inputs returns the tensors to encrypt.
func (g *Graph) inputs() ([]array, error) {
	if len(g.operations) == 0 {
		return nil, hint.Add(errors.New("the backend holds no model"), "pass it to onnx.NewModel, and call UnmarshalBinary on that")
	}
	r := g.survey()
	for _, name := range g.options.Public {
		if g.assigned[name] == nil {
			return nil, fmt.Errorf("Options.Public names %q, which is no input that has been set", name)
		}
	}
	var inputs []array
	for i, n := range r.inputs {
		if !r.used[n.name] || slices.Contains(g.options.Public, n.name) {
			continue
		}
		a, err := newArray(n.name, n.GetTensor())
		switch {
		// The decoder's zeros may have been overwritten in place.
		case g.assigned[n.name] == nil && !slices.ContainsFunc(a.data, func(x float64) bool { return x != 0 }):
			return nil, hint.Add(fmt.Errorf("input %q is not set", n.name), "call SetInput(%d, …) on the model", i)
		case err != nil:
			return nil, err
		case len(a.data) == 0 || slices.ContainsFunc(a.data, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }):
			return nil, fmt.Errorf("input %q is empty, infinite or NaN, and only finite numbers can be encrypted", n.name)
		}
		inputs = append(inputs, a)
	}
	return inputs, nil
}

func (g *Graph) answer(ctx context.Context, inputs []array) (err error) {
	fresh := g.compiled == nil || !slices.EqualFunc(g.compiled.inputs, inputs, array.sameForm)
	if fresh {
		g.compiled = nil
		if g.compiled, err = g.compile(ctx, inputs); err != nil {
			return err
		}
	}
	sample := make([][]float64, len(inputs))
	for i, input := range inputs {
		sample[i] = input.data
	}
	outputs, err := run.One(ctx, g.compiled.session, sample)
	if errors.Is(err, runtime.ErrOutOfRange) && !fresh && len(g.options.Calibration) == 0 {
		g.compiled = nil
		return g.answer(ctx, inputs)
	} else if err != nil {
		return err
	}
	g.answered, g.results = inputs, map[string]gorgonia.Tensor{}
	for i, output := range g.compiled.outputs {
		g.results[output.Name] = g.result(output, outputs[i])
	}
	return nil
}

func (g *Graph) compile(ctx context.Context, inputs []array) (*compiled, error) {
	if t := g.options.Tolerance; !(t > 0 && t < 1) {
		return nil, fmt.Errorf("the tolerance is %v, and must lie between 0 and 1", t)
	}
	model, err := g.rebuild(inputs)
	if err != nil {
		return nil, err
	}
	samples, err := g.samples(inputs)
	if err != nil {
		return nil, err
	}
	source, err := g.read(ctx, model, samples)
	if err != nil {
		return nil, err
	}
	result, err := passes.Run(ctx, source, passes.Options{Samples: samples, Tolerance: g.options.Tolerance, Memory: compiler.DefaultMemory})
	if err != nil {
		return nil, err
	}
	session, err := run.FHE(result.HE).Start(ctx, run.Options{Progress: run.Quiet})
	if err != nil {
		return nil, err
	}
	return &compiled{inputs, source.Outputs, result.Report, session}, nil
}

// result gives an output its declared type, or else float32 or int64.
func (g *Graph) result(output tensor.Output, data []float64) gorgonia.Tensor {
	if output.Names != nil {
		texts := make([]string, len(data))
		for i, index := range data {
			texts[i] = output.Names[int(index)]
		}
		return gorgonia.New(gorgonia.WithShape(output.Value.Shape...), gorgonia.WithBacking(texts))
	}
	a := array{dtype: gorgonia.Float32, shape: output.Value.Shape, data: data}
	if output.Integer {
		a.dtype = gorgonia.Int64
	}
	for _, n := range g.nodes {
		if n.name == output.Name && n.stored != nil && dataTypes[n.stored.Dtype()] != 0 {
			a.dtype = n.stored.Dtype()
		}
	}
	return a.tensor()
}

func (g *Graph) assign(name string, t gorgonia.Tensor) {
	g.assigned[name] = t
	if g.survey().weights[name] != nil || slices.Contains(g.options.Public, name) {
		g.compiled = nil
	}
}

// tensorOf returns what a node holds. A backend cannot tell an output that operations also use from
// an inner tensor, so the first read of one compiles and evaluates again. If that fails, the tensor
// is nil, and the next Run gives the error.
func (g *Graph) tensorOf(n *node) gorgonia.Tensor {
	switch made := g.survey().made[n.name]; {
	case !made && g.assigned[n.name] != nil:
		return g.assigned[n.name]
	case !made || g.answered == nil:
		return n.stored
	case g.results[n.name] == nil && !slices.Contains(g.alsoWanted, n.name):
		g.alsoWanted, g.compiled = append(g.alsoWanted, n.name), nil
		if g.answer(context.Background(), g.answered) != nil {
			return nil
		}
	}
	return g.results[n.name]
}
