// Package unround drops the rounding of a quantised model's encrypted values, and keeps their
// saturation as cheaply as is sound. The client saturates an input or an output. A bound that no
// input can pass goes. The rest stay, to be approximated. A dynamic quantiser never saturates, and goes whole.
package unround

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/domain"
)

// Result is a program without rounding.
type Result struct {
	// Program takes inputs that Clip has been applied to.
	Program *tensor.Program
	// Nodes lists those whose rounding was dropped.
	Nodes ir.Origin
	// Clips holds, for each input, nothing or the two bounds at which the client saturates it.
	Clips [][]float64
}

// quantiser is min(max(quantize(x, step), lo), hi), which is how the reader spells one.
type quantiser struct{ x, step, lo, hi *tensor.Value }

func operands(v *tensor.Value, function string) (x, constant *tensor.Value) {
	if v != nil {
		if op, ok := v.Op.(*tensor.Binary); ok && op.Name == function && data(v.Args[1]) != nil {
			return v.Args[0], v.Args[1]
		}
	}
	return nil, nil
}

func asQuantiser(v *tensor.Value) (q quantiser, ok bool) {
	v, q.hi = operands(v, "min")
	v, q.lo = operands(v, "max")
	q.x, q.step = operands(v, "quantize")
	return q, q.x != nil
}

// data returns nil for a value that is no constant.
func data(v *tensor.Value) []float64 {
	if op, ok := v.Op.(*tensor.Const); ok {
		return op.Data
	}
	return nil
}

// ends returns the quantiser's bounds if all elements have the same, and otherwise nil.
func (q quantiser) ends() []float64 {
	lo, hi := data(q.lo), data(q.hi)
	if slices.Min(lo) != slices.Max(lo) || slices.Min(hi) != slices.Max(hi) {
		return nil
	}
	return []float64{lo[0], hi[0]}
}

// Run leaves p intact, and returns it if it has no quantiser.
func Run(ctx context.Context, p *tensor.Program) (*Result, error) {
	r := &Result{Program: p, Clips: inputClips(p)}
	dynamics, err := findDynamic(p)
	if err != nil {
		return nil, err
	}
	if len(dynamics) == 0 && !slices.ContainsFunc(p.Values, func(v *tensor.Value) bool { _, ok := asQuantiser(v); return ok }) {
		return r, nil
	}
	r.Program = &tensor.Program{}
	copies, known := map[*tensor.Value]*tensor.Value{}, domain.Bounds{}
	inputs, final := p.Inputs(), finalValues(p)
	unquantised, fixed := map[*tensor.Value]*tensor.Value{}, map[*tensor.Value]float64{}
	for _, d := range dynamics {
		unquantised[d.q], fixed[d.step], fixed[d.zero] = d.x, 1, 0
	}
	for _, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if x := unquantised[v]; x != nil {
			copies[v], r.Nodes = copies[x], r.Nodes.With(v.Origin)
			continue
		}
		if number, ok := fixed[v]; ok {
			copies[v] = r.Program.Add(&tensor.Const{Data: slices.Repeat([]float64{number}, v.Shape.Size())}, v.Shape, v.Origin)
			continue
		}
		args := make([]*tensor.Value, len(v.Args))
		for i, arg := range v.Args {
			args[i] = copies[arg]
		}
		q, ok := asQuantiser(v)
		if x, _ := operands(v, "quantize"); x != nil {
			copies[v] = copies[x]
			continue
		}
		if !ok {
			copies[v] = r.Program.Add(v.Op, v.Shape, v.Origin, args...)
			if i := slices.Index(inputs, v); i >= 0 && r.Clips[i] != nil {
				known[copies[v]] = domain.Between(r.Clips[i][0], r.Clips[i][1], v.Shape)
			}
			continue
		}
		r.Nodes = r.Nodes.With(v.Origin)
		x := copies[q.x]
		// A quantiser of probabilities often stops one step short of 1, which counts as rounding.
		reach, slack := known.Of(x), 1.001*slices.Min(data(q.step))
		below, above := slices.Min(reach.Lo) < slices.Max(data(q.lo))-slack, slices.Max(reach.Hi) > slices.Min(data(q.hi))+slack
		if ends := q.ends(); (below || above) && final[v] && ends != nil {
			x = r.Program.Add(&tensor.Clip{Lo: ends[0], Hi: ends[1]}, v.Shape, v.Origin, x)
			below, above = false, false
		}
		if below {
			x = r.Program.Add(&tensor.Binary{Name: "max"}, v.Shape, v.Origin, x, copies[q.lo])
		}
		if above {
			x = r.Program.Add(&tensor.Binary{Name: "min"}, v.Shape, v.Origin, x, copies[q.hi])
		}
		copies[v] = x
	}
	for _, output := range p.Outputs {
		output.Value = copies[output.Value]
		r.Program.Outputs = append(r.Program.Outputs, output)
	}
	r.Program.Prune()
	return r, nil
}

// Clip returns a sample as the client saturates it.
func (r *Result) Clip(sample [][]float64) [][]float64 {
	sample = slices.Clone(sample)
	for i, ends := range r.Clips {
		if ends != nil {
			sample[i] = slices.Clone(sample[i])
			for e, x := range sample[i] {
				sample[i][e] = math.Min(math.Max(x, ends[0]), ends[1])
			}
		}
	}
	return sample
}

// readers maps each value to those that read it, a quantiser counting as one, and nil as the client.
func readers(p *tensor.Program) map[*tensor.Value][]*tensor.Value {
	list := map[*tensor.Value][]*tensor.Value{}
	for _, output := range p.Outputs {
		list[output.Value] = append(list[output.Value], nil)
	}
	for _, v := range slices.Backward(p.Values) {
		args := v.Args
		if q, ok := asQuantiser(v); ok {
			args = []*tensor.Value{q.x}
		}
		for _, arg := range args {
			if len(list[v]) > 0 {
				list[arg] = append(list[arg], v)
			}
		}
	}
	return list
}

// inputClips finds the inputs that are only rearranged before one quantiser saturates them.
func inputClips(p *tensor.Program) [][]float64 {
	readersOf := readers(p)
	clips := make([][]float64, len(p.Inputs()))
	for i, v := range p.Inputs() {
		for len(readersOf[v]) == 1 && readersOf[v][0] != nil {
			v = readersOf[v][0]
			if q, ok := asQuantiser(v); ok {
				clips[i] = q.ends()
			}
			_, reshapes := v.Op.(*tensor.Reshape)
			if _, gathers := v.Op.(*tensor.Gather); !reshapes && !gathers {
				break
			}
		}
	}
	return clips
}

// finalValues finds those after which the client can do all that is left.
func finalValues(p *tensor.Program) map[*tensor.Value]bool {
	final, readersOf := map[*tensor.Value]bool{}, readers(p)
	onClient := func(v *tensor.Value) bool {
		if v == nil {
			return true
		}
		switch op := v.Op.(type) {
		case *tensor.Reshape, *tensor.Softmax, *tensor.Normalize, *tensor.ArgMax, *tensor.Lookup:
			return final[v]
		case *tensor.Unary:
			return final[v] && op.Name == "sigmoid"
		}
		q, ok := asQuantiser(v)
		return ok && final[v] && q.ends() != nil
	}
	for _, v := range slices.Backward(p.Values) {
		final[v] = !slices.ContainsFunc(readersOf[v], func(reader *tensor.Value) bool { return !onClient(reader) })
	}
	return final
}
