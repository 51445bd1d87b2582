package passes

import (
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
)

// Exact returns the elements that each value of HE would hold for a sample, were there no
// approximation and no noise. It uses the tensor program, and so owes nothing to the packing. The
// values of the fuse stand for nothing in the model, and are left out.
//
// Deprecated: Only hecc itself needs this.
func (r *Result) Exact(sample [][]float64) map[*he.Value][]float64 {
	sample = r.unrounded.Clip(sample)
	plain := map[*tensor.Value][]float64{}
	for i, input := range r.Tensor.Inputs() {
		plain[input] = sample[i]
	}
	for _, v := range r.Tensor.Values {
		args := make([][]float64, len(v.Args))
		for i, arg := range v.Args {
			args[i] = plain[arg]
		}
		if series := r.approximated.Series[v]; series != nil {
			plain[v] = slices.Clone(args[0])
			for e, u := range args[0] {
				plain[v][e] = series.Target(u)
			}
		} else if plain[v] == nil {
			plain[v] = tensor.Eval(v, args, 1)
		}
	}
	exact := map[*he.Value][]float64{}
	for _, v := range r.HE.Values {
		if v.Fuse {
			continue
		}
		source, packed := r.sources[v]
		if !packed {
			// Placement added it, to move its argument to another level.
			exact[v] = exact[v.Args[0]]
			continue
		}
		if plain[source.Value] == nil {
			// Packing added it, on the way to a product of matrices.
			args := make([][]float64, len(source.Value.Args))
			for i, arg := range source.Value.Args {
				args[i] = plain[arg]
			}
			plain[source.Value] = tensor.Eval(source.Value, args, 1)
		}
		exact[v] = make([]float64, len(source.Scale))
		for e, x := range plain[source.Value] {
			if source.Scale[e] != 0 {
				exact[v][e] = (x - source.Shift[e]) / source.Scale[e]
			}
		}
	}
	return exact
}
