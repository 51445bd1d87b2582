package calibrate

import (
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// widenChoices makes room for every outcome of each step. Of thousands of candidates, the samples let only a few win.
func widenChoices(p *tensor.Program) {
	follows := map[*tensor.Value]bool{}
	for _, v := range p.Values {
		isStep := lineage.Is[*tensor.Step](v)
		if follows[v] = isStep || slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return follows[arg] }); !follows[v] {
			continue
		}
		r := v.Range
		least, most := slices.Min(r.Lo), slices.Max(r.Hi)
		for e := range r.Lo {
			switch {
			case isStep:
				r.Lo[e], r.Hi[e] = 0, 1
			case r.Lo[e] == r.Hi[e]:
				r.Lo[e], r.Hi[e] = least, most
			}
		}
		if lineage.Function(v) == "mul" {
			widenChosen(r, v.Args[0].Range, v.Args[1].Range)
			widenChosen(r, v.Args[1].Range, v.Args[0].Range)
		}
	}
}

// widenChosen makes a product's range hold all of one factor, where the other runs from 0 to 1.
func widenChosen(product, choice, chosen *tensor.Range) {
	for e := range product.Lo {
		if choice.Lo[e] == 0 && choice.Hi[e] == 1 {
			product.Lo[e], product.Hi[e] = min(product.Lo[e], chosen.Lo[e], 0), max(product.Hi[e], chosen.Hi[e], 0)
		}
	}
}
