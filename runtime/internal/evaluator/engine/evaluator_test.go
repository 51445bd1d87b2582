package engine

import (
	"bytes"
	"context"
	"errors"
	"math/cmplx"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

func TestOperationsGiveThePlainResultsAndKeepTheirArguments(t *testing.T) {
	eachChain(t, func(f *fixture) {
		slots, tolerance := f.p.Slots(), f.tolerance()
		for level := range f.p.MaxLevel() + 1 {
			x, y := f.values(slots), f.values(2)
			a, b := Encrypt(f.p, f.sk, x, level), Encrypt(f.p, f.sk, y, f.p.MaxLevel())
			before := f.bytes(a, b)
			f.check("encrypt", a, level, x, tolerance)
			f.check("add", f.e.Add(a, b), level, tabulate(slots, func(s int) float64 { return x[s] + y[s%2] }), tolerance)
			f.check("drop", f.e.Drop(b, level), level, y, tolerance)
			for _, step := range []int{0, 1, -1, 5, slots / 2, -slots - 3, 2 * slots} {
				want := tabulate(slots, func(s int) float64 { return x[(s+step+2*slots)%slots] })
				f.check("rotate", f.must(f.e.Rotate(a, step)), level, want, tolerance)
			}
			if level > 0 {
				f.check("mul", f.must(f.e.Mul(a, b)), level-1, tabulate(slots, func(s int) float64 { return x[s] * y[s%2] }), tolerance)
				f.check("square", f.must(f.e.Mul(a, a)), level-1, tabulate(slots, func(s int) float64 { return x[s] * x[s] }), tolerance)
			}
			if !bytes.Equal(before, f.bytes(a, b)) {
				f.Fatal("an operation changed its argument")
			}
		}
	})
}

// circuit uses every operation once.
func (f *fixture) circuit(e *Evaluator, l *Linear, a *Ciphertext) ([]byte, error) {
	out, err := e.Linear(f.Context(), l, []*Ciphertext{a})
	if err != nil {
		return nil, err
	}
	defer e.releaseAll(out)
	moved, err := e.Rotate(out[0], -2)
	if err != nil {
		return nil, err
	}
	product, err := e.Mul(e.Add(moved, a), moved)
	if err != nil {
		return nil, err
	}
	last, err := e.Polynomial(f.Context(), moved, []float64{0.1, 0.2, 0.3, 0.4})
	if err != nil {
		return nil, err
	}
	return f.bytes(product, last), nil
}

// copyTo moves a fixture's keys and a ciphertext through their stored forms to other kernels.
func (f *fixture) copyTo(g *fixture, a *Ciphertext) *Ciphertext {
	var buffer bytes.Buffer
	for id, key := range f.keys {
		var err error
		g.keys[id], err = ReadKey(g.p, id, bytes.NewReader(key.stored()))
		f.succeed(err)
	}
	f.succeed(f.p.WriteCiphertext(&buffer, a, true))
	copied, err := g.p.ReadCiphertext(&buffer, a.Level(), true)
	f.succeed(err)
	return copied
}

func TestAllKernelsAndConcurrentEvaluatorsGiveTheSameBits(t *testing.T) {
	for name, c := range chains {
		f := newFixture(t, c)
		m := f.grid(f.p.MaxLevel(), f.p.Slots()/2, 3, 2)
		a := Encrypt(f.p, f.sk, f.values(4), m.Level)
		want, err := f.circuit(f.e, NewLinear(f.p, m, true, 1), a)
		f.succeed(err)
		for _, set := range kernel.Sets() {
			g := newFixture(t, c)
			g.p.set = set
			a, l := f.copyTo(g, a), NewLinear(g.p, m, false, 1)
			var group sync.WaitGroup
			for _, threads := range []int{1, 2, 3, 16} {
				group.Go(func() {
					if got, err := g.circuit(NewEvaluator(g.p, g, threads), l, a); err != nil || !bytes.Equal(got, want) {
						t.Errorf("%s primes, %s kernels, %d threads: other bits, or %v", name, set.Name(), threads, err)
					}
				})
			}
			group.Wait()
		}
	}
}

func TestTheSteadyStateAllocatesNoLimb(t *testing.T) {
	f := newFixture(t, chain{logN: 13, q: []int{40, 30, 30, 30}, p: []int{40, 40}, logScale: 30})
	in, l := []*Ciphertext{f.top()}, NewLinear(f.p, f.grid(3, 64, 3, 2), true, 1)
	run := func() {
		out, err := f.e.Linear(t.Context(), l, in)
		f.succeed(err)
		f.e.Release(f.must(f.e.Polynomial(t.Context(), out[0], []float64{1, 2, 3, 4})))
		f.e.Release(f.must(f.e.Mul(in[0], out[0])))
		f.e.Release(f.must(f.e.Rotate(out[0], 1)))
		f.e.releaseAll(out)
	}
	run()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= uint64(8*f.p.n()) {
		t.Errorf("a second evaluation allocated %d bytes", allocated)
	}
}

// A bootstrap to a low level skips primes, whole digits among them, and sets its own scales.
func TestOperationsWorkOnASubsetOfThePrimesAtAnyScale(t *testing.T) {
	f := newFixture(t, chain{logN: 8, q: slices.Concat([]int{55}, repeat(10, 45)), p: []int{55, 50}, logScale: 30})
	slots, b := f.p.Slots(), f.p.basisOf([]int{0, 1, 2, 7, 8, 10})
	x := f.values(slots)
	a := f.p.encrypt(f.sk, x, b, 1.3*0x1p44)
	f.check("rotate", f.must(f.e.Rotate(a, 1)), 10, tabulate(slots, func(s int) float64 { return x[(s+1)%slots] }), 1e-8)

	c := f.series(9, "dense")
	want := tabulate(slots, func(s int) float64 { return chebyshevAt(c, x[s]) })
	f.check("polynomial", f.must(f.e.polynomial(t.Context(), a, c, 0x1p41)), 1, want, 1e-7)

	m, sum := f.grid(10, 32, 3, 2), make([]complex128, slots)
	for k, d := range m.Diagonals {
		re, im := f.values(m.Width), f.values(m.Width)
		m.Diagonals[k].complexValues = func(dst []complex128) {
			for s := range dst {
				dst[s] = complex(re[s], im[s])
			}
		}
		for s := range sum {
			sum[s] += complex(re[s%m.Width], im[s%m.Width]) * complex(x[(s+d.Giant+d.Baby)%slots], 0)
		}
	}
	out, err := f.e.Linear(t.Context(), f.p.planLinear(m, b, a.scale, 0x1p40, false, batchWords), []*Ciphertext{a})
	f.succeed(err)
	for s, got := range Decrypt(f.p, f.sk, out[0]) {
		if out[0].Level() != 8 || cmplx.Abs(got-sum[s]) > 1e-7 {
			t.Fatalf("complex map: slot %d is %g at level %d, want %g", s, got, out[0].Level(), sum[s])
		}
	}
}

type keyFunc func(id KeyID) (*Key, error)

func (k keyFunc) Key(id KeyID) (*Key, error) { return k(id) }

func TestFailuresAreErrors(t *testing.T) {
	f := newFixture(t, chains["narrow"])
	a, missing := f.top(), errors.New("no such key")
	l := NewLinear(f.p, f.grid(a.Level(), 16, 2, 2), true, 1)
	for failing := 0; ; failing++ {
		calls := 0
		e := NewEvaluator(f.p, keyFunc(func(id KeyID) (*Key, error) {
			if calls++; calls > failing {
				return nil, missing
			}
			return f.Key(id)
		}), 1)
		if _, err := f.circuit(e, l, a); calls <= failing {
			f.succeed(err)
			break
		} else if !errors.Is(err, missing) {
			t.Fatalf("without key %d the error is %v", failing, err)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	bottom := f.e.Drop(a, 0)
	withKey := func(id KeyID) *Evaluator {
		return NewEvaluator(f.p, keyFunc(func(KeyID) (*Key, error) { return GenerateKey(f.p, f.sk, id), nil }), 1)
	}
	for want, errs := range map[string][]error{
		"canceled": {second(f.e.Linear(cancelled, l, []*Ciphertext{a})), second(f.e.Polynomial(cancelled, a, []float64{1, 2}))},
		"levels":   {second(f.e.Mul(bottom, bottom)), second(f.e.Polynomial(t.Context(), a, make([]float64, 17)))},
		"degree":   {second(f.e.Polynomial(t.Context(), a, []float64{1}))},
		"given":    {second(f.e.Linear(t.Context(), l, nil)), second(f.e.Linear(t.Context(), l, []*Ciphertext{bottom}))},
		"stand in": {
			second(withKey(KeyID{Step: 2, Level: 4}).Rotate(a, 1)),
			second(withKey(KeyID{Step: 1, Level: 3}).Rotate(a, 1)),
			second(withKey(KeyID{Step: 1, Level: 4}).Rotate(bottom, 1)),
		},
	} {
		for i, err := range errs {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("case %d of %q: the error is %v", i, want, err)
			}
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestAnOverflowDecryptsToFiniteNumbers(t *testing.T) {
	f := newFixture(t, chain{logN: 4, q: repeat(20, 60), logScale: 60})
	for s, got := range Decrypt(f.p, f.sk, f.top()) {
		if size := cmplx.Abs(got); !(1e50 < size && size < 1e150) {
			t.Fatalf("slot %d is %g", s, got)
		}
	}
}
