package calibrate

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/tail"
)

// Elements whose spreads are this many times apart, with none between, are reported apart.
const otherUnits = 16

// Rehearsed holds a finished program's answers, the right ones, and the number of samples that each stands for.
type Rehearsed struct {
	Got, Want []Answer
	Weights   []float64
}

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
	// Scores is the worst error of the scores from which the client makes the output, if that is known.
	Scores float64
}

// Describe gives the error of each output in its own units. The answers hold only the outputs.
func (j *Judge) Describe(got, want [][][]float64, weights []float64) (described []OutputError) {
	for o, output := range j.outputs {
		spreads, own := j.spreads[j.results+o], j.own[j.results+o]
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
		parts := bySize(own)
		for _, elements := range parts {
			part := OutputError{Name: output.Name, Relative: math.Sqrt(relative)}
			for _, e := range elements {
				share := 1 / float64(len(elements))
				part.Spread, part.Typical, part.Worst = part.Spread+share*own[e]*own[e], part.Typical+share*squares[e]/total, max(part.Worst, worst[e])
			}
			if part.Spread, part.Typical = math.Sqrt(part.Spread), math.Sqrt(part.Typical); len(parts) > 1 {
				part.Elements = elements
			}
			described = append(described, part)
		}
	}
	return described
}

// Doubt describes answers to made-up samples. Real inputs may lie where those seldom do: at the worst of every
// polynomial, which causes the relative error atWorst, and where the client's last steps are steepest.
func (j *Judge) Doubt(rehearsed Rehearsed, atWorst float64) []OutputError {
	got, want := rehearsed.Got, rehearsed.Want
	described := j.Describe(j.Outputs(got), j.Outputs(want), rehearsed.Weights)
	for d := range described {
		part := &described[d]
		output := j.outputs[slices.IndexFunc(j.outputs, func(o tensor.Output) bool { return o.Name == part.Name })]
		result, steps := tail.Split(output.Value)
		if len(steps) == 0 {
			part.Worst = max(part.Worst, atWorst*part.Spread)
			continue
		}
		r := slices.Index(j.watched, result)
		part.Scores = atWorst * slices.Max(j.spreads[r])
		for s := range got {
			for e, x := range got[s][r] {
				part.Scores = max(part.Scores, distance(x, want[s][r][e]))
			}
		}
		if part.Worst = max(part.Worst, part.Scores/2); slices.ContainsFunc(steps, givesProbabilities) {
			part.Worst = min(part.Worst, 1)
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
	other.spreads, other.own = slices.Clone(j.spreads), slices.Clone(j.own)
	for o, output := range j.outputs {
		other.spreads[j.results+o], other.own[j.results+o] = spreadsOf(outputs, o, j.pooled[output.Value], nil)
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
