package tensor

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/internal/series"
)

// Eval applies one operation of a verified program to a batch, laid out [element][sample], and
// returns new memory. A Const is the exception: whatever samples is, its result and its data as an
// argument are its own Data. An Input has no result to compute, and gives nil.
func Eval(v *Value, args [][]float64, samples int) []float64 {
	switch op := v.Op.(type) {
	case *Const:
		return op.Data
	case *Input:
		return nil
	}
	out := batch{make([]float64, v.Shape.Size()*samples), v.Shape, samples}
	if len(out.data) == 0 {
		return out.data
	}
	info, in := infoOf(v.Op), make([]batch, len(args))
	for i, arg := range v.Args {
		in[i] = batch{args[i], arg.Shape, samples}
		if _, isConst := arg.Op.(*Const); isConst {
			if in[i].samples = 1; !info.takesConstants {
				in[i] = in[i].widen(samples)
			}
		}
	}
	info.eval(v.Op, out, in)
	return out.data
}

// batch is a tensor's data for some samples, laid out [element][sample].
type batch struct {
	data    []float64
	shape   Shape
	samples int
}

// at returns every sample of an element.
func (b batch) at(element int) []float64 { return b.data[element*b.samples:][:b.samples] }

// widen repeats a constant for each sample.
func (b batch) widen(samples int) batch {
	if b.samples == samples {
		return b
	}
	wide := batch{make([]float64, len(b.data)*samples), b.shape, samples}
	wide.repeat(b.data)
	return wide
}

// repeat gives every sample the same elements.
func (b batch) repeat(elements []float64) {
	if b.samples == 1 {
		copy(b.data, elements)
		return
	}
	for element, x := range elements {
		fill(b.at(element), x)
	}
}

func (op *Affine) eval(out batch, in []batch) {
	if len(op.Bias) > 0 {
		out.repeat(op.Bias)
	}
	for k, term := range op.Terms {
		term.MulAdd(out.data, in[k].data, out.samples)
	}
}

// applyInParts shares out a function of one variable that takes so many steps for each number.
func applyInParts(out, in batch, steps int, evalAll func(dst, x []float64)) {
	inParallel(len(out.data), len(out.data)*steps, func(first, end int) { evalAll(out.data[first:end], in.data[first:end]) })
}

func (op *Chebyshev) eval(out batch, in []batch) {
	applyInParts(out, in[0], len(op.Coefficients), series.New(op.Coefficients, len(out.data)).Eval)
}

func (op *Gather) eval(out batch, in []batch) {
	var joined []float64
	for _, arg := range in {
		if joined == nil {
			joined = slices.Clip(arg.data)
		} else {
			joined = append(joined, arg.data...)
		}
	}
	for element, source := range op.Index {
		switch {
		case source < 0:
		case out.samples == 1:
			out.data[element] = joined[source]
		default:
			copy(out.at(element), joined[int(source)*out.samples:])
		}
	}
}

// at returns NaN for an index that the table lacks.
func (l *Lookup) at(index float64) float64 {
	if index >= 0 && index < float64(len(l.Values)) {
		return l.Values[int(index)]
	}
	if index >= 0 && index < float64(len(l.Table)) {
		return float64(l.Table[int(index)])
	}
	return math.NaN()
}

// alongAxis lets f change each line along an axis, and keeps as much of the line as out holds.
func alongAxis(out, in batch, axis int, f func(line []float64)) {
	stride := in.shape[axis+1:].Size() * in.samples
	line, kept := make([]float64, in.shape[axis]), out.shape[axis]
	for outer := range in.shape[:axis].Size() {
		for inner := range stride {
			for i := range line {
				line[i] = in.data[(outer*len(line)+i)*stride+inner]
			}
			f(line)
			for i, y := range line[:kept] {
				out.data[(outer*kept+i)*stride+inner] = y
			}
		}
	}
}

func softmax(line []float64, log bool) {
	greatest, sum := slices.Max(line), 0.0
	for _, x := range line {
		sum += math.Exp(x - greatest)
	}
	for i, x := range line {
		if log {
			line[i] = x - greatest - math.Log(sum)
		} else {
			line[i] = math.Exp(x-greatest) / sum
		}
	}
}

func normalize(line []float64) {
	sum := 0.0
	for _, x := range line {
		sum += math.Abs(x)
	}
	if sum != 0 {
		apply(line, line, func(x float64) float64 { return x / sum })
	}
}

func (op *ArgMax) first(line []float64) {
	best := 0
	for i, x := range line {
		if x > line[best] {
			best = i
		}
	}
	if tied := slices.IndexFunc(line, func(x float64) bool { return x >= line[best]-op.Slack }); tied >= 0 {
		best = tied
	}
	line[0] = float64(best)
}

func fill(dst []float64, x float64) {
	for i := range dst {
		dst[i] = x
	}
}

func apply(dst, x []float64, f func(float64) float64) {
	for i := range dst {
		dst[i] = f(x[i])
	}
}
