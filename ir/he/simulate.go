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
	m := &simulator{random: how.Noise, parameters: p.Spec.Parameters}
	m.constants, _ = p.Constants()
	m.slots = float64(int(1) << (p.Spec.Parameters.LogN - 1))
	shares := p.noiseShares()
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
		m.share = shares[min(done, len(shares)-1)]
		select {
		case <-how.Done:
			m.isCutShort, m.random = true, nil
		default:
		}
		if how.Observe != nil {
			how.Observe(v, x.data)
		}
	}) {
		results = append(results, result.data)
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

// slots holds one period of each ciphertext of a tensor.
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
	isCutShort   bool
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
	out := &slots{make([]float64, a.count()*period), period, level}
	for i := range out.data {
		c, s := i/period, i%period
		out.data[i] = f(a.data[c*a.period+s%a.period], b.data[c*b.period+s%b.period])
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

// Bootstrap takes a sine of each slot, which is all but straight within the bound and folds back far beyond.
func (m *simulator) Bootstrap(x *slots, period, level int, bound float64) *slots {
	out := &slots{append([]float64(nil), x.data...), x.period, level}
	deviation, turn := bound*BootstrapDeviation(m.parameters, period), bound*m.parameters.Bootstrap.Ratio
	for data := range slices.Chunk(out.data, x.period) {
		squares := 0.0
		for s, slot := range data {
			if squares += slot * slot; math.Abs(slot) > bound {
				data[s] = turn / (2 * math.Pi) * math.Sin(2*math.Pi*slot/turn)
			}
		}
		// The transforms' errors grow with the slots, once those are greater than the bound.
		m.disturb(data, deviation*deviation*max(squares/float64(len(data))/(bound*bound), 1)*m.slots/float64(period))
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

func (m *simulator) Release(...*slots) {}
