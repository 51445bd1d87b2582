package he

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/stencil"
)

func (m *simulator) Linear(constant int, args ...*slots) *slots {
	op := m.constants[constant].(*runtime.LinearMap)
	noise := m.noise(&Linear{}, op.Level-1, 1)
	// Noise that comes before the sum of blocks is averaged over no more than the map's own repeats.
	own := float64(op.Width*max(op.Lanes, 1)) / float64(int(1)<<(m.parameters.LogN-1))
	if op.KeyLevel > 0 && noise != (Noise{}) {
		noise = NoiseOf(&Linear{Map: op}, m.parameters, op.Level-1, 1)
	}
	babyNoise := (noise.Inner + float64(mostStops(op))*noise.Stop) * max(own/m.share, 1)
	out := &slots{make([]float64, op.Count*op.Period), op.Period, op.Level - 1}
	if m.isCutShort {
		return out
	}
	// Only diagonals tell what partial sums the windows leave in idle slots.
	if len(op.Terms) > 0 && op.Window == 0 {
		m.byTerms(out.data, op, args, babyNoise)
	} else {
		m.byDiagonals(out.data, op, args, babyNoise)
	}
	var power []float64
	for _, arg := range args {
		for data := range slices.Chunk(arg.data, arg.period) {
			power = append(power, floats.Dot(data, data)/float64(len(data)))
		}
	}
	weighedPower, fold := make([]float64, op.Count), foldOf(op)
	for _, d := range op.Diagonals {
		weighedPower[d.Out] += power[d.In]
	}
	if op.Count == 1 && m.span > op.Period {
		out.data, out.period = slices.Repeat(out.data, m.span/op.Period), m.span
	}
	for c := range op.Count {
		result := out.data[c*out.period:][:out.period]
		if len(op.Bias) > 0 {
			for s := range result {
				result[s] += op.Bias[c].At(s & (op.Period - 1))
			}
		}
		// The diagonals' own rounding repeats with them, so no average reduces it.
		encoding := weighedPower[c] * float64(op.Width) * noise.Weight / m.share
		if op.Width > 1 {
			encoding *= float64(max(op.Lanes, 1))
		}
		m.disturb(result, noise.Result+float64(fold.Window/fold.Block)*encoding)
	}
	return out
}

// mostStops returns those of the longest detour that a baby step takes.
func mostStops(op *runtime.LinearMap) (stops int) {
	lanes := max(op.Lanes, 1)
	for _, detour := range op.Detours {
		if len(detour.Hops)-1 > stops && slices.ContainsFunc(op.Diagonals, func(d runtime.Diagonal) bool { return (d.Baby*lanes-detour.Step)%(op.Width*lanes) == 0 }) {
			stops = len(detour.Hops) - 1
		}
	}
	return stops
}

func foldOf(op *runtime.LinearMap) stencil.Fold {
	return stencil.NewFold(op.Width, op.Period, op.Block, op.Window)
}

// byTerms takes time for each entry, and none for the zeros on the diagonals. It spreads the noise of the
// baby steps over all of those.
func (m *simulator) byTerms(out []float64, op *runtime.LinearMap, args []*slots, babyNoise float64) {
	rotated := 0.0
	for _, d := range op.Diagonals {
		if d.Baby != 0 {
			rotated += 1 / float64(len(op.Diagonals))
		}
	}
	first := 0
	for _, arg := range args {
		noisy := slices.Clone(arg.data)
		m.disturb(noisy, rotated*babyNoise)
		for _, t := range op.Terms {
			if t.First == first {
				t.Matrix.MulAdd(out, noisy, 1, 0, 1)
			}
		}
		first += arg.count()
	}
}

func (m *simulator) byDiagonals(out []float64, op *runtime.LinearMap, args []*slots, babyNoise float64) {
	// Each ciphertext is laid out twice over, so that any rotation of it is a slice.
	var plain, rotated [][]float64
	for _, arg := range args {
		noisy := slices.Clone(arg.data)
		m.disturb(noisy, babyNoise)
		for at := 0; at < len(noisy); at += arg.period {
			plain = append(plain, slices.Repeat(arg.data[at:at+arg.period], 2*op.Width/arg.period+1))
			rotated = append(rotated, slices.Repeat(noisy[at:at+arg.period], 2*op.Width/arg.period+1))
		}
	}
	sums, values, fold := make([]float64, op.Count*op.Width), make([]float64, op.Width), foldOf(op)
	for _, d := range op.Diagonals {
		source := rotated[d.In]
		if d.Baby == 0 {
			source = plain[d.In]
		}
		clear(values)
		for s := 0; s < d.Values.Len() && len(op.Terms) == 0; s++ {
			values[s] = d.Values.At(s)
		}
		fold.AddDiagonal(values, op.Terms, d.Out, d.In, d.Giant+d.Baby)
		floats.Mul(values, source[(d.Giant+d.Baby)&(op.Width-1):][:op.Width])
		floats.Add(sums[d.Out*op.Width:][:op.Width], values)
	}
	for i := range out {
		c, s := i/op.Period, i%op.Period
		for from := s; from < s+fold.Window; from += fold.Block {
			out[i] += sums[c*op.Width+from&(op.Width-1)]
		}
	}
}
