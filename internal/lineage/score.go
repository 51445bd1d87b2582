package lineage

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// ComparedScore returns the one value that v reads, and the constants that it compares that with, in order. It
// returns none if v reads anything in another way.
func ComparedScore(v *tensor.Value) (score *tensor.Value, thresholds []float64) {
	seen := map[*tensor.Value]bool{}
	for next := []*tensor.Value{v}; len(next) > 0; next = next[1:] {
		at := next[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		side := slices.IndexFunc(at.Args, Is[*tensor.Const])
		switch function := Function(at); {
		case Is[*tensor.Input](at):
			return nil, nil
		case side < 0 || function != "less" && function != "lessequal":
			next = append(next, at.Args...)
		case score != nil && score != at.Args[1-side]:
			return nil, nil
		default:
			score, thresholds = at.Args[1-side], append(thresholds, at.Args[side].Op.(*tensor.Const).Data...)
		}
	}
	slices.Sort(thresholds)
	return score, slices.Compact(thresholds)
}

// OfScore is New with each element of one value for a root.
func OfScore(p *tensor.Program, score *tensor.Value) *Lineage {
	l := New(p)
	l.formulas[score] = nil
	for e := range score.Shape.Size() {
		l.roots[score] = append(l.roots[score], &Root{Value: score, First: e})
	}
	return l
}
