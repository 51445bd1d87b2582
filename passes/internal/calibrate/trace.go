package calibrate

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// A batch holds at most this many samples, and fewer if it would pass this many numbers. Each batch reads every
// weight, so a model with many has a number more for every few of them.
const (
	weightsPerNumber = 8
	maxBatchSamples  = 32
	maxBatchNumbers  = 1 << 25
)

// Batch holds every value of a program for Size samples, each laid out [element][sample].
type Batch struct {
	Size   int
	Values map[*tensor.Value][]float64
}

// Trace runs p on the samples, a batch at a time.
func Trace(ctx context.Context, p *tensor.Program, samples []Sample, visit func(*Batch) error) error {
	numbers, weights := 1, 0
	for _, v := range p.Values {
		switch op := v.Op.(type) {
		case *tensor.Const:
			weights += len(op.Data)
			continue
		case *tensor.Affine:
			for _, m := range op.Terms {
				if m.Stencil != nil {
					weights += len(m.Stencil.Weights)
				}
			}
		}
		numbers += v.Shape.Size()
	}
	for chunk := range slices.Chunk(samples, min(max(max(maxBatchNumbers, weights/weightsPerNumber)/numbers, 1), maxBatchSamples)) {
		batch := &Batch{Size: len(chunk), Values: map[*tensor.Value][]float64{}}
		for i, input := range p.Inputs() {
			data := make([]float64, input.Shape.Size()*len(chunk))
			for s, sample := range chunk {
				for e, x := range sample[i] {
					data[e*len(chunk)+s] = x
				}
			}
			batch.Values[input] = data
		}
		for _, v := range p.Values {
			if err := ctx.Err(); err != nil {
				return err
			}
			if _, isInput := v.Op.(*tensor.Input); !isInput {
				batch.Values[v] = tensor.Eval(v, batch.args(v), batch.Size)
			}
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) args(v *tensor.Value) [][]float64 {
	args := make([][]float64, len(v.Args))
	for i, arg := range v.Args {
		args[i] = b.Values[arg]
	}
	return args
}

// Sample returns the elements that a value has in one sample.
func (b *Batch) Sample(v *tensor.Value, s int) []float64 {
	data := b.Values[v]
	if _, isConst := v.Op.(*tensor.Const); isConst {
		return data
	}
	elements := make([]float64, len(data)/b.Size)
	for e := range elements {
		elements[e] = data[e*b.Size+s]
	}
	return elements
}

// Widen makes a range, or a new one for nil, hold all that a value is in the batch.
func (b *Batch) Widen(r *tensor.Range, v *tensor.Value) *tensor.Range {
	if size := v.Shape.Size(); r == nil {
		r = &tensor.Range{Lo: slices.Repeat([]float64{math.Inf(1)}, size), Hi: slices.Repeat([]float64{math.Inf(-1)}, size)}
	}
	data := b.Values[v]
	for e, lo := range r.Lo {
		hi := r.Hi[e]
		for _, x := range data[e*b.Size:][:b.Size] {
			lo, hi = min(lo, x), max(hi, x)
		}
		r.Lo[e], r.Hi[e] = lo, hi
	}
	return r
}
