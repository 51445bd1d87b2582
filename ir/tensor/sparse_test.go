package tensor

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func randomSparse(random *rand.Rand, rows, columns int, density float64) *Sparse {
	m := &Sparse{Columns: columns, Start: []int{0}}
	for range rows {
		for column := range columns {
			if random.Float64() < density {
				m.Column, m.Weight = append(m.Column, int32(column)), append(m.Weight, random.Float64()-0.5)
			}
		}
		m.Start = append(m.Start, len(m.Column))
	}
	return m
}

func TestSparseProductsMatchPlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, size := range [][3]int{{1, 1, 1}, {7, 3, 5}, {3, 9, 8}, {401, 299, 19}} {
		rows, columns, samples := size[0], size[1], size[2]
		m := randomSparse(random, rows, columns, 0.3)
		x, y := randomNumbers(random, columns*samples), randomNumbers(random, rows*samples)
		wantX, wantY := slices.Clone(x), slices.Clone(y)
		for row := range rows {
			for i := m.Start[row]; i < m.Start[row+1]; i++ {
				for s := range samples {
					wantY[row*samples+s] += m.Weight[i] * x[int(m.Column[i])*samples+s]
					wantX[int(m.Column[i])*samples+s] += m.Weight[i] * y[row*samples+s]
				}
			}
		}
		products := func(cores int) []float64 {
			runtime.GOMAXPROCS(cores)
			gotX, gotY := slices.Clone(x), slices.Clone(y)
			m.MulAdd(gotY, x, samples)
			m.MulAddTransposed(gotX, y, samples)
			return append(gotX, gotY...)
		}
		if !near(products(1), append(wantX, wantY...)) {
			t.Errorf("%v: the products are wrong", size)
		}
		if !slices.Equal(products(1), products(3)) {
			t.Errorf("%v: the products depend on the number of cores", size)
		}
	}
}

// BenchmarkSparse has the structure of a 3x3 convolution of 32 channels of 16x16.
func BenchmarkSparse(b *testing.B) {
	const channels, side, samples = 32, 16, 32
	const plane = side * side
	m := &Sparse{Columns: channels * plane, Start: []int{0}}
	for row := range channels * plane {
		for tap := range channels * 9 {
			if place := row%plane + (tap%9/3-1)*side + tap%3 - 1; place >= 0 && place < plane {
				m.Column, m.Weight = append(m.Column, int32(tap/9*plane+place)), append(m.Weight, 0.01)
			}
		}
		m.Start = append(m.Start, len(m.Column))
	}
	x, y := randomNumbers(rand.New(rand.NewPCG(5, 5)), m.Columns*samples), make([]float64, m.Columns*samples)
	for name, product := range map[string]func(dst, x []float64, samples int){"MulAdd": m.MulAdd, "MulAddTransposed": m.MulAddTransposed} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				product(y, x, samples)
			}
			b.ReportMetric(float64(b.N*len(m.Column)*samples)/float64(b.Elapsed().Nanoseconds()), "products/ns")
		})
	}
}
