// Package cost predicts the time and the noise of a program from its outline. Its constants are
// fixed, so that a compile gives the same program on every machine.
package cost

import (
	"cmp"
	"math"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Op is the outline of an operation: all that its cost depends on, and no weight.
type Op struct {
	Kind Kind
	// Args holds the places of earlier operations.
	Args          []int
	Count, Period int
	Depth         int
	// Level is that of the result, once levels are placed.
	Level    int
	IsResult bool
	// ResultLevel is the level at which a result is returned.
	ResultLevel int
	// These are as in package he.
	Gain, SquareGain, Range float64
	Fuse, Sharp             bool
	Sway                    *he.Sway
	Steps                   Steps
	// Streamed is the share of a map that each evaluation encodes.
	Streamed float64
	// Products counts a series' products of two ciphertexts, and Terms its non-zero coefficients.
	Products, Terms int
	// Turns is that of a sine.
	Turns float64
	// Twin, if set, is a series that can take this one's place after a sine of the argument, whose Gain is SineGain.
	Twin     *Op
	SineGain float64
}

// HalfCircle is the turns of a sine that takes -1 to 1 onto itself, and so loses nothing of an argument in that interval.
const HalfCircle = 0.25

// Steps is the outline of a linear map.
type Steps struct {
	Width, Diagonals int
	// Constant says that each diagonal is one number in all its slots.
	Constant bool
	// Rotated counts the ciphertexts that take baby steps, Babies and Giants the rotations of each
	// kind, and Keys the distinct ones among them.
	Rotated, Babies, Giants, Keys int
	// Inputs counts the ciphertexts that are read.
	Inputs int
	// Each result sums so many Blocks, up to Radix of them in a round.
	Blocks, Radix int
	// KeyLevel is as in the map. Its detours add so many Stops for baby steps, up to LongestWay in a row, and Hops for the others.
	KeyLevel, Stops, LongestWay, Hops int
}

// sums returns the rounds and the rotations that sum the blocks of one result.
func (s Steps) sums() (rounds, rotations int) {
	radix := max(s.Radix, 2)
	for left := s.Blocks; left > 1; left /= radix {
		rounds, rotations = rounds+1, rotations+min(left, radix)-1
	}
	return rounds, rotations
}

// Rotations counts the rotations of a linear map, with those that sum its blocks.
func (op Op) Rotations() int {
	if op.Kind != Linear {
		return 0
	}
	_, sums := op.Steps.sums()
	return op.Steps.Babies + op.Steps.Giants + op.Count*sums + op.Steps.Stops + op.Steps.Hops
}

// Bound is the magnitude that a bootstrap of the result allows for, which is twice what was seen. A
// bound under 1 would gain little precision.
func (op Op) Bound() float64 { return min(max(math.Round(32*op.Range)/16, 1), 1<<16) }

// Top returns the number of computing levels that a placed program needs.
func Top(ops []Op) int {
	highest, raised := 0, 0
	for _, op := range ops {
		if highest = max(highest, op.Level); op.Kind.Bootstraps() {
			raised = max(raised, op.Level)
		}
	}
	if raised == 0 {
		return highest
	}
	return max(raised, highest-OwnLevels)
}

// Outline describes a program.
func Outline(p *he.Program) []Op {
	ops := make([]Op, len(p.Values))
	place := map[*he.Value]int{}
	for i, v := range p.Values {
		place[v] = i
		op := Op{Kind: kindOf(v.Op), Count: v.Layout.Count, Period: v.Layout.Period, Depth: v.Op.Depth(), Level: v.Level, Gain: v.Gain, Range: v.Range, Fuse: v.Fuse, Sway: v.Sway}
		for _, arg := range v.Args {
			op.Args = append(op.Args, place[arg])
		}
		if outline := kinds[op.Kind].outline; outline != nil {
			outline(&op, v.Op)
		}
		ops[i] = op
	}
	for _, v := range p.Results {
		ops[place[v]].IsResult = true
	}
	for i, op := range ops {
		ops[i] = op.Interleave(p.Spec.Lanes())
	}
	MarkStreamed(ops)
	return ops
}

// CountSteps outlines a linear map. It reads no diagonal's values.
func CountSteps(m *runtime.LinearMap) Steps {
	diagonals := m.Diagonals
	ins, outs, lowest, highest := 0, 0, 0, 0
	for i := range diagonals {
		d := &diagonals[i]
		ins, outs, lowest, highest = max(ins, d.In+1), max(outs, d.Out+1), min(lowest, d.Baby, d.Giant), max(highest, d.Baby, d.Giant)
	}
	span := highest - lowest + 1
	babies, giants, rotated, keys := newSet(ins*span), newSet(outs*span), newSet(ins), newSet(span)
	for i := range diagonals {
		d := &diagonals[i]
		if d.Baby != 0 {
			babies.add(d.In*span + d.Baby - lowest)
			rotated.add(d.In)
			keys.add(d.Baby - lowest)
		}
		if d.Giant != 0 {
			giants.add(d.Out*span + d.Giant - lowest)
		}
	}
	// Evenly spaced giant steps share a key, and most are evenly spaced.
	steps := Steps{
		KeyLevel: m.KeyLevel, Width: m.Width, Diagonals: len(diagonals), Rotated: rotated.count, Inputs: ins,
		Blocks: cmp.Or(m.Window, m.Width) / cmp.Or(m.Block, m.Period), Radix: m.Radix,
		Babies: babies.count, Giants: giants.count, Keys: keys.count + min(giants.count, 2),
	}
	if len(m.Detours) > 0 {
		return MovesOf(m).Along(steps, m.Detours)
	}
	return steps
}

// set counts distinct numbers below a bound. Packing counts so many that a map would take most of its time.
type set struct {
	words []uint64
	count int
}

func newSet(bound int) *set { return &set{words: make([]uint64, bound/64+1)} }

func (s *set) add(i int) {
	s.count += int(^s.words[i>>6] >> (i & 63) & 1)
	s.words[i>>6] |= 1 << (i & 63)
}

// CountProducts outlines a series, which is evaluated by Paterson and Stockmeyer's method.
func CountProducts(coefficients []float64) (products, terms int) {
	for _, c := range coefficients {
		if c != 0 {
			terms++
		}
	}
	return max(int(math.Ceil(math.Sqrt(2*float64(terms))+math.Log2(float64(len(coefficients)))-2.5)), 0), terms
}

// SeriesEffort weighs a series of a given depth before levels are known, in products. A level
// makes all else dearer, or brings a bootstrap nearer, by about as much as several products.
func SeriesEffort(depth int) float64 {
	return productsPerLevel*float64(depth) + math.Sqrt(float64(int(1)<<depth))
}
