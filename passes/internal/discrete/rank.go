package discrete

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hecc/hecc/ir/tensor"
)

const (
	// A round in which all meet all has up to so many matches.
	mostMatches = 1 << 12
	// doubtWeight makes a guard of winners that are more than about half a percent from 0 or 1.
	doubtWeight = 100
)

// ranking holds the one-hot rows of the first few places, and their scores.
type ranking struct{ hots, scores []*tensor.Value }

type rankingKey struct {
	scores *tensor.Value
	top    tensor.Top
	isUsed bool
}

// rank spells an ArgMax or a Top. If the client reads the places, it gets them one-hot, which takes less precision.
func (s *pass) rank(v, x *tensor.Value) *tensor.Value {
	top := tensor.Top{Count: 1, Places: true}
	var r *ranking
	switch op := v.Op.(type) {
	case *tensor.ArgMax:
		if top.Axis = op.Axis; s.inner[v] {
			if hot := s.nearestConstant(op, x); hot != nil {
				r = &ranking{hots: []*tensor.Value{hot}}
			}
		}
	case *tensor.Top:
		top = *op
	}
	length, stride := x.Shape[top.Axis], x.Shape[top.Axis+1:].Size()
	if r == nil {
		_, isTop := v.Op.(*tensor.Top)
		key := rankingKey{x, tensor.Top{Axis: top.Axis, Count: top.Count, Least: top.Least}, isTop || s.inner[v]}
		if s.rankings[key] == nil {
			rows := s.gather(tensor.Shape{x.Shape.Size() / length, length}, func(e int) int {
				row := e / length
				return (row/stride*length+e%length)*stride + row%stride
			}, x)
			s.rankings[key] = s.newRanking(s.line(rows, 1-2*truth(top.Least), 0), top.Count, key.isUsed)
		}
		r = s.rankings[key]
	}
	// arrange puts the places where the axis was, each with so many numbers.
	arrange := func(places []*tensor.Value, width int) *tensor.Value {
		rows := places[0].Shape[0]
		return s.gather(tensor.Shape{v.Shape.Size(), width}, func(e int) int {
			at := e / width
			return (at/stride%top.Count*rows+at/stride/top.Count*stride+at%stride)*width + e%width
		}, places...)
	}
	if !top.Places {
		return s.line(arrange(r.scores, 1), 1-2*truth(top.Least), 0)
	}
	hot := arrange(r.hots, length)
	if !s.inner[v] {
		return s.apply(&tensor.ArgMax{Axis: 1}, hot)
	}
	index := s.within(s.weigh(hot, 1, func(place, _ int) float64 { return float64(place) }), 0, float64(length-1))
	s.hots[index] = hot
	return index
}

// newRanking finds the winner of each row, and knocks it out, so many times. If the server goes on with the winners, it
// flags a sample whose scores are too close to tell one.
func (b *builder) newRanking(x *tensor.Value, count int, isUsed bool) *ranking {
	beats, floor := b.referee(x, count, isUsed)
	lo, hi := math.Inf(-1), math.Inf(1)
	if b.whole[x] {
		lo, hi = b.span(x)
	}
	r, earlier := &ranking{}, b.all(x.Shape, 0)
	for range count {
		hot := b.winner(x, beats)
		if isUsed && !b.whole[x] {
			doubt := b.product(hot, b.sum(b.not(hot), earlier))
			hot = b.guard(b.clean(hot), b.line(doubt, doubtWeight, 0))
		} else if isUsed {
			hot = b.clean(hot)
		}
		taken := b.product(hot, x)
		score, rest := b.weigh(taken, 1, func(int, int) float64 { return 1 }), b.sum(b.difference(x, taken), b.line(hot, floor, 0))
		if b.whole[x] {
			score, rest = b.within(score, lo, hi), b.within(rest, floor, hi)
		}
		x, earlier, r.hots, r.scores = rest, b.sum(earlier, hot), append(r.hots, hot), append(r.scores, score)
	}
	return r
}

// referee returns a function that is 1 where the difference of two of x's scores is over 0, and a score that is under all of them.
func (b *builder) referee(x *tensor.Value, count int, isUsed bool) (beats func(*tensor.Value) *tensor.Value, floor float64) {
	if b.whole[x] {
		lo, _ := b.span(x)
		return func(lead *tensor.Value) *tensor.Value { return b.nonNegative(b.line(lead, 1, -1)) }, lo - 1
	}
	seen := b.onSamples(x)
	all := slices.Concat(seen...)
	lo, hi := slices.Min(all), slices.Max(all)
	var gaps []float64
	for row := range slices.Chunk(slices.Clone(all), x.Shape[1]) {
		slices.Sort(row)
		for i := max(len(row)-count, 1); i < len(row); i++ {
			gaps = append(gaps, row[i]-row[i-1])
		}
	}
	c := newCloseness(gaps, len(seen), hi-lo)
	// A match may be between any two scores, whichever the samples paired.
	op := b.newStep(x, c)
	op.Reach = (2 + truth(count > 1)) * c.reach
	if !isUsed && b.blurred[x] {
		// As when the client ranks, the scores need only be within the tolerance.
		op.Unit = max(op.Unit, stat.PopStdDev(all, nil))
	}
	return func(lead *tensor.Value) *tensor.Value { return b.stepAt(lead, op, c.hasTies || !isUsed) }, lo - c.reach/2
}

// winner returns 1 at the first greatest element of each row. Neighbours meet in pairs until few are left. A match that is
// too close gives a blend of its two scores, which is as good as either.
func (b *builder) winner(x *tensor.Value, beats func(*tensor.Value) *tensor.Value) *tensor.Value {
	rows, length := x.Shape[0], x.Shape[1]
	if length == 1 {
		return b.all(x.Shape, 1)
	}
	if length == 2 || rows*length*(length-1) <= mostMatches {
		return b.winnerOfAll(x, beats)
	}
	// The last of an odd number meets itself, and the first of the two wins.
	pairs := tensor.Shape{rows, (length + 1) / 2}
	side := func(second int) *tensor.Value {
		return b.gather(pairs, func(e int) int { return e/pairs[1]*length + min(e%pairs[1]*2+second, length-1) }, x)
	}
	first := side(0)
	lead := b.difference(side(1), first)
	secondWins := beats(lead)
	if length%2 == 1 {
		secondWins = b.product(secondWins, b.filled(pairs[1:], func(pair int) float64 { return truth(pair < length/2) }))
	}
	best := b.sum(first, b.product(secondWins, lead))
	if b.whole[x] {
		lo, hi := b.span(x)
		best = b.within(b.sum(first, b.product(b.clean(secondWins), lead)), lo, hi)
	}
	pairWins := b.winner(best, beats)
	second := b.product(pairWins, secondWins)
	return b.within(b.gather(x.Shape, func(e int) int {
		return e%length%2*pairs.Size() + e/length*pairs[1] + e%length/2
	}, b.difference(pairWins, second), second), 0, 1)
}

// winnerOfAll lets each element meet every other at once. A leading axis lists its rivals.
func (b *builder) winnerOfAll(x *tensor.Value, beats func(*tensor.Value) *tensor.Value) *tensor.Value {
	length, size := x.Shape[1], x.Shape.Size()
	shape := slices.Concat(tensor.Shape{length - 1}, x.Shape)
	rival := func(e int) int { return e%size - e%length + (e%length+1+e/size)%length }
	// An earlier rival must be beaten, and a later one must not beat.
	isEarlier := func(e int) float64 { return truth(rival(e) < e%size) }
	sides := b.filled(shape, func(e int) float64 { return 2*isEarlier(e) - 1 })
	steps := beats(b.product(b.difference(x, b.gather(shape, rival, x)), sides))
	wins := b.sum(b.product(steps, sides), b.filled(shape, func(e int) float64 { return 1 - isEarlier(e) }))
	return b.within(b.reshape(b.apply(&tensor.Reduce{Name: "mul", Axes: []int{0}}, wins), x.Shape), 0, 1)
}
