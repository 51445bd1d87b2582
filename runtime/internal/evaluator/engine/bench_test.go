package engine

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tuneinsight/lattigo/v6/schemes/ckks"
)

var (
	r13 = chain{logN: 13, q: slices.Concat([]int{33}, repeat(5, 30)), p: []int{35}, logScale: 30}
	r14 = chain{logN: 14, q: slices.Concat([]int{36}, repeat(5, 30)), p: []int{40, 40}, logScale: 30}
	r16 = chain{
		logN: 16, q: slices.Concat([]int{60}, repeat(9, 40), repeat(3, 39), repeat(8, 60), repeat(4, 56)), p: repeat(5, 61), logScale: 40,
	}
	deep14 = chain{logN: 14, q: slices.Concat([]int{42}, repeat(8, 34)), p: []int{45, 45}, logScale: 34}
)

// compare times an operation of ours and then Lattigo's. Both also report their fastest run, which
// a busy machine disturbs least. Each preparation returns the operation.
func compare(b *testing.B, name string, c chain, ours func(f *fixture) func(), lattigo func(o *oracle) func()) {
	run := func(who string, prepare func(f *fixture) func()) {
		b.Run(name+"/"+who, func(b *testing.B) {
			f := newFixture(b, c)
			f.e = NewEvaluator(f.p, f, 0)
			operation, best := prepare(f), time.Duration(math.MaxInt64)
			operation()
			for b.Loop() {
				start := time.Now()
				operation()
				best = min(best, time.Since(start))
			}
			b.ReportMetric(best.Seconds()*1e3, "best-ms")
			if count, alone := f.p.Transforms(operation); who == Kernels() {
				b.ReportMetric(float64(count), "NTTs")
				b.ReportMetric(alone.Seconds()*1e3, "floor-ms")
			}
		})
	}
	run(Kernels(), ours)
	if lattigo != nil {
		run("lattigo", func(f *fixture) func() { return lattigo(newOracle(f)) })
	}
}

func compareRings(b *testing.B, ours func(f *fixture) func(), lattigo func(o *oracle) func()) {
	for _, c := range []chain{r13, r14, r16} {
		compare(b, fmt.Sprint("R", c.logN), c, ours, lattigo)
	}
}

func (f *fixture) top() *Ciphertext { return f.filled(f.p.MaxLevel(), f.random.Uint64N) }

func BenchmarkRotate(b *testing.B) {
	compareRings(b, func(f *fixture) func() {
		a := f.top()
		return func() { f.e.Release(f.must(f.e.Rotate(a, 1))) }
	}, func(o *oracle) func() {
		o.ownKeys(o.params.GaloisElement(1))
		a, out := o.export(o.top()), o.export(o.top())
		return func() { o.succeed(o.eval.Rotate(a, 1, out)) }
	})
}

func BenchmarkMul(b *testing.B) {
	compareRings(b, func(f *fixture) func() {
		x, y := f.top(), f.top()
		return func() { f.e.Release(f.must(f.e.Mul(x, y))) }
	}, func(o *oracle) func() {
		o.ownKeys()
		x, y, product, out := o.export(o.top()), o.export(o.top()), o.export(o.top()), o.export(o.top())
		return func() {
			o.succeed(o.eval.MulRelin(x, y, product))
			o.succeed(o.eval.Rescale(product, out))
		}
	})
}

func BenchmarkDrop(b *testing.B) {
	compareRings(b, func(f *fixture) func() {
		a := f.top()
		return func() { f.e.Release(f.e.Drop(a, a.Level()-1)) }
	}, func(o *oracle) func() {
		a, product, out := o.export(o.top()), o.export(o.top()), o.export(o.top())
		return func() {
			o.succeed(o.eval.Mul(a, 0.5, product))
			o.succeed(o.eval.Rescale(product, out))
		}
	})
}

func BenchmarkLinear(b *testing.B) {
	for _, shape := range []struct {
		c                     chain
		width, babies, giants int
		ahead                 bool
	}{
		{r13, 1024, 8, 4, true}, {r14, 8192, 1, 1, true}, {r14, 8192, 36, 1, true}, {r14, 8192, 36, 16, true},
		{r14, 1024, 36, 16, true}, {r14, 8192, 36, 16, false},
	} {
		grid := func(f *fixture) *LinearMap { return f.grid(f.p.MaxLevel(), shape.width, shape.babies, shape.giants) }
		name := fmt.Sprintf("R%d-%dx%d-width%d", shape.c.logN, shape.babies, shape.giants, shape.width)
		lattigo := func(o *oracle) func() {
			apply, a := o.linear(grid(o.fixture)), o.export(o.top())
			return func() { apply(a) }
		}
		if !shape.ahead {
			name, lattigo = name+"-ondemand", nil
		}
		compare(b, name, shape.c, func(f *fixture) func() {
			l, in := NewLinear(f.p, grid(f), shape.ahead, 0), []*Ciphertext{f.top()}
			return func() {
				out, err := f.e.Linear(b.Context(), l, in)
				f.succeed(err)
				f.e.releaseAll(out)
			}
		}, lattigo)
	}
}

func BenchmarkPolynomial(b *testing.B) {
	for _, pattern := range []string{"dense", "relu"} {
		compare(b, pattern+"127", deep14, func(f *fixture) func() {
			a, c := f.top(), f.series(127, pattern)
			return func() { f.e.Release(f.must(f.e.Polynomial(b.Context(), a, c))) }
		}, func(o *oracle) func() {
			a, apply := o.export(o.top()), o.polynomial(o.series(127, pattern))
			return func() { apply(a) }
		})
	}
}

// BenchmarkEncode encodes one full real vector under all of Q.
func BenchmarkEncode(b *testing.B) {
	compareRings(b, func(f *fixture) func() {
		coder, half := f.p.newEncoder(f.p.Slots(), false), make([]uint64, f.p.Slots())
		copy(coder.real, f.values(f.p.Slots()))
		return func() {
			coder.load(0, f.p.Scale(0))
			for i := range f.p.MaxLevel() + 1 {
				coder.half(half, f.p.modulus(i), 0)
			}
		}
	}, func(o *oracle) func() {
		x, plaintext := o.values(o.p.Slots()), ckks.NewPlaintext(o.params, o.p.MaxLevel())
		return func() { o.succeed(o.encoder.Encode(x, plaintext)) }
	})
}

func BenchmarkMakeKey(b *testing.B) {
	compareRings(b, func(f *fixture) func() {
		var data []byte
		return func() { data = AppendKey(data[:0], f.p, f.sk, KeyID{Step: 1, Level: f.p.MaxLevel()}) }
	}, nil)
}

func BenchmarkReadKey(b *testing.B) {
	compareRings(b, func(f *fixture) func() {
		id := KeyID{Step: 1, Level: f.p.MaxLevel()}
		data, words := AppendKey(nil, f.p, f.sk, id), NewWords(int(f.p.KeyMemory(id)/8))
		return func() { f.succeed(second(ReadKeyPart(f.p, id, id.Level, bytes.NewReader(data), words, 0))) }
	}, nil)
}
