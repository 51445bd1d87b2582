package calibrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// One sample in so many, at each end, has no say in which samples are ordinary.
	tailShare = 20
	// Fewer samples than this say little of any one element.
	leastForOwn = 8
	// Values are ordinary up to so many widths of the bulk beyond it.
	widths = 2
	// A score before a Softmax or a sigmoid matters on this scale, however widely made-up samples spread it.
	mostForScores = 4
	// A probability that is all but constant would otherwise demand a precision that no one can use.
	leastForProbabilities = 1e-3
	// However widely whole numbers vary, their error must stay far under a half.
	mostForWholeNumbers = 2
)

// demand says how much is asked beyond what any program must meet.
type demand struct {
	// smoothShare is the share of its likes' spread to which an element behind a smooth function is held, if it hardly varies.
	smoothShare float64
	// scores holds those before a Softmax or a sigmoid to their natural unit.
	scores bool
}

// demands lists them from the strictest, for samples that are real or made up.
func demands(madeUp bool) []demand {
	return []demand{{1e-5, madeUp}, {1e-3, madeUp}, {floorShare, madeUp}, {floorShare, false}}
}

// measureSpreads finds how much each watched element varies between ordinary samples. Floors may be nil.
func (j *Judge) measureSpreads(want []Answer, floors floors, capsScores bool) {
	j.spreads, j.own = make([][]float64, len(j.watched)), make([][]float64, len(j.watched))
	for i, v := range j.watched {
		j.spreads[i], j.own[i] = spreadsOf(want, i, j.pooled[v], floors[v])
		for e, spread := range j.spreads[i] {
			switch {
			case j.pooled[v]:
				j.spreads[i][e] = max(spread, leastForProbabilities)
			case j.rounded[v]:
				j.spreads[i][e] = min(spread, mostForWholeNumbers)
			case j.scores[v] && capsScores:
				j.spreads[i][e] = min(spread, mostForScores)
			}
		}
	}
}

// heed narrows the spreads of made-up samples, if a few real ones vary less.
func (j *Judge) heed(few []Answer) {
	const leastToHeed, narrowest = 3, 1.0 / 64
	if len(few) < leastToHeed {
		return
	}
	for i, spreads := range j.spreads {
		ratios := make([]float64, len(spreads))
		for e := range ratios {
			ratios[e] = deviation(columnOf(few, i, e)) / spreads[e]
		}
		factor := min(max(rms(ratios), narrowest), 1)
		floats.Scale(factor, spreads)
		floats.Scale(factor, j.own[i])
	}
}

// spreadsOf returns the positive spread to which each element of value i is held, and how much it varies by itself.
func spreadsOf(want []Answer, i int, pooled bool, floors []float64) (spreads, own []float64) {
	size := len(want[0][i])
	spreads, plain, sizes := make([]float64, size), make([]float64, size), make([]float64, size)
	for e := range size {
		column := columnOf(want, i, e)
		spreads[e], plain[e], sizes[e] = deviation(ordinary(column)), deviation(column), rms(column)
	}
	// Bounded values have no outliers, and their rare large ones are the ones that matter.
	if pooled {
		spreads = slices.Repeat([]float64{rms(plain)}, size)
	}
	own = slices.Clone(spreads)
	common, mostFloor := rms(spreads), floorShare*rms(plain)
	for e := range spreads {
		if floors != nil {
			spreads[e] = max(spreads[e], min(floors[e], mostFloor))
		}
		if len(want) < leastForOwn {
			spreads[e] = max(spreads[e], min(common, sizes[e])/2)
			own[e] = spreads[e]
		}
	}
	// An element that never varied is taken to be like the others. If none did, their size is all there is.
	varied := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(spreads), func(spread float64) bool { return spread <= Smallest })))
	for e, spread := range spreads {
		if spread <= Smallest && len(varied) > 0 {
			spreads[e] = varied[(len(varied)-1)/2]
		} else if spread <= Smallest {
			if spreads[e] = rms(sizes); spreads[e] <= Smallest {
				spreads[e] = 1
			}
		}
	}
	return spreads, own
}

// columnOf returns the finite values of one element, in order.
func columnOf(answers []Answer, i, e int) []float64 {
	column := make([]float64, 0, len(answers))
	for _, answer := range answers {
		if x := answer[i][e]; math.Abs(x) <= largest {
			column = append(column, x)
		}
	}
	slices.Sort(column)
	return column
}

// ordinary drops the values that lie far from the bulk, unless it is all one number.
func ordinary(column []float64) []float64 {
	if len(column) < leastForOwn {
		return column
	}
	tail := max(len(column)/tailShare, 1)
	lo, hi := column[tail], column[len(column)-1-tail]
	if deviation([]float64{lo, hi}) == 0 {
		return column
	}
	return slices.DeleteFunc(slices.Clone(column), func(x float64) bool { return x < lo-widths*(hi-lo) || x > hi+widths*(hi-lo) })
}

// deviation is zero for numbers that differ only by rounding.
func deviation(numbers []float64) float64 {
	if len(numbers) < 2 {
		return 0
	}
	if mean, deviation := stat.PopMeanStdDev(numbers, nil); deviation > max(1e-9*math.Abs(mean), Smallest) {
		return deviation
	}
	return 0
}

func rms(numbers []float64) float64 {
	return floats.Norm(numbers, 2) / math.Sqrt(float64(max(len(numbers), 1)))
}
