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
func (j *Judge) Sensitivities(ctx context.Context, p *tensor.Program, samples []Sample, slopes map[*tensor.Value]float64,
	observe func(v *tensor.Value, arg, gradient []float64)) (Sensitivity, error) {
	sensitivity := Sensitivity{}
	for _, v := range p.Values {
		sensitivity[v] = make([]float64, v.Shape.Size())
	}
	// One random direction a sample is too few when the samples are few.
	const leastDirections = 32
	samples = slices.Repeat(samples, (leastDirections+len(samples)-1)/len(samples))
	random := rand.New(rand.NewPCG(1, 1))
	err := Trace(ctx, p, samples, func(batch *Batch) error {
		g := gradients{batch, map[*tensor.Value][]float64{}, slopes, len(samples), random}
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
			squares := sensitivity[v]
			for e := range squares {
				for _, x := range gradient[e*batch.Size : (e+1)*batch.Size] {
					squares[e] += x * x
				}
			}
			if len(v.Args) > 0 {
				observe(v, batch.Values[v.Args[0]], gradient)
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
		if slope, given := g.slopes[v]; given {
			floats.AddScaled(first, slope, gradient)
			break
		}
		// A difference over a visible step sees no rounding error.
		r := v.Args[0].Range
		step := 1e-4 * max(slices.Max(r.Hi)-slices.Min(r.Lo), 1e-9)
		moved := make([]float64, len(gradient))
		for i, x := range args[0] {
			moved[i] = x + step
			// A channel far smaller than the others needs a step of its own size.
			if own := 1e-2 * max(-r.Lo[i/n], r.Hi[i/n]); own > 0 && own < step {
				moved[i] = x + own
			}
		}
		y := g.batch.Values[v]
		for i, ahead := range tensor.Eval(v, [][]float64{moved}, n) {
			if slope := (ahead - y[i]) / (moved[i] - args[0][i]); !math.IsNaN(slope) && !math.IsInf(slope, 0) {
				first[i] += gradient[i] * slope
			}
		}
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
	case *tensor.Reshape, *tensor.Clip:
		for i, x := range gradient {
			first[i] += x
		}
	default:
		step, _ := tail.Step(v)
		carryThroughStep(step, n, args[0], g.batch.Values[v], gradient, first)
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
