package steps

import (
	"math"
	"slices"
)

func (s Step) pairs() int { return s.Size * (s.Size - 1) / 2 }

// fromPairs turns each row of figures for pairs of classes into a row of figures for the classes.
func (s Step) fromPairs(x []float64) []float64 {
	var result []float64
	for row := range slices.Chunk(x, s.pairs()) {
		// beats[i][j] says how far class i wins against class j, from 0 to 1.
		beats, margins := make([][]float64, s.Size), make([]float64, s.Size)
		for i := range beats {
			beats[i] = make([]float64, s.Size)
		}
		for i := range beats {
			for j := i + 1; j < s.Size; j, row = j+1, row[1:] {
				if s.Kind == Couple {
					const least = 1e-7
					beats[i][j] = min(max(row[0], least), 1-least)
				} else if row[0] > 0 || row[0] == 0 && s.Kind == Rank {
					beats[i][j] = 1
				}
				beats[j][i] = 1 - beats[i][j]
				margins[i], margins[j] = margins[i]+row[0], margins[j]-row[0]
			}
		}
		if s.Kind == Couple {
			result = append(result, couple(beats)...)
			continue
		}
		for i, wins := range beats {
			score := total(wins)
			if s.Kind == Rank {
				score += margins[i] / (3*math.Abs(margins[i]) + 3)
			}
			result = append(result, score)
		}
	}
	return result
}

// couple finds the probabilities p that best satisfy p[i]·beats[j][i] = p[j]·beats[i][j], by the
// coordinate descent of Wu, Lin and Weng. It stops as early as libsvm does, to give its answers.
func couple(beats [][]float64) []float64 {
	const maxSweeps, precision = 100, 0.005
	classes := float64(len(beats))
	p := slices.Repeat([]float64{1 / classes}, len(beats))
	slope := func(i int) (sum float64) {
		for j := range p {
			sum += beats[j][i] * (beats[j][i]*p[i] - beats[i][j]*p[j])
		}
		return sum
	}
	// excess is zero for every class at the optimum.
	excess := func(i int) float64 {
		mean := 0.0
		for j := range p {
			mean += p[j] * slope(j)
		}
		return slope(i) - mean
	}
	for range maxSweeps {
		worst := 0.0
		for i := range p {
			worst = max(worst, math.Abs(excess(i)))
		}
		if worst < precision/classes {
			break
		}
		for i := range p {
			curvature := 0.0
			for j := range p {
				curvature += beats[j][i] * beats[j][i]
			}
			p[i] -= excess(i) / curvature
			normalize(p)
		}
	}
	return p
}

func total(xs []float64) (sum float64) {
	for _, x := range xs {
		sum += x
	}
	return sum
}
