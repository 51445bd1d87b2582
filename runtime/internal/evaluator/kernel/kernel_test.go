package kernel

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"
)

// sizes has both sides of every boundary between classes of primes.
var sizes = []int{20, 30, 31, 32, 33, 46, 47, 50, 51, 53, 57, 58, 61}

// newRing returns Lattigo's ring for the greatest prime under 2^size, after skipping some.
func newRing(t testing.TB, n, size, skip int) *ring.SubRing {
	t.Helper()
	q := uint64(1)<<size + 1
	for range skip + 1 {
		for q -= uint64(2 * n); !ring.IsPrime(q); {
			q -= uint64(2 * n)
		}
	}
	r, err := ring.NewRing(n, []uint64{q})
	if err != nil {
		t.Fatal(err)
	}
	return r.SubRings[0]
}

func eachSet(t *testing.T, test func(t *testing.T, set *Set)) {
	for _, set := range Sets() {
		t.Run(set.Name(), func(t *testing.T) { test(t, set) })
	}
}

func eachModulus(t *testing.T, n int, test func(t *testing.T, m *Modulus, r *ring.SubRing)) {
	all := sizes
	if n <= 64 {
		all = slices.Concat([]int{15, 16}, sizes) // larger rings have no such primes
	}
	for _, size := range all {
		r := newRing(t, n, size, 0)
		for _, set := range Sets() {
			t.Run(fmt.Sprintf("%s/%dbits/%d", set.Name(), size, n), func(t *testing.T) { test(t, NewModulus(set, r), r) })
		}
	}
}

// pattern makes numbers under a bound.
type pattern func(bound uint64) uint64

func patterns() map[string]pattern {
	random := rand.New(rand.NewPCG(3, 4))
	return map[string]pattern{
		"random":   random.Uint64N,
		"greatest": func(bound uint64) uint64 { return bound - 1 },
		"zero":     func(uint64) uint64 { return 0 },
		"ends":     func(bound uint64) uint64 { return []uint64{0, 1, bound / 2, bound/2 + 1, bound - 1}[random.IntN(5)] },
	}
}

func (p pattern) vector(n int, bound uint64) []uint64 {
	x := make([]uint64, n)
	for i := range x {
		x[i] = p(bound)
	}
	return x
}

func (p pattern) vectors(count, n int, bound uint64) [][]uint64 {
	x := make([][]uint64, count)
	for i := range x {
		x[i] = p.vector(n, bound)
	}
	return x
}

func expect(t *testing.T, name string, got, want []uint64) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s: element %d is %d, want %d", name, i, got[i], want[i])
		}
	}
}

// lattigoNTT is Lattigo's transform in our order.
func lattigoNTT(r *ring.SubRing, x []uint64) []uint64 {
	y := make([]uint64, len(x))
	r.Reduce(x, y)
	r.NTT(y, y)
	slices.Reverse(y[len(y)/2:])
	return y
}

func checkTransforms(t *testing.T, m *Modulus, r *ring.SubRing) {
	for name, p := range patterns() {
		got := make([]uint64, r.N)
		for _, bound := range []uint64{m.inputLimit(r.N), 4 * m.Q, min(m.inputLimit(r.N), uint64(max(m.shortLimit, 1)))} {
			lazy := p.vector(r.N, bound)
			m.lazyNTT(got, lazy, Whole, bound)
			expect(t, name+" unreduced", got, lattigoNTT(r, lazy))
		}

		x := p.vector(r.N, m.Q)
		want, scale := lattigoNTT(r, x), max(p(m.Q), 1)
		copy(got, x)
		m.NTT(got, got, Whole)
		expect(t, name+" forward", got, want)

		m.InverseNTT(got, x, scale)
		slices.Reverse(x[r.N/2:])
		r.INTT(x, want)
		r.MulScalarMontgomery(want, ring.MForm(scale, m.Q, r.BRedConstant), want)
		expect(t, name+" inverse", got, want)
	}
}

func TestTransformsMatchLattigo(t *testing.T) {
	for _, logN := range []int{4, 7, 8, 9, 13, 14} {
		eachModulus(t, 1<<logN, checkTransforms)
	}
}

func TestTransformsDoNotOverflowInTheLargestRing(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under the race detector")
	}
	for _, size := range []int{34, looseBits, narrowBits, roomyBits, MaxBits} {
		r := newRing(t, 1<<17, size, 0)
		eachSet(t, func(t *testing.T, set *Set) { checkTransforms(t, NewModulus(set, r), r) })
	}
}

// Each prime has the fewest trailing zeros in q-1 with which it takes the short passes, or one fewer.
func TestTransformsOnBothSidesOfTheShortLimit(t *testing.T) {
	const n = 1 << 12
	for size := 32; size <= 40; size++ {
		for _, zeros := range []int{2*size - 51, 2*size - 50} {
			q := uint64(1)<<size + 1 - 1<<zeros
			for !ring.IsPrime(q) {
				q -= 2 << zeros
			}
			r, err := ring.NewRing(n, []uint64{q})
			if err != nil {
				t.Fatal(err)
			}
			if zeros == 2*size-50 && shortLimit(q) < 6*float64(q) {
				t.Errorf("%d has too little room for the short passes", q)
			}
			eachSet(t, func(t *testing.T, set *Set) { checkTransforms(t, NewModulus(set, r.SubRings[0]), r.SubRings[0]) })
		}
	}
}

func TestShortTransformsGiveTheDistinctValuesOfAHalf(t *testing.T) {
	const n = 1024
	eachModulus(t, n, func(t *testing.T, m *Modulus, r *ring.SubRing) {
		for width := Block; width <= n/2; width *= 2 {
			x, sparse, gap := patterns()["random"].vector(width, m.Q), make([]uint64, n), n/2/width
			for i, c := range x {
				sparse[i*gap] = c
			}
			want, got := lattigoNTT(r, sparse), make([]uint64, 2*width)
			m.NTT(got[:width], x, FirstHalf)
			m.NTT(got[width:], x, SecondHalf)
			for i := range want {
				if got[i/gap] != want[i] {
					t.Fatalf("width %d: value %d is %d, want %d", width, i, got[i/gap], want[i])
				}
			}
		}
	})
}

// termCounts returns counts that reach past the most that one call adds up. Only the greatest
// numbers go to the longest sums.
func termCounts(m *Modulus, n, sourceBits int, pattern string) []int {
	_, limit := m.sumsFor(n, sourceBits)
	if pattern != "greatest" {
		limit = min(limit, 16)
	}
	return []int{1, 3, min(limit, 1100) + 1}
}

// lattigoSum returns start + Σ x[t]·y[t].
func lattigoSum(r *ring.SubRing, start []uint64, x, y [][]uint64) []uint64 {
	sum := make([]uint64, len(x[0]))
	copy(sum, start)
	for t := range x {
		r.MulCoeffsBarrettThenAdd(x[t], y[t], sum)
	}
	return sum
}

func TestSumsMatchLattigo(t *testing.T) {
	const n = 64
	eachModulus(t, n, func(t *testing.T, m *Modulus, r *ring.SubRing) {
		for name, p := range patterns() {
			for _, sourceBits := range []int{m.bits, 30, 32, 50, 61} {
				for _, terms := range termCounts(m, n, sourceBits, name) {
					x, weights, constant := p.vectors(terms, n, 1<<sourceBits), p.vector(terms, m.Q), p(m.Q)
					var y [][]uint64
					for _, w := range weights {
						y = append(y, slices.Repeat([]uint64{w}, n))
					}
					want := lattigoSum(r, slices.Repeat([]uint64{constant}, n), x, y)
					m.Combine(x[0], constant, x, weights, sourceBits)
					expect(t, fmt.Sprint(name, " combine ", terms, sourceBits), x[0], want)
				}
			}
			for _, terms := range termCounts(m, n, m.bits, name) {
				x, y := p.vectors(terms, n, m.Q), p.vectors(terms, n, m.Q)
				want := lattigoSum(r, nil, x, y)
				m.Products(y[0], x, y)
				expect(t, fmt.Sprint(name, " products ", terms), y[0], want)
			}
			x, want := p.vectors(2, n, m.Q), make([]uint64, n)
			r.Add(x[0], x[1], want)
			m.Add(x[0], x[0], x[1])
			expect(t, name+" add", x[0], want)
		}
	})
}

// store returns a matrix of some rows, and the rows with their repeats.
func store(t *testing.T, m *Modulus, rows [][]uint64, repeat int) (Matrix, [][]uint64) {
	w := m.NewMatrix(make([]uint64, MatrixWords(m.Q, len(rows), len(rows[0]))), len(rows), repeat)
	full := make([][]uint64, len(rows))
	for i, row := range rows {
		w.SetRow(i, row)
		full[i] = make([]uint64, len(row)<<repeat)
		for k := range full[i] {
			full[i][k] = row[k>>repeat]
		}
	}
	got := make([]uint64, len(rows[0]))
	w.Row(got, len(rows)/2)
	expect(t, "row", got, rows[len(rows)/2])
	return w, full
}

const windowSize = 32

// window returns windowSize elements from at of every step-th vector.
func window(x [][]uint64, step, at int) (part [][]uint64) {
	for i := 0; i < len(x); i += step {
		part = append(part, x[i][at:at+windowSize])
	}
	return part
}

func TestMatrixProductsMatchLattigo(t *testing.T) {
	const n, at, offset, stride = windowSize, 32, 8, 40
	eachModulus(t, 64, func(t *testing.T, m *Modulus, r *ring.SubRing) {
		for name, p := range patterns() {
			for _, terms := range termCounts(m, n, m.bits, name) {
				x := p.vectors(terms, 4*stride, m.Q)
				for repeat := range 6 {
					if terms > 100 && repeat > 0 {
						break
					}
					w, rows := store(t, m, p.vectors(terms, max((at+n)>>repeat, Block), m.Q), repeat)
					for _, count := range []int{2, 4} {
						dst := p.vectors(count, n, m.Q)
						w.MulRows(dst, x, offset, stride, at)
						for row, got := range dst {
							want := lattigoSum(r, nil, window(x, 1, offset+row*stride), window(rows, 1, at))
							expect(t, fmt.Sprint(name, " rows ", terms, repeat, count), got, want)
						}
					}
				}
				w, rows := store(t, m, p.vectors(2*terms+2, at+n, m.Q), 0)
				for side := range 2 {
					var add [2][]uint64
					add[side] = p.vector(n, m.Q)
					dst := [2][]uint64(p.vectors(2, n, m.Q))
					w.MulPairs(dst, add, x, 1, at)
					for row, got := range dst {
						want := lattigoSum(r, add[row], window(x, 1, at), window(rows[2+row:], 2, at))
						expect(t, fmt.Sprint(name, " pairs ", terms), got, want)
					}
				}
			}
		}
	})
}

func TestPermuteMatchesLattigoOnHalvesAndTiles(t *testing.T) {
	const n = 256
	r := newRing(t, n, 61, 0)
	eachSet(t, func(t *testing.T, set *Set) {
		m, x := NewModulus(set, r), patterns()["random"].vector(n/2, r.Modulus)
		for galois := uint64(1); galois < 2*n; galois += 4 {
			from, err := ring.AutomorphismNTTIndex(n, 2*n, galois)
			if err != nil {
				t.Fatal(err)
			}
			index, want, got := make([]uint32, n/2), make([]uint64, n/2), make([]uint64, n/2)
			for i := range index {
				index[i], want[i] = uint32(from[i]), x[from[i]]
			}
			for _, tile := range []int{8, 32, n / 2} {
				for at := 0; at < n/2; at += tile {
					m.Permute(got[at:at+tile], x[int(index[at])&^(tile-1):], index[at:])
				}
				expect(t, fmt.Sprint("element ", galois, " tile ", tile), got, want)
				clear(got)
			}
		}
	})
}

func TestRoundTakesNumbersOfAnySize(t *testing.T) {
	m := NewModulus(portable, newRing(t, 16, 61, 0))
	for _, x := range []float64{0, -0.4, 2.6, -7, 0x1p63, -0x1.8p63, 1e30, -1e300} {
		want, _ := big.NewFloat(math.Round(x)).Int(nil)
		expect(t, fmt.Sprint(x), []uint64{m.Round(x)}, residues([]*big.Int{want}, m.Q))
	}
}

func TestSetsAreFoundByName(t *testing.T) {
	for _, want := range Sets() {
		if got, err := find(want.Name()); got != want || err != nil {
			t.Errorf("find(%q) = %s, %v", want.Name(), got.Name(), err)
		}
	}
	if got, err := find(""); got != Sets()[0] || err != nil {
		t.Errorf("the default is %s, %v", got.Name(), err)
	}
	if got, err := find("sse"); got != portable || err == nil || !strings.Contains(err.Error(), "portable") {
		t.Errorf("an unknown name gives %s, %v", got.Name(), err)
	}
}

func TestMixMatchesLattigo(t *testing.T) {
	const n = 2 * mixTile
	eachModulus(t, n, func(t *testing.T, m *Modulus, r *ring.SubRing) {
		if !m.CanMix(n) {
			return
		}
		for name, p := range patterns() {
			for _, terms := range []int{1, 8, 9, 300} {
				x, dst := p.vectors(terms, n, m.Q), p.vectors(MixRows+2, n, m.Q)
				var matrices []*Matrix
				var want [][]uint64
				for range dst {
					var constants [][]uint64
					for _, c := range p.vector(terms, m.Q) {
						constants = append(constants, slices.Repeat([]uint64{c}, Block))
					}
					w, rows := store(t, m, constants, 4)
					matrices, want = append(matrices, &w), append(want, lattigoSum(r, nil, x, rows))
				}
				mix := m.NewMix(matrices)
				mix.Apply(dst, x, p.vector(mix.ScratchWords(), 1<<62))
				for row, got := range dst {
					expect(t, fmt.Sprint(name, " mix ", terms), got, want[row])
				}
			}
		}
	})
}
