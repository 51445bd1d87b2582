package passes

import (
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/sparse"
)

// mostSpelled bounds the entries that are written out in each form of a program.
const mostSpelled = 1 << 27

// Spell writes out every entry of the matrices and every value of the diagonals beside their stencils, for code
// that reads those fields. It leaves a form as it is if that has over 2^27 of them. Nothing in hecc reads them.
//
// Deprecated: Only hecc itself needs this.
func (r *Result) Spell() {
	var matrices []*tensor.Sparse
	for _, v := range r.Tensor.Values {
		if op, ok := v.Op.(*tensor.Affine); ok {
			matrices = append(matrices, op.Terms...)
		}
	}
	if sparse.Entries(matrices...) <= mostSpelled {
		for _, m := range matrices {
			if m.Stencil != nil && m.Start == nil {
				listed := sparse.Sorted(m)
				m.Start, m.Column, m.Weight = listed.Start, listed.Column, listed.Weight
			}
		}
	}
	if r.HE == nil {
		return
	}
	var maps []*he.Linear
	values := 0
	for _, v := range r.HE.Values {
		if op, ok := v.Op.(*he.Linear); ok {
			maps, values = append(maps, op), values+len(op.Map.Diagonals)*op.Map.Width
		}
	}
	for i := 0; i < len(maps) && values <= mostSpelled; i++ {
		maps[i].Map.Spell()
	}
}
