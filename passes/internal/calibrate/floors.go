package calibrate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// floors holds a share of how much each element would vary if the function behind it were not flat there, as a ReLU
// or a sigmoid may be on every sample. A polynomial errs as much there as anywhere, so an element's own
// spread would ask too much of it. The floor comes from the element's own argument and weights, so a
// neighbour in other units has no part in it.
type floors map[*tensor.Value][]float64

// A flat element is held to this share of what it would vary by. Behind a smooth function, where precision is cheap, it
// starts from a far smaller share.
const floorShare = 0.1

// moments sums each element's distance from its first value, and the square of that.
type moments map[*tensor.Value]*sums

type sums struct {
	count                 float64
	first, plain, squares []float64
}

func (m moments) add(p *tensor.Program, batch *Batch) {
	for _, v := range p.Values {
		if size := v.Shape.Size(); m[v] == nil {
			m[v] = &sums{first: batch.Sample(v, 0), plain: make([]float64, size), squares: make([]float64, size)}
		}
		s, data := m[v], batch.Values[v]
		s.count += float64(batch.Size)
		for e, first := range s.first {
			for _, x := range data[e*batch.Size:][:batch.Size] {
				s.plain[e], s.squares[e] = s.plain[e]+x-first, s.squares[e]+(x-first)*(x-first)
			}
		}
	}
}

func (s *sums) deviations() []float64 {
	deviations := make([]float64, len(s.first))
	for e := range deviations {
		deviations[e] = math.Sqrt(max(s.squares[e]-s.plain[e]*s.plain[e]/s.count, 0) / s.count)
	}
	return deviations
}

func (s *sums) size(e int) float64 { return math.Abs(s.first[e] + s.plain[e]/s.count) }

func (m moments) floors(ctx context.Context, p *tensor.Program, smoothShare float64) (floors, error) {
	all := floors{}
	for _, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		own, share := make([]float64, v.Shape.Size()), floorShare
		switch op := v.Op.(type) {
		case *tensor.Reshape, *tensor.Gather:
			own = tensor.Eval(v, [][]float64{all[v.Args[0]]}, 1)
		case *tensor.Affine:
			for k, term := range op.Terms {
				from := all[v.Args[k]]
				sparse.Transform(term, func(w float64) float64 { return w * w }).MulAdd(own, floats.MulTo(make([]float64, len(from)), from, from), 1)
			}
			for e, squares := range own {
				own[e] = math.Sqrt(squares)
			}
		case *tensor.Binary:
			a, b := v.Args[0], v.Args[1]
			for e := range own {
				own[e] = all[a][e]*m[b].size(e) + all[b][e]*m[a].size(e)
			}
		case *tensor.Func:
			if isSmooth(op.Expr) {
				share = smoothShare
			}
			likes, slope := rms(m[v].deviations()), naturalSlope(op.Expr, slices.Max(Magnitudes(v.Args[0].Range)))
			for e, deviation := range m[v.Args[0]].deviations() {
				own[e] = min(share*likes, slope*max(share*deviation, all[v.Args[0]][e]))
			}
		}
		if isShare(v) {
			own = slices.Repeat([]float64{share * rms(m[v].deviations())}, len(own))
		}
		all[v] = own
	}
	return all, nil
}

func isSmooth(e *tensor.Expr) bool {
	smooth := []string{"x", "const", "neg", "add", "sub", "mul", "div", "sigmoid", "tanh", "erf", "exp", "softplus"}
	return !slices.ContainsFunc(e.Terms, func(t tensor.Term) bool { return !slices.Contains(smooth, t.Name) })
}

// isShare reports whether v looks like probabilities, kernels or gates, whose elements have 1 for their unit.
func isShare(v *tensor.Value) bool {
	switch v.Op.(type) {
	case *tensor.Func, *tensor.Binary, *tensor.Chebyshev:
		greatest := slices.Max(Magnitudes(v.Range))
		return 0.1 < greatest && greatest < 1.001
	}
	return false
}

// naturalSlope is a function's steepest within a reach. It is 0 for one that has none, because it grows
// ever steeper or is not defined throughout.
func naturalSlope(e *tensor.Expr, reach float64) float64 {
	const steps = 256
	var steepest [2]float64
	for i := -2 * steps; i < 2*steps; i++ {
		x, step := reach*float64(i)/steps, reach/steps
		part := &steepest[min(max(i/steps, -(i+1)/steps), 1)]
		*part = max(*part, math.Abs(e.Eval(x+step)-e.Eval(x))/step)
	}
	if steepest[1] <= 1.5*steepest[0] && steepest[0] < math.Inf(1) {
		return steepest[0]
	}
	return 0
}
