package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
)

// The size of a plot, whose lowest part shows the error.
const (
	plotWidth, plotHeight, errorHeight = 300, 130, 40
	plotPoints                         = 600
)

// Curve plots a polynomial against its function, over the histogram of its argument.
type Curve struct {
	Caption, Nodes, Summary, Lo, Hi, Worst string
	// These hold the points of SVG lines.
	Function, Polynomial, Error, Histogram string
}

// AddCurves plots each approximation.
func (p *Page) AddCurves(result *approximate.Result) {
	for _, v := range result.Program.Values {
		s := result.Series[v]
		if s == nil || s.Exact {
			continue
		}
		var want, got, gaps, heights []float64
		for i := range plotPoints + 1 {
			u := 2*float64(i)/plotPoints - 1
			want, got = append(want, s.Target(u)), append(got, v.Op.(*tensor.Chebyshev).Eval(u))
			gaps = append(gaps, got[i]-want[i])
			// On a linear scale the tails, which matter most, would not show.
			heights = append(heights, math.Log1p(float64(s.Histogram[min(i*len(s.Histogram)/plotPoints, len(s.Histogram)-1)])))
		}
		lo, hi := min(slices.Min(want), slices.Min(got)), max(slices.Max(want), slices.Max(got))
		worst := max(-slices.Min(gaps), slices.Max(gaps))
		p.Curves = append(p.Curves, Curve{
			Caption: caption(s.Origin), Nodes: p.link(s.Origin), Lo: fmt.Sprintf("%.3g", s.Lo), Hi: fmt.Sprintf("%.3g", s.Hi),
			Summary:  fmt.Sprintf("%s: degree %d, error %.1e at the outputs", s.Function, s.Degree, s.Error),
			Worst:    fmt.Sprintf("±%.2g%% of the height", 100*worst/(hi-lo)),
			Function: line(want, lo, hi, 0, plotHeight), Polynomial: line(got, lo, hi, 0, plotHeight),
			Error:     line(gaps, -worst, worst, plotHeight+20, errorHeight),
			Histogram: fmt.Sprintf("0,%d %s%d,%[1]d", plotHeight, line(heights, 0, slices.Max(heights), 0, plotHeight), plotWidth),
		})
	}
}

// line spreads values across a plot, with lo at the bottom of a band and hi at its top.
func line(values []float64, lo, hi, top, height float64) string {
	var points strings.Builder
	for i, y := range values {
		fmt.Fprintf(&points, "%.1f,%.1f ", plotWidth*float64(i)/float64(len(values)-1), top+height*(hi-y)/max(hi-lo, 1e-300))
	}
	return points.String()
}
