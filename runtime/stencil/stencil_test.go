package stencil

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomSide(r *rand.Rand, n int, keys int64, offsets int32) (s Side) {
	for range n {
		s.Keys, s.Offsets, s.Factors = append(s.Keys, r.Int64N(keys+1)-1), append(s.Offsets, r.Int32N(offsets)), append(s.Factors, r.NormFloat64())
	}
	if r.IntN(3) == 0 {
		s.Factors = nil
	}
	return s
}

func randomMatrix(r *rand.Rand) *Matrix {
	keys := []int64{2, 9, 400}[r.IntN(3)]
	m := &Matrix{Rows: randomSide(r, 1+r.IntN(30), keys, 10), Columns: randomSide(r, 1+r.IntN(30), keys, 10)}
	if r.IntN(2) == 0 {
		// Blocks that weigh alike are taken in runs.
		clear(m.Rows.Offsets)
		clear(m.Columns.Offsets)
	}
	for key := -keys; key <= keys; key += 1 + r.Int64N(3) {
		m.Taps.Keys, m.Taps.Offsets = append(m.Taps.Keys, key), append(m.Taps.Offsets, r.Int32N(10))
	}
	if r.IntN(2) == 0 {
		clear(m.Taps.Offsets)
	}
	for range 30 {
		m.Weights = append(m.Weights, r.NormFloat64())
	}
	return m
}

// entry follows the definition.
func entry(m *Matrix, row, column int) float64 {
	tap := slices.Index(m.Taps.Keys, m.Columns.Keys[column]-m.Rows.Keys[row])
	if tap < 0 || m.Rows.Keys[row] == None || m.Columns.Keys[column] == None {
		return 0
	}
	return m.Weights[m.Rows.Offsets[row]+m.Columns.Offsets[column]+m.Taps.Offsets[tap]] * m.Rows.factor(row) * m.Columns.factor(column)
}

func TestEveryReadingAgreesWithTheDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	near := func(what string, got, want []float64) {
		t.Helper()
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Fatalf("%s gives %v, not %v", what, got, want)
		}
	}
	for range 300 {
		m, samples, parts := randomMatrix(r), 1+r.IntN(3), 1+r.IntN(3)
		rows, columns := len(m.Rows.Keys), len(m.Columns.Keys)
		if err := m.Check(rows, columns); err != nil {
			t.Fatal(err)
		}
		x, y := make([]float64, columns*samples), make([]float64, rows*samples)
		for _, numbers := range [][]float64{x, y} {
			for i := range numbers {
				numbers[i] = r.NormFloat64()
			}
		}
		wantY, wantX := slices.Clone(y), slices.Clone(x)
		for row := range rows {
			listed, dense := make([]float64, columns), make([]float64, columns)
			for column, weight := range m.Row(row) {
				listed[column] += weight
			}
			for column := range columns {
				dense[column] = entry(m, row, column)
				for s := range samples {
					wantY[row*samples+s] += dense[column] * x[column*samples+s]
					wantX[column*samples+s] += dense[column] * y[row*samples+s]
				}
			}
			near("Row", listed, dense)
			diagonal, want := make([]float64, min(rows-row, columns)), []float64{}
			m.AddDiagonal(diagonal, row, 0)
			for i := range diagonal {
				want = append(want, entry(m, row+i, i))
			}
			near("AddDiagonal", diagonal, want)
		}
		gotY, gotX, whole := slices.Clone(y), slices.Clone(x), slices.Clone(y)
		for part := range parts {
			m.MulAdd(gotY, x, samples, part, parts)
			m.MulAddTransposed(gotX, y, samples, part, parts)
		}
		near("MulAdd", gotY, wantY)
		near("MulAddTransposed", gotX, wantX)
		if m.MulAdd(whole, x, samples, 0, 1); !slices.Equal(whole, gotY) {
			t.Fatalf("%d parts round differently from one", parts)
		}
	}
}

func TestCheckNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*Matrix){
		"is 1x2, not 2x2":     func(m *Matrix) { m.Rows.Keys = m.Rows.Keys[1:] },
		"1 offsets":           func(m *Matrix) { m.Columns.Offsets = m.Columns.Offsets[1:] },
		"negative":            func(m *Matrix) { m.Columns.Offsets[0] = -1 },
		"reach weight 2 of 2": func(m *Matrix) { m.Taps.Offsets = []int32{0, 1} },
		"not finite":          func(m *Matrix) { m.Rows.Factors = []float64{1, math.NaN()} },
		"do not rise":         func(m *Matrix) { m.Taps.Keys[1] = 0 },
		"out of bounds":       func(m *Matrix) { m.Columns.Keys[0] = 1 << 40 },
	} {
		m := &Matrix{
			Rows: Side{Keys: []int64{0, 1}}, Columns: Side{Keys: []int64{1, 1}, Offsets: []int32{0, 1}},
			Taps: Side{Keys: []int64{0, 1}}, Weights: []float64{2, 3},
		}
		spoil(m)
		if err := m.Check(2, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %q", err, want)
		}
	}
}
