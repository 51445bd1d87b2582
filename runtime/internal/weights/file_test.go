package weights

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/stencil"
)

func written(t *testing.T, constants ...Constant) []byte {
	t.Helper()
	var content bytes.Buffer
	hash, err := Write(&content, constants)
	if err != nil || hash != fmt.Sprintf("%x", sha256.Sum256(content.Bytes())) {
		t.Fatalf("got hash %s: %v", hash, err)
	}
	return content.Bytes()
}

func expandAll(t *testing.T, content []byte) (constants []Constant, err error) {
	t.Helper()
	in, err := wire.NewReader(bytes.NewReader(content), wire.Weights)
	if err != nil {
		t.Fatal(err)
	}
	f := &file{again: func() io.ReaderAt { return bytes.NewReader(content) }, plan: &program.MemoryPlan{Budget: 1 << 24}}
	sources, err := f.index(t.Context(), in)
	for i := 0; i < len(sources) && err == nil; i++ {
		constants = append(constants, nil)
		constants[i], err = sources[i]()
	}
	return constants, err
}

func list[T any](n int, at func(int) T) (items []T) {
	for i := range n {
		items = append(items, at(i))
	}
	return items
}

// randomConstants fills every field, and shares a tensor and a pattern. The constants need not be valid.
func randomConstants(r *rand.Rand) []Constant {
	small := func(int) int32 { return r.Int32N(5) - 1 }
	numbers := func(n int) []float64 { return list(n, func(int) float64 { return float64(small(0)) / 3 }) }
	tensor, pattern := numbers(20), list(9, small)
	vector := func(int) Vector {
		return []Vector{{}, {Values: numbers(r.IntN(9))}, {numbers(3), pattern}, {numbers(2), list(4, small)}}[r.IntN(4)]
	}
	side := func() stencil.Side {
		return stencil.Side{Keys: list(r.IntN(20), func(int) int64 { return r.Int64() }), Offsets: list(r.IntN(20), small), Factors: numbers(r.IntN(20))}
	}
	return list(1+r.IntN(4), func(int) Constant {
		if r.IntN(4) == 0 {
			return &Polynomial{Level: r.IntN(9), Coefficients: numbers(5)}
		}
		return &LinearMap{
			Level: 1, Width: 2, Period: 3, Count: 4, Block: 5, Window: 6, Radix: 7, Lanes: r.IntN(9), Bias: list(r.IntN(3), vector),
			Diagonals: list(r.IntN(9), func(i int) Diagonal {
				return Diagonal{Out: i / 4, In: i % 2, Giant: 8 * i, Baby: -r.IntN(9), Values: vector(i)}
			}),
			Terms: list(r.IntN(3), func(i int) stencil.Term {
				weights := [][]float64{nil, tensor, numbers(7)}[r.IntN(3)]
				return stencil.Term{First: i, Period: 8, Matrix: &stencil.Matrix{Rows: side(), Columns: side(), Taps: side(), Weights: weights}}
			}),
		}
	})
}

func TestAnyConstantsReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := randomConstants(r)
		if got, err := expandAll(t, written(t, want...)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the constants read back changed, or: %v", err)
		}
	}
}

func TestDamageBehindValidChecksumsIsAnErrorOrOtherConstants(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		constants := randomConstants(r)
		content := written(t, constants...)
		// Each record is one chunk: a head of 8 bytes, and a checksum after it.
		var damaged bytes.Buffer
		w := wire.NewWriter(&damaged, wire.Weights)
		for rest := content[16:]; len(rest) > 12; {
			record := slices.Clone(rest[8:][:int(rest[0])|int(rest[1])<<8])
			if rest = rest[len(record)+12:]; r.IntN(2) == 0 {
				record[r.IntN(len(record))] ^= 1 << r.IntN(8)
			}
			w.Bytes(record)
			_ = w.EndRecord()
		}
		_ = w.Close()
		if _, err := expandAll(t, damaged.Bytes()); err != nil && !bytes.Contains([]byte(err.Error()), []byte("weights is corrupt")) {
			t.Fatalf("the error does not blame the file: %v", err)
		}
	}
}

const size = 64

// product multiplies each of some tokens, which lie side by side, by a square matrix of that size.
func product(weights []float64, tokens int) *LinearMap {
	slots := size * tokens
	side := func(stride int32) stencil.Side {
		return stencil.Side{
			Keys:    list(slots, func(s int) int64 { return int64(s % tokens) }),
			Offsets: list(slots, func(s int) int32 { return int32(s/tokens) * stride }),
			Factors: list(slots, func(s int) float64 { return 1 / float64(3+s/tokens) }),
		}
	}
	matrix := &stencil.Matrix{Rows: side(size), Columns: side(1), Taps: stencil.Side{Keys: []int64{0}}, Weights: weights}
	return &LinearMap{
		Level: 1, Width: slots, Period: slots, Count: 1, Terms: []stencil.Term{{Period: slots, Matrix: matrix}},
		Diagonals: list(size, func(k int) Diagonal { return Diagonal{Giant: k &^ 7 * tokens, Baby: k & 7 * tokens} }),
		Bias:      []Vector{{Values: list(slots, func(s int) float64 { return weights[s/tokens] })}},
	}
}

func TestEachWeightIsStoredOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	weights := list(size*size, func(int) float64 { return float64(float32(r.NormFloat64())) })
	one, many := written(t, product(weights, 1)), written(t, product(weights, 512))
	if len(one) > 4*size*size+24*size+200 || len(many) > len(one)*21/20 {
		t.Errorf("%d weights take %d bytes for one token, and %d for many", len(weights), len(one), len(many))
	}
	shared := written(t, product(weights, 1), product(weights, 2))
	copied := written(t, product(weights, 1), product(slices.Clone(weights), 2))
	if !bytes.Equal(shared, copied) || len(shared) > len(one)+24*size+200 {
		t.Errorf("two maps take %d bytes with one tensor, and %d with copies of it", len(shared), len(copied))
	}
}

func TestEqualPatternsAreStoredOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	pattern := list(1024, func(int) int32 { return r.Int32N(50) })
	write := func(index func() []int32) []byte {
		return written(t, &LinearMap{Diagonals: list(10, func(int) Diagonal { return Diagonal{Values: Vector{[]float64{1}, index()}} })})
	}
	shared, copied := write(func() []int32 { return pattern }), write(func() []int32 { return slices.Clone(pattern) })
	if !bytes.Equal(shared, copied) || len(shared) > 2*len(pattern) {
		t.Errorf("the file takes %d bytes with one pattern, and %d with copies of it", len(shared), len(copied))
	}
}
