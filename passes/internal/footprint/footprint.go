// Package footprint predicts the memory that the passes will take, so that what cannot fit is refused before
// it is allocated. Its figures come from heap profiles, and allow for garbage.
package footprint

import (
	"fmt"

	"github.com/hecc/hecc/internal/room"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime/hint"
)

// mostMultiplications bounds the time of a compile for fhe mode.
const mostMultiplications = 20e9

// Bytes for each of these.
const (
	perWeight, perNumberOfSample = 12, 16
	// An element is traced and, for fhe mode, rewritten.
	perTraced, perRewritten = 16, 64
	// An element of the normal form has a range, a scale, slots and so on in every later pass. A function
	// becomes a series, a guard and two scalings.
	perPacked, perApproximated  = 220, 260
	perListedEntry, perDiagonal = 64, 640
	// A term of a product of matrices is an element only while it is packed.
	perTermOfProduct = 500
)

// Budget is the server's memory, by which the compiler's is bounded too.
type Budget int64

func (b Budget) room() float64 { return float64(room.Within(int64(b))) }

// TooLarge is a refusal that no other samples or precision would mend.
type TooLarge struct{ error }

func (t TooLarge) Unwrap() error { return t.error }

// CheckAssisted takes a program as it was read, and the number of samples that will be held.
func (b Budget) CheckAssisted(p *tensor.Program, samples int) error {
	return b.check(p, samples, func(v *tensor.Value) float64 { return perTraced * float64(v.Shape.Size()) })
}

// CheckSource takes a program before it is in normal form.
func (b Budget) CheckSource(p *tensor.Program, samples int) error {
	if total, own, heaviest := sum(p, calibrate.Multiplications); total > mostMultiplications {
		return refuse(heaviest, hint.Add(fmt.Errorf("the model is too large: one sample takes %.0f million multiplications, %.0f million of them here, and the limit is %.0f million",
			total/1e6, own/1e6, mostMultiplications/1e6), "use a smaller input or a narrower model, or pass --mode assisted"))
	}
	encrypted := map[*tensor.Value]bool{}
	for _, v := range p.Values {
		_, encrypted[v] = v.Op.(*tensor.Input)
		for _, arg := range v.Args {
			encrypted[v] = encrypted[v] || encrypted[arg]
		}
	}
	return b.check(p, samples, func(v *tensor.Value) float64 {
		elements := float64(v.Shape.Size())
		if reduce, ok := v.Op.(*tensor.Reduce); ok && reduce.Name != "add" {
			// Each round of the tree takes several values, of half the size.
			return 4 * perRewritten * float64(v.Args[0].Shape.Size())
		}
		if len(v.Args) == 2 && encrypted[v.Args[0]] && encrypted[v.Args[1]] {
			// Every product of two encrypted numbers becomes an element.
			elements = max(elements, calibrate.Multiplications(v))
		}
		return perRewritten * elements
	})
}

// CheckNormal takes a program in normal form. It returns how many diagonals the rest of the budget holds.
func (b Budget) CheckNormal(p *tensor.Program, samples int) (diagonals int, err error) {
	// Tied tables are one list of weights.
	holders := map[*float64]*tensor.Sparse{}
	bytes := func(v *tensor.Value) float64 {
		total := perPacked * float64(v.Shape.Size())
		switch v.Op.(type) {
		case *tensor.Func, *tensor.Cycle, *tensor.Step:
			return perApproximated * float64(v.Shape.Size())
		case *tensor.MatMul:
			return total + perTermOfProduct*calibrate.Multiplications(v)
		}
		if op, ok := v.Op.(*tensor.Affine); ok {
			for _, m := range op.Terms {
				if total += perListedEntry * float64(len(m.Column)); m.Stencil == nil || len(m.Stencil.Weights) == 0 {
					continue
				}
				if first := &m.Stencil.Weights[0]; holders[first] == nil || holders[first] == m {
					holders[first], total = m, total+perWeight*float64(len(m.Stencil.Weights))
				}
			}
		}
		return total
	}
	total, _, _ := sum(p, withData(samples, bytes))
	return int((b.room() - total) / perDiagonal), b.check(p, samples, bytes)
}

// TooManyDiagonals refuses a map that takes a program past the diagonals that CheckNormal left room for.
func (b Budget) TooManyDiagonals(origin ir.Origin, room int) error {
	return refuse(origin, hint.Add(fmt.Errorf("compiling needs more memory than --memory %dMiB allows: that leaves room for %d diagonals, and the linear maps pass it here", b>>20, room),
		"raise --memory, or lower --batch"))
}

func (b Budget) check(p *tensor.Program, samples int, bytes func(*tensor.Value) float64) error {
	total, own, heaviest := sum(p, withData(samples, bytes))
	if total <= b.room() {
		return nil
	}
	const mebibyte = 1 << 20
	return refuse(heaviest, hint.Add(
		fmt.Errorf("compiling needs at least %.0f MiB of memory, %.0f MiB of it for this node, and --memory %dMiB leaves it %.0f MiB", total/mebibyte, own/mebibyte, b>>20, b.room()/mebibyte),
		"raise --memory above %dMiB, which later passes may find too little, or use a smaller input or a narrower model", room.BudgetFor(int64(total))/mebibyte+1))
}

// withData adds the weights and the samples to the bytes of what is computed.
func withData(samples int, bytes func(*tensor.Value) float64) func(*tensor.Value) float64 {
	return func(v *tensor.Value) float64 {
		size := float64(v.Shape.Size())
		if _, ok := v.Op.(*tensor.Const); ok {
			return perWeight * size
		}
		if _, ok := v.Op.(*tensor.Input); ok {
			return bytes(v) + perNumberOfSample*size*float64(samples)
		}
		return bytes(v)
	}
}

// sum returns the total of a measure, and its greatest term with that one's origin.
func sum(p *tensor.Program, measure func(*tensor.Value) float64) (total, greatest float64, origin ir.Origin) {
	for _, v := range p.Values {
		own, from := measure(v), v.Origin
		if input, ok := v.Op.(*tensor.Input); ok && len(from) == 0 {
			from = ir.Origin{{Name: input.Name, Type: "Input"}}
		}
		if total += own; own > greatest && len(from) > 0 {
			greatest, origin = own, from
		}
	}
	return total, greatest, origin
}

func refuse(origin ir.Origin, err error) error { return TooLarge{origin.Blame(err)} }
