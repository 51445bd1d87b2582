package he

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir/internal/series"
	"github.com/hecc/hecc/runtime"
)

// Simulation says how Simulate runs a program.
type Simulation struct {
	// Noise is the source of the modelled CKKS noise. If it is nil there is none.
	Noise *rand.Rand
	// Observe, if set, is shown the slots of each value. It must not change them.
	Observe func(v *Value, slots []float64)
	// Done, once it is closed, cuts the run short. Its results then mean nothing.
	Done <-chan struct{}
}

// Simulate runs a finished program on floats. Inputs and results are slots, as Spec.Pack makes
// them and Spec.Unpack takes them. They are those of one sample, with the noise that it has in a batch.
func (p *Program) Simulate(inputs [][]float64, how Simulation) [][]float64 {
	m := &simulator{random: how.Noise, parameters: p.Spec.Parameters, lanes: p.Spec.Lanes()}
	m.constants, _ = p.Constants()
	m.slots = float64(int(1) << (p.Spec.Parameters.LogN - 1))
	shares, spans := p.noiseShares(), p.spans()
	m.share = shares[0]
	given := make([]*slots, len(inputs))
	for i, input := range p.Spec.Encrypted() {
		given[i] = &slots{append([]float64(nil), inputs[i]...), input.Layout.Period, input.Level}
		m.disturb(given[i].data, m.noise(&Input{}, input.Level, 0).Result)
	}
	done := 0
	var results [][]float64
	for _, result := range interpret(p, m, given, func(v *Value, x *slots) {
		done++
		next := min(done, len(shares)-1)
		m.share, m.span = shares[next], spans[p.Values[next]]
		select {
		case <-how.Done:
			m.isCutShort, m.random = true, nil
		default:
		}
		if how.Observe != nil {
			how.Observe(v, x.data[:v.Layout.Count*v.Layout.Period])
		}
	}) {
		layout := p.Results[len(results)].Layout
		results = append(results, result.data[:layout.Count*layout.Period])
	}
	return results
}

// noiseShares returns, for each value, the share of its noise's variance that reaches the client.
// Noise differs between the repeats of a period, and decryption averages over those repeats that
// every later operation treats alike.
func (p *Program) noiseShares() []float64 {
	shares := make([]float64, len(p.Values))
	// The fuse sums all its slots, and has no bearing on the other results.
	widths := map[bool]int{}
	for i, v := range slices.Backward(p.Values) {
		width := max(widths[v.Fuse], v.Layout.Period)
		shares[i] = float64(width*p.Spec.Lanes()) / float64(int(1)<<(p.Spec.Parameters.LogN-1))
		if op, ok := v.Op.(*Linear); ok {
			width = max(width, op.Map.Width)
		}
		if op, ok := v.Op.(*Polynomial); ok && op.Sharp {
			width = 1 << (p.Spec.Parameters.LogN - 1) / p.Spec.Lanes()
		}
		widths[v.Fuse] = width
	}
	return shares
}

// spans returns the longest period that each value is multiplied into. Its repeats within that meet different elements, so
// each needs noise of its own.
func (p *Program) spans() map[*Value]int {
	spans := map[*Value]int{}
	for _, v := range slices.Backward(p.Values) {
		if _, isLinear := v.Op.(*Linear); isLinear || v.Fuse {
			continue
		}
		for _, arg := range v.Args {
			spans[arg] = max(spans[arg], spans[v], v.Layout.Period)
		}
	}
	return spans
}

// slots holds a whole number of periods of each ciphertext of a tensor.
type slots struct {
	data          []float64
	period, level int
}

func (x *slots) count() int { return len(x.data) / x.period }

type simulator struct {
	constants  []runtime.Constant
	parameters runtime.ParametersLiteral
	random     *rand.Rand
	// share is the noise share of the operation under way.
	share, slots float64
	// span is its least period, and lanes the samples of a batch.
	span, lanes int
	isCutShort  bool
}

func (m *simulator) noise(op Op, level, depth int) Noise {
	if m.random == nil {
		return Noise{}
	}
	return NoiseOf(op, m.parameters, level, depth)
}

func (m *simulator) disturb(data []float64, variance float64) {
	if m.random == nil {
		return
	}
	deviation := math.Sqrt(variance * m.share)
	for i := range data {
		data[i] += deviation * m.random.NormFloat64()
	}
}

// Polynomial builds every term from u and a noisy T_2(u), as the evaluator does: that square's
// noise is the part that the series amplifies.
func (m *simulator) Polynomial(constant int, x *slots) *slots {
	op := m.constants[constant].(*runtime.Polynomial)
	out := &slots{make([]float64, len(x.data)), x.period, x.level - op.Depth()}
	if m.isCutShort {
		return out
	}
	square := make([]float64, len(x.data))
	for s, u := range x.data {
		square[s] = 2*u*u - 1
	}
	noise := m.noise(&Polynomial{}, out.level, op.Depth())
	m.disturb(square, noise.Inner)
	even, odd := overSquare(op.Coefficients)
	series.New(even, len(square)).Eval(out.data, square)
	series.New(odd, len(square)).Eval(square, square)
	for s, u := range x.data {
		out.data[s] += u * square[s]
	}
	m.disturb(out.data, noise.Result)
	return out
}

// overSquare writes a series in u as even(w) + u·odd(w), where w is T_2(u). It rests on T_2k(u) = T_k(w),
// and T_2k+1(u) = 2u·T_k(w) - T_2k-1(u).
func overSquare(coefficients []float64) (even, odd []float64) {
	even, odd = make([]float64, (len(coefficients)+1)/2), make([]float64, len(coefficients)/2)
	for k := range even {
		even[k] = coefficients[2*k]
	}
	carried := 0.0
	for k := len(odd) - 1; k >= 0; k-- {
		carried = coefficients[2*k+1] - carried
		odd[k] = float64(min(k+1, 2)) * carried
	}
	for len(odd) > 1 && odd[len(odd)-1] == 0 {
		odd = odd[:len(odd)-1]
	}
	return even, odd
}

func combine(a, b *slots, level int, f func(x, y float64) float64) *slots {
	period := max(a.period, b.period)
	out := &slots{make([]float64, max(a.count(), b.count())*period), period, level}
	for c := range out.count() {
		x, y := a.data[c%a.count()*a.period:], b.data[c%b.count()*b.period:]
		for s := range period {
			out.data[c*period+s] = f(x[s&(a.period-1)], y[s&(b.period-1)])
		}
	}
	return out
}

func (m *simulator) Mul(a, b *slots) *slots {
	out := combine(a, b, a.level-1, func(x, y float64) float64 { return x * y })
	m.disturb(out.data, m.noise(&Mul{}, out.level, 1).Result)
	return out
}

func (m *simulator) Add(a, b *slots) *slots {
	return combine(a, b, a.level, func(x, y float64) float64 { return x + y })
}

func (m *simulator) Drop(x *slots, level int) *slots {
	out := &slots{append([]float64(nil), x.data...), x.period, level}
	m.disturb(out.data, m.noise(&Drop{}, level, 0).Result)
	return out
}

// Bootstrap takes a sine of each slot, which is all but straight within the bound and folds back far beyond. It keeps only the
// mean of a slot's repeats.
func (m *simulator) Bootstrap(x *slots, period, level int, bound float64) *slots {
	out, own := &slots{level: level, period: x.period}, period/m.lanes
	shared, each := BootstrapVariances(m.parameters, period)
	turn := bound * m.parameters.Bootstrap.Ratio
	for repeats := range slices.Chunk(x.data, x.period) {
		data, squares := make([]float64, own), 0.0
		for s, slot := range repeats {
			data[s%own] += slot * float64(own) / float64(x.period)
		}
		for s, slot := range data {
			if squares += slot * slot; math.Abs(slot) > bound {
				data[s] = turn / (2 * math.Pi) * math.Sin(2*math.Pi*slot/turn)
			}
		}
		// The transforms' errors grow with the slots, once those are greater than the bound.
		size := max(squares/float64(own), bound*bound)
		m.disturb(data, size*shared/m.share)
		data = slices.Repeat(data, x.period/own)
		m.disturb(data, size*each*m.slots/float64(period))
		out.data = append(out.data, data...)
	}
	return out
}

// Sine errs in its angle, by more as the slots grow, and again in its result.
func (m *simulator) Sine(x *slots, period, level int, turns float64) *slots {
	out := &slots{append([]float64(nil), x.data...), x.period, level}
	for data := range slices.Chunk(out.data, x.period) {
		squares := 0.0
		for _, slot := range data {
			squares += slot * slot
		}
		inAngle, inResult := SineDeviation(m.parameters, period, turns*math.Sqrt(squares/float64(len(data))))
		for s := range data {
			data[s] *= 2 * math.Pi * turns
		}
		m.disturb(data, inAngle*inAngle*m.slots/float64(period))
		for s := range data {
			data[s] = math.Sin(data[s])
		}
		m.disturb(data, inResult*inResult*m.slots/float64(period))
	}
	return out
}

func (*simulator) Layer(string) {}

func (*simulator) Progress(string, float64) {}

func (m *simulator) Release(...*slots) {}
