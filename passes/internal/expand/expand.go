// Package expand spells out the Softmax, the masks and the normalisations that the server must compute, in
// sums, products and functions of one variable. The later passes then tune those like any others.
package expand

import (
	"context"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/simplify"
)

// Run takes a program that Recognize has seen, and returns one that computes the same. It leaves p intact. The samples choose
// among the forms. With encryptedTail the client is left only to read off labels.
func Run(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, encryptedTail bool) (*tensor.Program, error) {
	if err := p.VerifyContext(ctx); err != nil {
		return nil, err
	}
	masks, err := findMasks(ctx, p)
	if err != nil {
		return nil, err
	}
	inner := simplify.InnerValues(p)
	var measured []*tensor.Value
	for _, v := range p.Values {
		if op, ok := v.Op.(*tensor.Softmax); ok && (inner[v] || encryptedTail || masks[v.Args[0]] != nil && !op.Log) || is[*tensor.MaskedSoftmax](v) {
			measured = append(measured, v)
		}
	}
	norms := findNorms(p)
	var watchers []watcher
	for _, n := range norms {
		watchers = append(watchers, n.watcher())
	}
	rowsOf, err := measure(ctx, p, measured, masks, samples, watchers)
	if err != nil {
		return nil, err
	}
	b := &builder{program: &tensor.Program{}, masked: map[*tensor.Value]bool{}, views: map[viewKey]view{}}
	return b.copyOf(ctx, p, func(v *tensor.Value, args []*tensor.Value) (result *tensor.Value) {
		for i, arg := range args {
			b.masked[arg] = masks[v.Args[i]] != nil
		}
		onServer, rows := inner[v] || encryptedTail, rowsOf[v]
		switch op := v.Op.(type) {
		case *tensor.Softmax:
			if onServer {
				return b.softmax(args[0], rows, op.Log)
			} else if rows != nil {
				return b.apply(op, b.shallowMask(args[0], rows))
			}
		case *tensor.MaskedSoftmax:
			return b.maskedSoftmax(args[0], args[1], rows, op.Empty)
		case *tensor.Normalize:
			if onServer {
				return b.normalize(args[0], op.Axis, isNonNegative(v.Args[0]))
			}
		case *tensor.Binary:
			if norms[v].isWide() {
				return b.normaliseTwice(norms[v])
			}
		case *tensor.Clip:
			if encryptedTail {
				return b.binary("min", b.binary("max", args[0], b.number(op.Lo)), b.number(op.Hi))
			}
		case *tensor.Unary:
			if encryptedTail && op.Name == "sigmoid" {
				return b.function(op.Name, args[0])
			}
		}
		return nil
	})
}

// builder writes a program. What it adds comes from the ONNX nodes of origin.
type builder struct {
	program *tensor.Program
	origin  ir.Origin
	// masked marks the copies that hold a mask.
	masked map[*tensor.Value]bool
	copies map[*tensor.Value]*tensor.Value
	// views lets all layers share what follows from one mask.
	views map[viewKey]view
}

// copyOf copies p, with the values that replace returns in the place of their originals.
func (b *builder) copyOf(ctx context.Context, p *tensor.Program, replace func(v *tensor.Value, args []*tensor.Value) *tensor.Value) (*tensor.Program, error) {
	copies := map[*tensor.Value]*tensor.Value{}
	b.copies = copies
	for _, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		args := make([]*tensor.Value, len(v.Args))
		for i, arg := range v.Args {
			args[i] = copies[arg]
		}
		b.origin = v.Origin
		if copies[v] = replace(v, args); copies[v] == nil {
			copies[v] = b.shaped(v.Op, v.Shape, args...)
		}
	}
	for _, output := range p.Outputs {
		output.Value = copies[output.Value]
		b.program.Outputs = append(b.program.Outputs, output)
	}
	b.program.Prune()
	return b.program, nil
}

func (b *builder) shaped(op tensor.Op, shape tensor.Shape, args ...*tensor.Value) *tensor.Value {
	return b.program.Add(op, shape, b.origin, args...)
}

// apply adds an operation whose arguments are known to fit it. The verifier catches any that do not.
func (b *builder) apply(op tensor.Op, args ...*tensor.Value) *tensor.Value {
	shapes := make([]tensor.Shape, len(args))
	for i, arg := range args {
		shapes[i] = arg.Shape
	}
	shape, _ := tensor.Infer(op, shapes...)
	return b.shaped(op, shape, args...)
}

func (b *builder) filled(shape tensor.Shape, element func(e int) float64) *tensor.Value {
	data := make([]float64, shape.Size())
	for e := range data {
		data[e] = element(e)
	}
	return b.shaped(&tensor.Const{Data: data}, shape)
}

func (b *builder) number(c float64) *tensor.Value {
	return b.filled(nil, func(int) float64 { return c })
}

// function applies a Unary function in a form that is never left to the client.
func (b *builder) function(name string, x *tensor.Value) *tensor.Value {
	return b.demanded(x, nil, name)
}

// demanded applies Unary functions in turn, as one whose series meets a demand.
func (b *builder) demanded(x *tensor.Value, demand *tensor.Demand, names ...string) *tensor.Value {
	e := &tensor.Expr{Terms: []tensor.Term{{Name: "x"}}}
	for i, name := range names {
		e.Terms = append(e.Terms, tensor.Term{Name: name, Args: []int{i}})
	}
	return b.apply(&tensor.Func{Expr: e, Demand: demand}, x)
}

// square is never fused with the next, which would make a noisier series of the two.
func (b *builder) square(x *tensor.Value) *tensor.Value {
	e := &tensor.Expr{Terms: []tensor.Term{{Name: "x"}, {Name: "mul", Args: []int{0, 0}}}}
	return b.apply(&tensor.Func{Expr: e, Demand: &tensor.Demand{}}, x)
}

func (b *builder) binary(name string, x, y *tensor.Value) *tensor.Value {
	return b.apply(&tensor.Binary{Name: name}, x, y)
}

func (b *builder) times(x *tensor.Value, c float64) *tensor.Value {
	return b.binary("mul", x, b.number(c))
}

// weigh multiplies each element of x by a number of its own.
func (b *builder) weigh(x *tensor.Value, weight func(e int) float64) *tensor.Value {
	return b.binary("mul", x, b.filled(x.Shape, weight))
}

func (b *builder) sum(x *tensor.Value, axis int) *tensor.Value {
	return b.apply(&tensor.Reduce{Name: "add", Axes: []int{axis}}, x)
}

func (b *builder) normalize(x *tensor.Value, axis int, nonNegative bool) *tensor.Value {
	// A row of zeros stays zero.
	const leastNorm = 1e-30
	magnitudes := x
	if !nonNegative {
		magnitudes = b.function("abs", x)
	}
	return b.binary("div", x, b.binary("add", b.sum(magnitudes, axis), b.number(leastNorm)))
}

func isNonNegative(v *tensor.Value) bool {
	switch op := v.Op.(type) {
	case *tensor.Reshape:
		return isNonNegative(v.Args[0])
	case *tensor.Softmax:
		return !op.Log
	case *tensor.Unary:
		return slices.Contains([]string{"abs", "relu", "sigmoid", "exp", "sqrt", "softplus"}, op.Name)
	}
	return false
}
