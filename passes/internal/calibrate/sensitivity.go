package calibrate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
)

// Sensitivity gives, for each element of a value, the squared error at the outputs that a small
// error of unit variance in that element causes, in the Judge's measure.
type Sensitivity map[*tensor.Value][]float64

// Sensitivities estimates them all in one backward sweep, by carrying a random direction at the
// outputs back through the program. It shows observe each value's argument and gradient, scaled so
// that the squares of the gradients add up to the sensitivity. A function that has an entry in slopes is taken
// to be so steep everywhere.
//
// A function's result may be repeated for a whole row, in slots that each have their own noise. That noise does not cancel where an
// error of the whole row would, so it has a gradient apart, which is nil for other values.
func (j *Judge) Sensitivities(ctx context.Context, p *tensor.Program, samples []Sample, slopes map[*tensor.Value]float64,
	observe func(v *tensor.Value, arg, gradient, apart []float64)) (Sensitivity, error) {
	sensitivity := Sensitivity{}
	for _, v := range p.Values {
		sensitivity[v] = make([]float64, v.Shape.Size())
	}
	// One random direction a sample is too few when the samples are few.
	const leastDirections = 32
	samples = slices.Repeat(samples, (leastDirections+len(samples)-1)/len(samples))
	random := rand.New(rand.NewPCG(1, 1))
	err := Trace(ctx, p, samples, func(batch *Batch) error {
		g := gradients{batch, map[*tensor.Value][]float64{}, map[*tensor.Value][]float64{}, slopes, len(samples), random}
		for i, v := range j.watched {
			if j.ignored[i] {
				if i < j.results {
					g.judgeApart(v, 1)
				}
				continue
			}
			size := 1 / math.Sqrt(float64(v.Shape.Size()*len(samples)))
			for k := range g.of(v) {
				g.values[v][k] += math.Copysign(size/j.spreads[i][k/batch.Size], random.Float64()-0.5)
			}
		}
		for _, v := range slices.Backward(p.Values) {
			gradient := g.values[v]
			if gradient == nil {
				continue
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			squares, apart := sensitivity[v], g.apart[v]
			for e := range squares {
				together, each := gradient[e*batch.Size:][:batch.Size], 0.0
				if apart != nil {
					each = floats.Dot(apart[e*batch.Size:][:batch.Size], apart[e*batch.Size:][:batch.Size])
				}
				squares[e] += max(floats.Dot(together, together), each)
			}
			if len(v.Args) > 0 {
				observe(v, batch.Values[v.Args[0]], gradient, apart)
				g.carryBack(v, gradient)
			}
			delete(g.values, v)
		}
		return nil
	})
	return sensitivity, err
}

type gradients struct {
	batch  *Batch
	values map[*tensor.Value][]float64
	apart  map[*tensor.Value][]float64
	slopes map[*tensor.Value]float64
	// samples counts those of all batches.
	samples int
	random  *rand.Rand
}

func (g gradients) of(v *tensor.Value) []float64 {
	if g.values[v] == nil {
		g.values[v] = make([]float64, v.Shape.Size()*g.batch.Size)
	}
	return g.values[v]
}

func (g gradients) apartOf(v *tensor.Value) []float64 {
	if g.apart[v] == nil {
		g.apart[v] = make([]float64, v.Shape.Size()*g.batch.Size)
	}
	return g.apart[v]
}

// cycleUnit is what the tolerance measures the error of an index against.
const cycleUnit = 2

// judgeApart makes an output of the argument of something that jumps. Its error does not reach the real outputs, as long
// as it stays small beside a unit.
func (g gradients) judgeApart(v *tensor.Value, unit float64) {
	size, gradient := 1/math.Sqrt(float64(v.Shape.Size()*g.samples))/unit, g.of(v)
	for k := range gradient {
		gradient[k] += math.Copysign(size, g.random.Float64()-0.5)
	}
}

// carryBack adds to the gradients of v's arguments.
func (g gradients) carryBack(v *tensor.Value, gradient []float64) {
	n, args, first := g.batch.Size, g.batch.args(v), g.of(v.Args[0])
	switch op := v.Op.(type) {
	case *tensor.Affine:
		for k, term := range op.Terms {
			term.MulAddTransposed(g.of(v.Args[k]), gradient, n)
		}
	case *tensor.Binary:
		second := g.of(v.Args[1])
		for i, x := range gradient {
			first[i] += x * args[1][i]
			second[i] += x * args[0][i]
		}
	case *tensor.Func:
		slopes := g.slopesOf(v, args[0])
		addProducts(first, slopes, gradient)
		if apart := g.apart[v]; apart != nil {
			addProducts(g.apartOf(v.Args[0]), slopes, apart)
		}
	case *tensor.MatMul:
		carryThroughProduct(v, n, args, gradient, first, g.of(v.Args[1]))
	case *tensor.Cycle:
		g.judgeApart(v.Args[0], cycleUnit)
	case *tensor.Step:
		g.judgeApart(v.Args[0], op.Unit)
	case *tensor.Guard:
		floats.Add(first, gradient)
		g.judgeApart(v.Args[1], op.Unit/math.Sqrt(float64(v.Args[1].Shape.Size())))
	case *tensor.Code:
	case *tensor.Top:
		carryThroughTop(v, n, args[0], gradient, first)
	case *tensor.Chebyshev:
		carryThroughSeries(v, n, args[0], gradient, first)
	case *tensor.Pairwise:
		carryThroughPairs(op, n, gradient, first)
	case *tensor.Gather:
		for e, from := range op.Index {
			for s := range n {
				first[int(from)*n+s] += gradient[e*n+s]
			}
		}
		if _, isFunc := v.Args[0].Op.(*tensor.Func); isFunc && len(gradient) > len(first) {
			apart := g.apartOf(v.Args[0])
			for e, from := range op.Index {
				floats.AddScaled(apart[int(from)*n:][:n], math.Copysign(1, g.random.Float64()-0.5), gradient[e*n:][:n])
			}
		}
	case *tensor.Reshape, *tensor.Clip:
		for i, x := range gradient {
			first[i] += x
		}
	default:
		step, _ := tail.Step(v)
		carryThroughStep(step, n, args[0], g.batch.Values[v], gradient, first)
	}
}

func addProducts(dst, a, b []float64) {
	for i := range dst {
		dst[i] += a[i] * b[i]
	}
}

// slopesOf returns that of a function at each of its arguments, or 0 where it has none.
func (g gradients) slopesOf(v *tensor.Value, arg []float64) []float64 {
	if slope, given := g.slopes[v]; given {
		return slices.Repeat([]float64{slope}, len(arg))
	}
	// A difference over a visible step sees no rounding error.
	r, n := v.Args[0].Range, g.batch.Size
	step := 1e-4 * max(slices.Max(r.Hi)-slices.Min(r.Lo), 1e-9)
	moved := make([]float64, len(arg))
	for i, x := range arg {
		moved[i] = x + step
		// A channel far smaller than the others needs a step of its own size.
		if own := 1e-2 * max(-r.Lo[i/n], r.Hi[i/n]); own > 0 && own < step {
			moved[i] = x + own
		}
	}
	slopes := tensor.Eval(v, [][]float64{moved}, n)
	for i, y := range g.batch.Values[v] {
		if slopes[i] = (slopes[i] - y) / (moved[i] - arg[i]); math.IsNaN(slopes[i]) || math.IsInf(slopes[i], 0) {
			slopes[i] = 0
		}
	}
	return slopes
}

// carryThroughProduct takes stacks of as many matrices.
func carryThroughProduct(v *tensor.Value, samples int, args [][]float64, gradient, left, right []float64) {
	rows, inner, columns := v.Shape[1], v.Args[0].Shape[2], v.Shape[2]
	for e := range v.Shape.Size() {
		matrix, row, column, own := e/columns/rows, e/columns%rows, e%columns, gradient[e*samples:][:samples]
		for k := range inner {
			a, b := ((matrix*rows+row)*inner+k)*samples, ((matrix*inner+k)*columns+column)*samples
			addProducts(left[a:][:samples], own, args[1][b:])
			addProducts(right[b:][:samples], own, args[0][a:])
		}
	}
}

// carryThroughStep handles the client's steps, which map x to y.
func carryThroughStep(step runtime.Step, samples int, x, y, gradient, dst []float64) {
	if step.Kind == runtime.Sigmoid {
		for i := range dst {
			dst[i] += gradient[i] * y[i] * (1 - y[i])
		}
		return
	}
	stride := step.Stride * samples
	for block := 0; block < len(x); block += step.Size * stride {
		for start := block; start < block+stride; start++ {
			var sum, dot, norm float64
			for i := start; i < start+step.Size*stride; i += stride {
				sum, dot, norm = sum+gradient[i], dot+gradient[i]*y[i], norm+math.Abs(x[i])
			}
			for i := start; i < start+step.Size*stride; i += stride {
				switch {
				case step.Kind == runtime.Softmax:
					dst[i] += y[i] * (gradient[i] - dot)
				case step.Kind == runtime.LogSoftmax:
					dst[i] += gradient[i] - math.Exp(y[i])*sum
				case norm > 0:
					dst[i] += (gradient[i] - math.Copysign(1, x[i])*dot) / norm
				}
			}
		}
	}
}
