package kernel

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"
)

// benchmark runs a kernel of each set, and Lattigo's nearest, on one limb.
func benchmark(b *testing.B, ours func(m *Modulus, n int) func(), lattigo func(r *ring.SubRing) func()) {
	for _, logN := range []int{13, 14, 16} {
		for _, size := range []int{30, 40, 50, 61} {
			r := newRing(b, 1<<logN, size, 0)
			run := func(name string, prepare func() func()) {
				b.Run(fmt.Sprintf("logN%d/%dbits/%s", logN, size, name), func(b *testing.B) {
					for f := prepare(); b.Loop(); {
						f()
					}
				})
			}
			for _, set := range Sets() {
				run(set.Name(), func() func() { return ours(NewModulus(set, r), r.N) })
			}
			run("lattigo", func() func() { return lattigo(r) })
		}
	}
}

func BenchmarkNTT(b *testing.B) {
	random := patterns()["random"]
	benchmark(b, func(m *Modulus, n int) func() {
		x := random.vector(n, m.Q)
		return func() { m.NTT(x, x, Whole) }
	}, func(r *ring.SubRing) func() {
		x := random.vector(r.N, r.Modulus)
		return func() { r.NTT(x, x) }
	})
}

func BenchmarkInverseNTT(b *testing.B) {
	random := patterns()["random"]
	benchmark(b, func(m *Modulus, n int) func() {
		x := random.vector(n, m.Q)
		return func() { m.InverseNTT(x, x, 1) }
	}, func(r *ring.SubRing) func() {
		x := random.vector(r.N, r.Modulus)
		return func() { r.INTT(x, x) }
	})
}

// BenchmarkMulRows multiplies 32 diagonals by both polynomials of a ciphertext, in cached tiles.
func BenchmarkMulRows(b *testing.B) {
	const terms, tile = 32, 256
	random := patterns()["random"]
	benchmark(b, func(m *Modulus, n int) func() {
		w := m.NewMatrix(make([]uint64, MatrixWords(m.Q, terms, n/2)), terms, 0)
		var x [][]uint64
		all, dst := random.vector(terms*(4*tile+Block), m.Q), random.vectors(4, tile, m.Q)
		for t := range terms {
			w.SetRow(t, random.vector(n/2, m.Q))
			x = append(x, all[t*(4*tile+Block):])
		}
		return func() {
			for at := 0; at < n/2; at += tile {
				w.MulRows(dst, x, 0, tile, at)
			}
		}
	}, func(r *ring.SubRing) func() {
		x := random.vectors(3, r.N, r.Modulus)
		return func() {
			for range 2 * terms {
				r.MulCoeffsMontgomeryLazyThenAddLazy(x[0], x[1], x[2])
			}
		}
	})
}

// BenchmarkCombine is the extension of five primes to one.
func BenchmarkCombine(b *testing.B) {
	const terms = 6
	random := patterns()["random"]
	benchmark(b, func(m *Modulus, n int) func() {
		x, weights, dst := random.vectors(terms, n, m.Q), random.vector(terms, m.Q), make([]uint64, n)
		return func() { m.Combine(dst, 0, x, weights, m.Bits()) }
	}, func(r *ring.SubRing) func() {
		x, dst := random.vectors(terms, r.N, r.Modulus), make([]uint64, r.N)
		return func() {
			for _, row := range x {
				r.MulScalarMontgomeryThenAdd(row, row[0], dst)
			}
		}
	})
}

func BenchmarkMix(b *testing.B) {
	const n, rows = 4096, 128
	m := NewModulus(Sets()[0], newRing(b, n, 30, 0))
	if !m.CanMix(n) {
		b.Skip("the kernels have no blocked product")
	}
	for _, terms := range []int{64, 784} {
		b.Run(fmt.Sprint(terms), func(b *testing.B) {
			p := patterns()["random"]
			w := m.NewMatrix(make([]uint64, MatrixWords(m.Q, terms, Block)), terms, 0)
			mix := m.NewMix(slices.Repeat([]*Matrix{&w}, rows))
			x, dst, scratch := p.vectors(terms, n, m.Q), p.vectors(rows, n, m.Q), make([]uint64, mix.ScratchWords())
			for b.Loop() {
				mix.Apply(dst, x, scratch)
			}
			b.ReportMetric(1e12*b.Elapsed().Seconds()/float64(b.N*n*rows*terms), "ps/product")
		})
	}
}
