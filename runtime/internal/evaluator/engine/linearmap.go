package engine

import (
	"cmp"
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// Diagonal adds value s times slot s+Giant+Baby of ciphertext In to slot s of ciphertext Out.
type Diagonal struct {
	Out, In, Giant, Baby int
	// Values fills in one period, over zeros. It may be called concurrently, and more than once.
	Values func(dst []float64)
	// complexValues takes the place of Values in a complex map.
	complexValues func(dst []complex128)
}

// LinearMap is an affine map from ciphertexts at Level to Count others, one level lower.
type LinearMap struct {
	// Width is the period of the diagonals and Period that of the result. Where Width is the
	// greater, its blocks of Period slots are summed.
	Level, Width, Period, Count int
	// Block and Window, if set, stand for Period and Width in that sum. Radix is how many terms one
	// round of it adds, or 0 for 2.
	Block, Window, Radix int
	Diagonals            []Diagonal
	// Bias is empty, or fills in Period numbers for each result.
	Bias []func(dst []float64)
	// KeyLevel, if it is above Level, is that of the keys that it rotates with.
	KeyLevel int
	// Detours gives the steps, all in [1, Slots), that take the place of a rotation which has no key.
	Detours map[int][]int

	// fromSparse says that the argument is under the sparse secret, with its second polynomial modulo
	// the first prime alone. Every baby step then switches to the main secret as it rotates, by a key of
	// one digit.
	fromSparse bool
}

// hops returns the rotations that make up one by a step in [0, Slots).
func (m *LinearMap) hops(step int) []int {
	if hops, isDetour := m.Detours[step]; isDetour || step == 0 {
		return hops
	}
	return []int{step}
}

// basis returns that of the arguments, with the special primes of the map's keys.
func (m *LinearMap) basis(p *Params) *basis {
	return p.borrowing(p.chain[m.Level].primes, max(m.Level, m.KeyLevel))
}

// babyKey returns the key of a baby step in [0, Slots), and whether the step needs it.
func (m *LinearMap) babyKey(step, level int) (id KeyID, needed bool) {
	if m.fromSparse {
		return KeyID{Change: FromSparse, Step: step, Level: level}, true
	}
	return KeyID{Step: step, Level: level}, step != 0
}

// baby is one rotation of one argument.
type baby struct{ in, step int }

// group is diagonals of one result that share a giant step.
type group struct {
	out, giant int
	diagonals  []int
}

// groups returns a map's groups by result, and within it by falling giant step, as Horner's rule
// takes them. It cuts up those with more than limit diagonals.
func (m *LinearMap) groups(p *Params, limit int) []group {
	order := make([]int, len(m.Diagonals))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &m.Diagonals[i], &m.Diagonals[j]
		return cmp.Or(a.Out-b.Out, p.step(b.Giant)-p.step(a.Giant), a.In-b.In, p.step(a.Baby)-p.step(b.Baby), i-j)
	})
	var groups []group
	for first, end := 0, 1; first < len(order); end++ {
		a := &m.Diagonals[order[first]]
		if end < len(order) && end-first < limit {
			if b := &m.Diagonals[order[end]]; a.Out == b.Out && p.step(a.Giant) == p.step(b.Giant) {
				continue
			}
		}
		groups = append(groups, group{a.Out, p.step(a.Giant), order[first:end]})
		first = end
	}
	return groups
}

// giantStep returns how far the sum that ends with groups[i] moves before the next is added.
func giantStep(groups []group, i int) int {
	if i+1 < len(groups) && groups[i+1].out == groups[i].out {
		return groups[i].giant - groups[i+1].giant
	}
	return groups[i].giant
}

// hoists reports whether any baby step rotates. If none does, the map needs no special prime until
// its giant steps.
func (m *LinearMap) hoists(p *Params) bool {
	return m.fromSparse || slices.ContainsFunc(m.Diagonals, func(d Diagonal) bool { return p.step(d.Baby) != 0 })
}

// workingPrimes returns the primes that the diagonals are multiplied under.
func (m *LinearMap) workingPrimes(p *Params, b *basis) []int {
	if m.hoists(p) {
		return b.extended
	}
	return b.primes
}

// Keys returns exactly the keys that Linear uses.
func (m *LinearMap) Keys(p *Params) []KeyID { return m.keys(p, max(m.Level, m.KeyLevel)) }

func (m *LinearMap) keys(p *Params, level int) []KeyID {
	var ids []KeyID
	rotate := func(step int) {
		for _, hop := range m.hops(step) {
			ids = append(ids, KeyID{Step: hop, Level: level})
		}
	}
	for _, d := range m.Diagonals {
		if id, _ := m.babyKey(p.step(d.Baby), level); m.fromSparse {
			ids = append(ids, id)
		} else {
			rotate(id.Step)
		}
	}
	groups := m.groups(p, len(m.Diagonals))
	for i := range groups {
		rotate(giantStep(groups, i))
	}
	if len(groups) > 0 {
		for _, step := range slices.Concat(m.blockSums()...) {
			rotate(step)
		}
	}
	return distinct(ids)
}

// EncodedBytes returns the memory that the map takes when it is encoded ahead.
func (m *LinearMap) EncodedBytes(p *Params) int64 {
	words := int64(len(m.Bias)) * int64(m.Level*p.Slots())
	primes := m.workingPrimes(p, m.basis(p))
	for _, g := range m.groups(p, len(m.Diagonals)) {
		words += int64(p.groupWords(primes, len(g.diagonals), m.Width))
	}
	return 8 * words
}

// groupWords returns the size of some real diagonals.
func (p *Params) groupWords(primes []int, diagonals, width int) int {
	words := 0
	for _, i := range primes {
		words += kernel.MatrixWords(p.primes[i], diagonals, storedWidth(width))
	}
	return words
}
