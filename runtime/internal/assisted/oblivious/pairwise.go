package oblivious

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/internal/assisted/oblivious/scalar"
)

// The rules that turn figures for pairs of classes into figures for the classes.
const (
	ruleVote = iota
	ruleRank
	ruleCouple
)

func compilePairwise(o *operation) (step, error) {
	rule, last := o.Ints[0], len(o.Shape)-1
	if rule < ruleVote || rule > ruleCouple {
		return step{}, fmt.Errorf("no rule has the code %d", rule)
	}
	if last < 0 || o.Shape[last] < 2 {
		return step{}, fmt.Errorf("shape %v does not end in two classes or more", o.Shape)
	}
	classes := o.Shape[last]
	pairs := classes * (classes - 1) / 2
	if !slices.Equal(o.shapes[0], append(slices.Clone(o.Shape[:last]), pairs)) {
		return step{}, fmt.Errorf("shape %v does not hold the pairs of shape %v", o.shapes[0], o.Shape)
	}
	return step{scratch: classes * (classes + 2), run: func(f *frame) {
		t := tournament{classes, f.scratch[2*classes:]}
		for row := range len(f.dst) / classes {
			scores := f.dst[row*classes:][:classes]
			t.play(rule, f.args[0][row*pairs:], scores)
			if rule == ruleCouple {
				t.couple(scores, f.scratch[:classes], f.scratch[classes:][:classes])
				continue
			}
			for i, margin := range scores {
				scores[i] = sum(0, t.table[i*classes:][:classes])
				if rule == ruleRank {
					scores[i] += margin / (3*math.Abs(margin) + 3)
				}
			}
		}
	}}, nil
}

// tournament says how far each class wins against each other one, from 0 to 1.
type tournament struct {
	classes int
	table   []float64
}

func (t *tournament) beats(i, j int) float64 { return t.table[i*t.classes+j] }

// play fills the table from the pairs' figures, and adds up each class's margins.
func (t *tournament) play(rule int, figures, margins []float64) {
	const least = 1e-7
	clear(margins)
	for i := range t.classes {
		t.table[i*t.classes+i] = 0
		for j := i + 1; j < t.classes; j, figures = j+1, figures[1:] {
			figure, wins := figures[0], 0.0
			switch rule {
			case ruleVote:
				wins = scalar.Less(0, figure).Number()
			case ruleRank:
				wins = scalar.LessEqual(0, figure).Number()
			case ruleCouple:
				wins = scalar.Min(scalar.Max(figure, least), 1-least)
			}
			t.table[i*t.classes+j], t.table[j*t.classes+i] = wins, 1-wins
			margins[i], margins[j] = margins[i]+figure, margins[j]-figure
		}
	}
}

// couple is libsvm's coordinate descent for the classes' probabilities. It makes every sweep that
// libsvm could, and drops those after the one at which libsvm stops.
func (t *tournament) couple(result, p, slopes []float64) {
	const sweeps, precision = 100, 0.005
	fill(result, 1/float64(t.classes))
	var settled scalar.Mask
	for range sweeps {
		copy(p, result)
		mean, worst := t.slopes(slopes, p), 0.0
		for _, slope := range slopes {
			worst = scalar.Max(worst, math.Abs(slope-mean))
		}
		settled |= scalar.Less(worst, precision/float64(t.classes))
		for i := range p {
			if i > 0 {
				mean = t.slopes(slopes, p)
			}
			curvature := 0.0
			for j := range p {
				curvature += t.beats(j, i) * t.beats(j, i)
			}
			p[i] -= (slopes[i] - mean) / curvature
			normalize(p)
		}
		for i := range result {
			result[i] = settled.Select(result[i], p[i])
		}
	}
}

// slopes sets the objective's gradient at p, and returns its mean under p. At the optimum all are equal.
func (t *tournament) slopes(slopes, p []float64) (mean float64) {
	for i := range p {
		slope := 0.0
		for j := range p {
			slope += t.beats(j, i) * (t.beats(j, i)*p[i] - t.beats(i, j)*p[j])
		}
		slopes[i], mean = slope, mean+p[i]*slope
	}
	return mean
}
