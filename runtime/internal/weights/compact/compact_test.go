package compact

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// read parses the only record of a file.
func read[T any](t testing.TB, record []byte, parse func(*Reader) T) (T, error) {
	t.Helper()
	var file bytes.Buffer
	w := wire.NewWriter(&file, wire.Weights)
	w.Bytes(record)
	if err := w.EndRecord(); err != nil {
		t.Fatal(err)
	}
	r, err := wire.NewReader(&file, wire.Weights)
	if err != nil {
		t.Fatal(err)
	}
	r.BeginRecord()
	return parse(&Reader{Reader: r, Room: 1 << 25}), r.EndRecord()
}

// tableSize and numbersSize also check that the list reads back.
func tableSize[T int | int32 | int64](t *testing.T, table []T) int {
	t.Helper()
	record := AppendTable(nil, table)
	if got, err := read(t, record, ReadTable[T]); err != nil || !slices.Equal(got, table) {
		t.Fatalf("a table of %d reads back changed, or: %v", len(table), err)
	}
	return len(record)
}

func numbersSize(t *testing.T, numbers []float64) int {
	t.Helper()
	record := AppendNumbers(nil, numbers)
	got, err := read(t, record, ReadNumbers)
	if err != nil || !slices.EqualFunc(got, numbers, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
		t.Fatalf("a list of %d reads back changed, or: %v", len(numbers), err)
	}
	return len(record)
}

func tabulate[T any](n int, at func(int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = at(i)
	}
	return list
}

// patchwork mixes noise, extremes, and shifted copies of what came before.
func patchwork(r *rand.Rand) (table []int64) {
	for range r.IntN(12) {
		shift, distance, kind := r.Int64N(3), 1+r.IntN(len(table)+1), r.IntN(4)
		for range r.IntN(40) {
			switch {
			case kind == 0:
				table = append(table, []int64{math.MinInt64, math.MaxInt64, math.MinInt32, math.MaxInt32, -1}[r.IntN(5)])
			case kind == 1 || distance > len(table):
				table = append(table, r.Int64N(4)-1)
			default:
				table = append(table, shifted(table[len(table)-distance], shift, -1))
			}
		}
	}
	return table
}

func TestAnyListReadsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	odd := []float64{0, math.Copysign(0, -1), 0.1, 1e300, math.Inf(-1), math.NaN(), 0x1p-149}
	for range 1000 {
		table, kinds := patchwork(r), 1+r.IntN(len(odd))
		tableSize(t, table)
		tableSize(t, tabulate(len(table), func(i int) int32 { return int32(table[i]) }))
		numbersSize(t, tabulate(len(table), func(i int) float64 { return float64(table[i]) }))
		numbersSize(t, tabulate(len(table), func(i int) float64 { return odd[uint64(table[i])%uint64(kinds)] }))
	}
}

// image lays out 64 channels of side × side pixels, gap × gap channels to a plane, with idle slots after each
// row and each plane. Every other gap in a row is idle too if sparse.
func image[T any](side, gap int, sparse bool, idle T, at func(channel, y, x int) T) (slots []T) {
	for plane := range 64 / (gap * gap) {
		for y := range side * gap {
			for x := range side * gap {
				if slots = append(slots, at((plane*gap+y%gap)*gap+x%gap, y/gap, x/gap)); sparse {
					slots = append(slots, idle)
				}
			}
			slots = append(slots, idle, idle, idle)
		}
		slots = append(slots, slices.Repeat([]T{idle}, 5*side)...)
	}
	return slots
}

func TestTheSizeHardlyDependsOnThePixels(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	own := tabulate(64, func(int) float64 { return r.NormFloat64() })
	shared := tabulate(64, func(int) float64 { return math.Ldexp(1, r.IntN(3)) })
	for _, gap := range []int{1, 2, 4} {
		for _, sparse := range []bool{false, true} {
			sizes := func(side int) []int {
				return []int{
					tableSize(t, image(side, gap, sparse, -1, func(_, y, x int) int64 { return int64(y*(side+2) + x) })),
					tableSize(t, image(side, gap, sparse, 0, func(c, _, _ int) int32 { return int32(9 * c) })),
					numbersSize(t, image(side, gap, sparse, 0, func(c, _, _ int) float64 { return own[c] })),
					numbersSize(t, image(side, gap, sparse, 1, func(c, _, _ int) float64 { return shared[c] })),
					numbersSize(t, image(side, gap, sparse, 0, func(c, y, x int) float64 { return own[c] + float64(min(y, 1)+2*min(x, 1)) })),
				}
			}
			few, many := sizes(7), sizes(56)
			for i := range few {
				if many[i] > 2*few[i]+100 || many[i] > 5000 {
					t.Errorf("gap %d, sparse %t: list %d takes %d bytes, and %d for 64 times the pixels", gap, sparse, i, few[i], many[i])
				}
			}
		}
	}
}

func TestWeightsTakeTheirOwnPrecision(t *testing.T) {
	const n = 200_000
	r := rand.New(rand.NewPCG(5, 6))
	keeping := func(bits int) func(int) float64 {
		return func(int) float64 {
			return math.Float64frombits(math.Float64bits(r.NormFloat64()) >> (52 - bits) << (52 - bits))
		}
	}
	for name, c := range map[string]struct {
		at    func(int) float64
		bytes float64
	}{
		"float64":  {keeping(52), 8},
		"float32":  {keeping(23), 4},
		"float16":  {keeping(10), 2.4},
		"bfloat16": {keeping(7), 1.6},
		"int8":     {func(int) float64 { return 0.013 * float64(r.IntN(256)-128) }, 1.02},
		"ternary":  {func(int) float64 { return float64(r.IntN(3) - 1) }, 0.25},
	} {
		if size := numbersSize(t, tabulate(n, c.at)); float64(size) > c.bytes*n+30 {
			t.Errorf("%s takes %.2f bytes, not %g", name, float64(size)/n, c.bytes)
		}
	}
}

func TestMalformedListsAreRefused(t *testing.T) {
	ints := func(xs ...int) (b []byte) {
		for _, x := range xs {
			b = AppendInt(b, x)
		}
		return b
	}
	one := []byte{0, 0, 0x80, 0x3f}
	tabled := func(table ...int) []byte { return slices.Concat(ints(tabledPlaces, 4, 1), one, ints(table...)) }
	for want, record := range map[string][]byte{
		"is 3, and not from 0 to 2":   ints(3),
		"a float has 5 bytes":         ints(plain, 5, 0),
		"is -1, and not from 0":       ints(plain, 4, -1),
		"exceeds the server's memory": ints(plain, 8, math.MaxInt32),
		"ends early":                  ints(plain, 8, 2),
		"more than 64 bits":           bytes.Repeat([]byte{0xff}, 11),
		"uses number 0 of 0":          ints(packedPlaces, 4, 0, 1),
		"uses number -1 of 1":         tabled(1, 0, 1, -1),
		"is 9, and not from 0 to 8":   tabled(8, 0, 9),
		"is 8, and not from 1 to 7":   tabled(8, 0, 1, 0, 8, 1, 0),
		"is 2, and not from 1 to 1":   tabled(8, 0, 1, 0, 7, 2, 0),
	} {
		if _, err := read(t, record, ReadNumbers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %q", err, want)
		}
	}
}
