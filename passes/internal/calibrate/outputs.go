package calibrate

import (
	"cmp"
	"math"
	"slices"
)

// Elements whose spreads are this many times apart, with none between, are reported apart.
const otherUnits = 16

// OutputError is the error of an output, or of those of its elements that have one size.
type OutputError struct {
	Name string
	// Elements is nil for a whole output.
	Elements []int
	// These are in the output's units. Typical is the RMS error, and Worst the largest of any element.
	Spread, Typical, Worst float64
	// Relative is what the tolerance bounds, for the whole output.
	Relative float64
	// An output of whole numbers has only the share of them that are Changed.
	IsWhole bool
	Changed float64
}

// Describe gives the error of each output in its own units. The answers hold only the outputs.
func (j *Judge) Describe(got, want [][][]float64, weights []float64) (described []OutputError) {
	for o, output := range j.outputs {
		spreads := j.spreads[j.results+o]
		squares, worst, changed, total := make([]float64, len(spreads)), make([]float64, len(spreads)), 0.0, 0.0
		for s := range got {
			weight := weightOf(weights, s)
			total += weight
			for e, x := range got[s][o] {
				gap := distance(x, want[s][o][e])
				squares[e], worst[e], changed = squares[e]+weight*gap*gap, max(worst[e], gap), changed+weight*min(math.Round(gap), 1)
			}
		}
		if output.Integer {
			described = append(described, OutputError{Name: output.Name, IsWhole: true, Changed: changed / total / float64(len(spreads))})
			continue
		}
		relative := 0.0
		for e, spread := range spreads {
			relative += squares[e] / total / (spread * spread) / float64(len(spreads))
		}
		parts := bySize(spreads)
		for _, elements := range parts {
			part := OutputError{Name: output.Name, Relative: math.Sqrt(relative)}
			for _, e := range elements {
				share := 1 / float64(len(elements))
				part.Spread, part.Typical, part.Worst = part.Spread+share*spreads[e]*spreads[e], part.Typical+share*squares[e]/total, max(part.Worst, worst[e])
			}
			if part.Spread, part.Typical = math.Sqrt(part.Spread), math.Sqrt(part.Typical); len(parts) > 1 {
				part.Elements = elements
			}
			described = append(described, part)
		}
	}
	return described
}

// Outputs drops the server's results from some answers.
func (j *Judge) Outputs(answers []Answer) [][][]float64 {
	outputs := make([][][]float64, len(answers))
	for s, answer := range answers {
		outputs[s] = answer[j.results:]
	}
	return outputs
}

// For returns a judge that describes the same outputs by how much they vary in some other answers.
func (j *Judge) For(outputs [][][]float64) *Judge {
	other := *j
	other.spreads = slices.Clone(j.spreads)
	for o, output := range j.outputs {
		other.spreads[j.results+o] = spreadsOf(outputs, o, j.pooled[output.Value], nil)
	}
	return &other
}

// bySize splits elements wherever their spreads leave a gap.
func bySize(spreads []float64) (parts [][]int) {
	order := make([]int, len(spreads))
	for e := range order {
		order[e] = e
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(spreads[a], spreads[b]) })
	for i, e := range order {
		if i == 0 || spreads[e] > otherUnits*spreads[order[i-1]] {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], e)
	}
	for _, part := range parts {
		slices.Sort(part)
	}
	slices.SortFunc(parts, func(a, b []int) int { return a[0] - b[0] })
	return parts
}
