package screen

import (
	"context"
	"math"
	"slices"

	"github.com/hecc/hecc/passes/internal/calibrate"
)

// column holds one element of every sample, and its distance from their median.
type column struct {
	input, element    int
	values, distances []float64
	// usual is the median distance.
	usual float64
}

func newColumn(samples []calibrate.Sample, input, element int) *column {
	c := &column{input: input, element: element, values: make([]float64, len(samples)), distances: make([]float64, len(samples))}
	for s, sample := range samples {
		c.values[s] = sample[input][element]
	}
	middle := median(c.values)
	for s, x := range c.values {
		c.distances[s] = math.Abs(x - middle)
	}
	c.usual = median(c.distances)
	// A gap is as ordinary as can be.
	for s, distance := range c.distances {
		if math.IsNaN(distance) {
			c.distances[s] = c.usual
		}
	}
	return c
}

// excuse takes the distance from categories, and from what is usual for a column that is mostly constant.
func (c *column) excuse(tested map[float64]bool, sparseUnit float64) {
	for s, x := range c.values {
		if d := c.distances[s]; tested[x] || c.usual == 0 && (d <= nearUnits*sparseUnit || d <= nearUnits && x == math.Trunc(x)) {
			c.distances[s] = 0
		}
	}
}

// sparseUnit returns the usual size of the values in an input's mostly constant columns, if it has several.
func sparseUnit(ctx context.Context, samples []calibrate.Sample, input int) (float64, error) {
	var sizes []float64
	for e := range samples[0][input] {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if c := newColumn(samples, input, e); c.usual == 0 && slices.Max(c.distances) > 0 {
			sizes = append(sizes, median(slices.DeleteFunc(c.distances, func(d float64) bool { return d == 0 })))
		}
	}
	if len(sizes) < leastLikes {
		return 0, nil
	}
	return median(sizes), nil
}

// median passes over NaN, and is 0 if that is all there is.
func median(numbers []float64) float64 {
	sorted := slices.DeleteFunc(slices.Sorted(slices.Values(numbers)), math.IsNaN)
	return append(sorted, 0)[len(sorted)/2]
}

func (c *column) outlier(s int) Outlier {
	return Outlier{Input: c.input, Element: c.element, Value: c.values[s]}
}
