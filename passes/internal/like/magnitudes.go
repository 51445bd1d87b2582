package like

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/assisted"
)

const (
	// mostColumns is the size of the largest input whose elements have a magnitude each.
	mostColumns = 256
	// mostDoublings is how far a magnitude may move. A change of units, such as from years to months, moves it further.
	mostDoublings = 2
)

// Magnitudes gives, by input, the power of two that is nearest to the mean size of each element's numbers, zeros and gaps
// aside. That is 0 for an element that has none. Larger inputs have one for all elements.
type Magnitudes map[string][]float64

// Measure returns those of some samples. Texts have none.
func Measure(inputs []assisted.Tensor, samples [][][]float64) Magnitudes {
	m := Magnitudes{}
	for i, in := range inputs {
		if in.Admits.IsText() || len(samples) == 0 {
			continue
		}
		groups := in.Size()
		if groups > mostColumns {
			groups = 1
		}
		// A mean of logarithms lets no outlier decide.
		sums, counts := make([]float64, groups), make([]float64, groups)
		for _, sample := range samples {
			for e, x := range sample[i] {
				if x != 0 && !math.IsNaN(x-x) {
					_, exponent := math.Frexp(x)
					sums[e%groups] += float64(exponent) - 0.5
					counts[e%groups]++
				}
			}
		}
		for g, count := range counts {
			if count > 0 {
				sums[g] = math.Exp2(min(math.Round(sums[g]/count), math.Log2(math.MaxFloat32)))
			}
		}
		m[in.Name] = sums
	}
	return m
}

// Doubts lists the signs that the clients mean other things by their numbers than the new samples do. Nothing can prove that.
func Doubts(old, now []assisted.Tensor, was, is Magnitudes) (doubts []error) {
	const mostListed = 5
	for i, in := range old {
		if len(in.Columns) > 1 && len(now[i].Columns) == 0 {
			doubts = append(doubts, fmt.Errorf("the existing clients send the columns of %q in the order %.60q, and this compile has no calibration file "+
				"with a header to show that the model still reads them so", in.Name, in.Columns[:min(len(in.Columns), mostListed)]))
		}
		before, after := was[in.Name], is[in.Name]
		for e := 0; e < len(before) && len(before) == len(after) && len(doubts) < mostListed; e++ {
			if both := []float64{before[e], after[e]}; slices.Min(both) > 0 && math.Log2(slices.Max(both)/slices.Min(both)) > mostDoublings {
				doubts = append(doubts, fmt.Errorf("%s is about %.4g in these samples, and was about %.4g: if its unit or its place has changed, "+
					"the existing clients will get wrong answers", nameOf(in, e, len(before)), after[e], before[e]))
			}
		}
	}
	return doubts
}

// nameOf names one of the groups of an input's elements.
func nameOf(in assisted.Tensor, group, groups int) string {
	switch {
	case len(in.Columns) == groups:
		return fmt.Sprintf("column %.60q", in.Columns[group])
	case groups == 1:
		return fmt.Sprintf("input %q", in.Name)
	}
	return fmt.Sprintf("element %d of input %q", group, in.Name)
}
