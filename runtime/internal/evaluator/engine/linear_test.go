package engine

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/parallel"
)

func (f *fixture) diagonal(width, out, in, giant, baby int) Diagonal {
	values := f.values(width)
	return Diagonal{Out: out, In: in, Giant: giant, Baby: baby, Values: func(dst []float64) { copy(dst, values) }}
}

// randomMap returns a map of any shape, with repeated diagonals and results that have none.
func (f *fixture) randomMap(arguments int) *LinearMap {
	r := f.random
	m := &LinearMap{Level: 1 + r.IntN(f.p.MaxLevel()), Width: 1 << r.IntN(f.p.logN), Count: 1 + r.IntN(3)}
	m.Period, m.Radix = max(1, m.Width>>r.IntN(5)), 2*r.IntN(3)
	if r.IntN(3) == 0 {
		m.Window = max(1, m.Width>>r.IntN(3))
		m.Period, m.Block = m.Width, max(1, m.Window>>r.IntN(4))
	}
	babies, giants := 1+r.IntN(2)*6, 1+r.IntN(2)*3
	for range r.IntN(30) {
		m.Diagonals = append(m.Diagonals,
			f.diagonal(m.Width, r.IntN(m.Count), r.IntN(arguments), r.IntN(giants)*7%m.Width, r.IntN(babies)-babies/2))
	}
	for range m.Count * r.IntN(2) {
		m.Bias = append(m.Bias, f.bias(m.Period))
	}
	return m
}

func (f *fixture) bias(period int) func([]float64) {
	values := f.values(period)
	return func(dst []float64) { copy(dst, values) }
}

// applyPlain is the definition of a map, on whole vectors of slots.
func applyPlain(m *LinearMap, in [][]float64) [][]float64 {
	slots := len(in[0])
	out, values := make([][]float64, m.Count), make([]float64, m.Width)
	for i := range out {
		sum := make([]float64, slots)
		for _, d := range m.Diagonals {
			if d.Out == i {
				d.Values(values)
				for s := range sum {
					sum[s] += values[s%m.Width] * in[d.In][(s+d.Giant+d.Baby+slots)%slots]
				}
			}
		}
		bias := make([]float64, m.Period)
		if len(m.Bias) > 0 {
			m.Bias[i](bias)
		}
		out[i] = tabulate(slots, func(s int) (total float64) {
			for block := 0; block < cmp.Or(m.Window, m.Width); block += cmp.Or(m.Block, m.Period) {
				total += sum[(s+block)%slots]
			}
			return total + bias[s%m.Period]
		})
	}
	return out
}

func TestLinearFollowsItsDefinitionHoweverItIsEncoded(t *testing.T) {
	eachChain(t, func(f *fixture) {
		for range 25 {
			x := [][]float64{f.values(f.p.Slots()), f.values(f.p.Slots())}
			m := f.randomMap(len(x))
			in := []*Ciphertext{Encrypt(f.p, f.sk, x[0], m.Level), Encrypt(f.p, f.sk, x[1], m.Level)}
			before := f.bytes(in...)
			apply := func(l *Linear, threads int) []*Ciphertext {
				out, err := NewEvaluator(f.p, f, threads).Linear(t.Context(), l, in)
				if err != nil {
					f.Fatal(err)
				}
				f.checkAsked(m.Keys(f.p))
				return out
			}
			out := apply(NewLinear(f.p, m, true, 2), 1)
			for i, want := range applyPlain(m, x) {
				f.check("linear", out[i], m.Level-1, want, 8*f.tolerance())
			}
			inBatches := func(ahead bool) *Linear {
				return f.p.planLinear(m, f.p.chain[m.Level], f.p.Scale(m.Level), f.p.Scale(m.Level-1), ahead, 12*f.p.n())
			}
			batched := inBatches(true)
			batched.encodeAhead(parallel.NewTeam(1))
			for i, l := range []*Linear{NewLinear(f.p, m, false, 1), inBatches(false), batched} {
				if !bytes.Equal(f.bytes(out...), f.bytes(apply(l, 1+2*i)...)) {
					f.Fatalf("encoding %d gives other bits", i)
				}
			}
			if !bytes.Equal(before, f.bytes(in...)) {
				f.Fatal("the map changed its argument")
			}
		}
	})
}

func TestDetoursAndBorrowedKeysChangeNoResult(t *testing.T) {
	eachChain(t, func(f *fixture) {
		for range 25 {
			m := f.randomMap(2)
			// Detours rely on the period of the arguments.
			x := [][]float64{slices.Repeat(f.values(m.Width), f.p.Slots()/m.Width), slices.Repeat(f.values(m.Width), f.p.Slots()/m.Width)}
			in := []*Ciphertext{Encrypt(f.p, f.sk, x[0], m.Level), Encrypt(f.p, f.sk, x[1], m.Level)}
			detours := map[int][]int{}
			for _, id := range m.Keys(f.p) {
				// Each takes up to two odd hops, and then what is left.
				hops := slices.Repeat([]int{1 + 2*f.random.IntN(3)}, f.random.IntN(3))
				left := id.Step
				for _, hop := range hops {
					left -= hop
				}
				if left &= m.Width - 1; left != 0 {
					hops = append(hops, left)
				}
				detours[id.Step] = hops
			}
			m.Detours, m.KeyLevel = detours, m.Level+f.random.IntN(f.p.MaxLevel()-m.Level+1)
			var first []*Ciphertext
			for _, l := range []*Linear{NewLinear(f.p, m, true, 2), NewLinearOnDemand(f.p, m, int64(96*f.p.n()))} {
				out, err := NewEvaluator(f.p, f, 2).Linear(t.Context(), l, in)
				f.succeed(err)
				f.checkAsked(m.Keys(f.p))
				for i, want := range applyPlain(m, x) {
					f.check("linear", out[i], m.Level-1, want, 16*f.tolerance())
				}
				if first == nil {
					first = out
				} else if !bytes.Equal(f.bytes(first...), f.bytes(out...)) {
					f.Fatal("encoding on demand gives other bits")
				}
			}
		}
	})
}

func TestADiagonalWithoutRotationNeedsNoSpecialPrime(t *testing.T) {
	f := newFixture(t, chain{logN: 9, q: []int{40, 30}, logScale: 30})
	x, m := f.values(f.p.Slots()), f.grid(1, 64, 1, 1)
	out, err := f.e.Linear(t.Context(), NewLinear(f.p, m, true, 1), []*Ciphertext{Encrypt(f.p, f.sk, x, 1)})
	f.succeed(err)
	f.check("linear", out[0], 0, applyPlain(m, [][]float64{x})[0], f.tolerance())
	f.checkAsked(nil)
	if _, err := f.e.Rotate(out[0], 1); err == nil {
		t.Error("a rotation without a special prime succeeded")
	}
}

func TestLinearSpansManyTiles(t *testing.T) {
	f := newFixture(t, chain{logN: 11, q: []int{50, 32}, p: []int{50}, logScale: 32})
	x := f.values(f.p.Slots())
	for _, width := range []int{128, 512, 1024} {
		m := f.grid(1, width, 60, 2)
		out, err := NewEvaluator(f.p, f, 2).Linear(t.Context(), NewLinear(f.p, m, true, 2), []*Ciphertext{Encrypt(f.p, f.sk, x, 1)})
		f.succeed(err)
		f.check("linear", out[0], 0, applyPlain(m, [][]float64{x})[0], 8*f.tolerance())
	}
}

func TestMemoryIsAsPredicted(t *testing.T) {
	f := newFixture(t, chain{logN: 12, q: []int{40, 30, 30}, p: []int{40}, logScale: 30})
	m, id := f.grid(2, 1024, 16, 8), KeyID{Step: 1, Level: 2}
	m.Bias = append(m.Bias, f.bias(m.Period))
	for want, build := range map[int64]func() any{
		m.EncodedBytes(f.p): func() any { return NewLinear(f.p, m, true, 1) },
		f.p.KeyMemory(id):   func() any { return GenerateKey(f.p, f.sk, id) },
	} {
		live := func() int64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		build() // makes the tables
		before, kept := live(), build()
		if got := live() - before; got < want*9/10 || got > want*11/10 {
			t.Errorf("a %T takes %d bytes, predicted %d", kept, got, want)
		}
		runtime.KeepAlive(build)
	}
}

func TestAMapOfConstantsIsABlockedProduct(t *testing.T) {
	f := newFixture(t, chain{logN: 9, q: []int{40, 30, 30}, logScale: 30})
	m := &LinearMap{Level: 2, Width: 1, Period: 1, Count: 11}
	var x [][]float64
	var in []*Ciphertext
	for k := range 20 {
		x = append(x, f.values(f.p.Slots()))
		in = append(in, Encrypt(f.p, f.sk, x[k], m.Level))
		for out := range m.Count {
			if out%2 == 0 || k%3 == 0 {
				m.Diagonals = append(m.Diagonals, f.diagonal(1, out, k, 0, 0))
			}
		}
	}
	l := NewLinear(f.p, m, true, 1)
	if got := len(l.families(&l.batches[0])); got != 2 {
		t.Errorf("the results are in %d families, want 2", got)
	}
	for _, threads := range []int{1, 2, 4} {
		out, err := NewEvaluator(f.p, f, threads).Linear(t.Context(), l, in)
		f.succeed(err)
		for i, want := range applyPlain(m, x) {
			f.check("linear", out[i], 1, want, 8*f.tolerance())
		}
	}
}
