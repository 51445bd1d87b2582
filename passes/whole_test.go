package passes

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

const wholeWidth = 6

func (b *builder) wholeInput(shape ...int) *tensor.Value {
	x := b.input(shape...)
	x.Op.(*tensor.Input).Integer = true
	return x
}

// sumOfPairs adds up each row of an input by a product, which the client may not do.
func (b *builder) sumOfPairs(rows int) *tensor.Value {
	return b.apply(&tensor.MatMul{}, b.wholeInput(1, rows, 2), b.wholeConstant(1, 1, 2, 1))
}

func (b *builder) wholeOutput(v *tensor.Value) *tensor.Program {
	p := b.output(v)
	p.Outputs[len(p.Outputs)-1].Integer = true
	return p
}

func (b *builder) wholeConstant(lo, hi int, shape ...int) *tensor.Value {
	data := make([]float64, tensor.Shape(shape).Size())
	for i := range data {
		data[i] = float64(lo + b.IntN(hi-lo+1))
	}
	return b.shaped(&tensor.Const{Data: data}, shape)
}

// wholeSamples draws inputs from lo to hi, with the ends and with ties far more often than chance would.
func (b *builder) wholeSamples(count, lo, hi int) [][][]float64 {
	samples := b.samples(count)
	for _, sample := range samples {
		for _, elements := range sample {
			for e := range elements {
				elements[e] = float64([]int{lo, hi, max(lo, 0), int(sample[0][0]), lo + b.IntN(hi-lo+1)}[min(b.IntN(12), 4)])
				elements[e] = min(max(elements[e], float64(lo)), float64(hi))
			}
		}
	}
	return samples
}

// randomWholeGraph applies some operators to two inputs. Divisors that vary take dozens of bootstraps, and may be left out.
func (b *builder) randomWholeGraph(operators int, dividesByValues bool) *tensor.Program {
	values := []*tensor.Value{b.wholeInput(1, wholeWidth), b.wholeInput(1, wholeWidth)}
	operand := func(lo, hi int) *tensor.Value {
		return []*tensor.Value{values[b.IntN(len(values))], b.wholeConstant(lo, hi), b.wholeConstant(lo, hi, wholeWidth)}[b.IntN(3)]
	}
	divisor := func() *tensor.Value {
		if dividesByValues && b.IntN(3) == 0 {
			// An odd number is not zero.
			return b.binary("add", b.binary("mul", values[b.IntN(2)], b.number(2)), b.number(1))
		}
		if dividesByValues && b.IntN(3) == 0 {
			return b.wholeConstant(1, 3000, wholeWidth)
		}
		return b.number([]float64{2, 3, 7, 10, 16, 60, 101, 256, 1024, -5}[b.IntN(10)])
	}
	pick := func(names ...string) string { return names[b.IntN(len(names))] }
	for range operators {
		x := values[len(values)-1]
		switch b.IntN(10) {
		case 0:
			x = b.binary("add", x, b.binary("mul", b.binary(pick("less", "lessequal", "equal"), x, operand(-9, 99)), b.number(5)))
		case 1:
			x = b.binary(pick("max", "min"), x, operand(-99, 999))
		case 2:
			x = b.unary(pick("abs", "relu", "sign"), b.binary("sub", x, operand(0, 99)))
		case 3:
			x = b.binary(pick("mod", "fmod"), x, divisor())
		case 4:
			x = b.unary(pick("floor", "ceil", "round", "trunc"), b.binary("div", x, divisor()))
		case 5:
			x = b.binary(pick("bitand", "bitor", "bitxor"), x, operand(-300, 3000))
		case 6:
			rows := []int{5, 16, 100, 256}[b.IntN(4)]
			index := b.binary("mod", b.binary("add", x, values[0]), b.number(float64(rows)))
			x = b.shaped(&tensor.Reshape{}, x.Shape, b.apply(&tensor.Embed{Rows: rows, Table: constant(b.wholeConstant(-50, 200, rows))}, index))
		case 7:
			x = b.apply(&tensor.MatMul{}, x, b.wholeConstant(-1, 1, wholeWidth, wholeWidth))
		case 8:
			x = b.binary("sub", x, b.apply(&tensor.Reduce{Name: pick("max", "min"), Axes: []int{1}}, x))
		default:
			x = b.binary("add", x, b.apply(&tensor.ArgMax{Axis: 1}, x))
		}
		values = append(values, x)
	}
	return b.wholeOutput(b.binary("add", values[len(values)-1], values[1]))
}

func constant(v *tensor.Value) []float64 { return v.Op.(*tensor.Const).Data }

func requireExact(t testing.TB, p *tensor.Program, evaluate evaluator, samples [][][]float64) {
	t.Helper()
	for _, sample := range samples {
		got, err := evaluate(sample)
		// The reference's own floats, and those of a table's slope, are whole only to rounding.
		if want := must(p.Run(sample)); err != nil || !slices.EqualFunc(slices.Concat(got...), slices.Concat(want...), func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			t.Fatalf("%v gives %v, %v, want %v\n%s", sample, got, err, want, textOf(p))
		}
	}
}

var wholeRanges = [][2]int{{0, 15}, {-100, 100}, {0, 4095}, {-30000, 30000}, {0, 65535}}

func TestRandomWholeGraphsAreSpelledExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		b, ends := newBuilder(seed), wholeRanges[seed%5]
		p := b.randomWholeGraph(1+b.IntN(3), true)
		options := Options{Lo: float64(ends[0]), Hi: float64(ends[1]), Tolerance: tolerance, Memory: 12 << 30, StopAfter: "discrete"}
		requireExact(t, p, compile(t, p, options).Tensor.Run, b.wholeSamples(30, ends[0], ends[1]))
	}
}

func TestRandomWholeGraphsAreExactUnderNoise(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			b, ends := newBuilder(seed), wholeRanges[seed%5]
			p := b.randomWholeGraph(1+b.IntN(2), false)
			r := compile(t, p, Options{Samples: b.wholeSamples(64, ends[0], ends[1]), Tolerance: tolerance, Memory: 12 << 30})
			requireExact(t, p, simulated(r.HE), b.wholeSamples(50, ends[0], ends[1]))
			if r.Report.FailureProbability > 0x1p-40 || r.Report.Bootstraps > 0 && r.Report.FailureProbability == 0 {
				t.Errorf("the report gives a failure probability of %g", r.Report.FailureProbability)
			}
		})
	}
}

// Every slot of a ciphertext is tried, and the greatest error must lie far inside the bound, which is 30 deviations.
func TestTablesShareABootstrapAndAreExactEncrypted(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes keys at log N 15")
	}
	const size, rows = 4096, 16
	b := newBuilder(1)
	index := b.binary("mod", b.sumOfPairs(size), b.number(rows))
	for range 2 {
		b.wholeOutput(b.apply(&tensor.Embed{Rows: rows, Table: constant(b.wholeConstant(0, rows, rows))}, index))
	}
	p := b.program
	r := compile(t, p, Options{Lo: -500, Hi: 500, Tolerance: tolerance, Memory: 12 << 30})
	if !slices.ContainsFunc(r.HE.Values, func(v *he.Value) bool { _, isSine := v.Op.(*he.Sine); return isSine }) || r.Report.Bootstraps != 1 {
		t.Fatalf("there are %d bootstraps, or no sine", r.Report.Bootstraps)
	}
	requireExact(t, p, encrypted(t, r.HE), b.wholeSamples(2, -500, 500))
}

func TestAnIndexOutsideItsTableIsFlagged(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rows, width int }{{40, 1}, {200, 1}, {700, 1}, {40, 3}} {
		b := newBuilder(1)
		index := b.sumOfPairs(2)
		table := constant(b.wholeConstant(0, 9, c.rows*c.width))
		if c.rows == 200 {
			// This one is the index itself, but for its ends.
			floats.Span(table, 0, 199)
		}
		p := b.wholeOutput(b.apply(&tensor.Embed{Rows: c.rows, Table: table}, index))
		half := c.rows / 2
		evaluate := simulated(compile(t, p, Options{Samples: b.wholeSamples(64, 0, half-1), Tolerance: tolerance, Memory: 12 << 30}).HE)
		requireExact(t, p, evaluate, append(b.wholeSamples(20, 0, half-1), [][]float64{{-1, -2, float64(half), float64(half - 1)}}))
		if got, err := evaluate([][]float64{{0, 0, float64(half), float64(half)}}); !errors.Is(err, runtime.ErrOutOfRange) {
			t.Errorf("row %d of %d gives %v, %v", 2*half, c.rows, got, err)
		}
	}
}

func TestSixteenBitsAreDividedByEncryptedNumbers(t *testing.T) {
	if testing.Short() {
		t.Skip("it plans a hundred bootstraps")
	}
	t.Parallel()
	b := newBuilder(1)
	x, y := b.wholeInput(1, 2), b.wholeInput(1, 2)
	p := b.wholeOutput(b.unary("trunc", b.binary("div", x, y)))
	evaluate := simulated(compile(t, p, Options{Samples: b.wholeSamples(64, 1, 65535), Tolerance: tolerance, Memory: 12 << 30}).HE)
	requireExact(t, p, evaluate, append(b.wholeSamples(20, 1, 65535), [][]float64{{65535, -77}, {3, 5}}))
	if got, err := evaluate([][]float64{{5, 5}, {0, 1}}); !errors.Is(err, runtime.ErrOutOfRange) {
		t.Errorf("a division by zero gives %v, %v", got, err)
	}
}

func TestWhatIsTooWideIsRefusedWithItsNode(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"mod", "less", "equal", "max", "bitxor"} {
		b := newBuilder(1)
		product := b.binary("mul", b.wholeInput(1, 2), b.wholeInput(1, 2))
		// What follows must not go by the bounds of a stand-in.
		p := b.wholeOutput(b.binary("min", b.binary(name, product, b.wholeInput(1, 2)), b.number(7)))
		_, err := Run(t.Context(), p, Options{Lo: 1, Hi: 65535, EncryptedTail: true, Tolerance: tolerance, Memory: 12 << 30})
		if err == nil || !strings.Contains(err.Error(), `node "n4"`) || !strings.Contains(err.Error(), "width of 24 bits") {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestOddWholeGraphsAreSpelledExactly(t *testing.T) {
	t.Parallel()
	list := func(b *builder, data ...float64) *tensor.Value {
		return b.shaped(&tensor.Const{Data: data}, []int{len(data)})
	}
	for name, f := range map[string]func(b *builder, x, y *tensor.Value) *tensor.Value{
		"a product of all": func(b *builder, x, _ *tensor.Value) *tensor.Value {
			return b.binary("mod", b.apply(&tensor.Reduce{Name: "mul", Axes: []int{1}}, x), b.number(7))
		},
		"a power's bits": func(b *builder, x, y *tensor.Value) *tensor.Value {
			return b.binary("bitxor", b.binary("pow", x, b.number(2)), y)
		},
		"a power of two": func(b *builder, x, y *tensor.Value) *tensor.Value {
			return b.binary("bitor", b.binary("pow", b.number(2), b.binary("mod", x, b.number(9))), y)
		},
		"a huge divisor": func(b *builder, x, y *tensor.Value) *tensor.Value {
			return b.binary("mod", b.shaped(&tensor.Gather{Index: make([]int32, 9)}, []int{1, 9}, b.binary("mul", x, y)), list(b, 3, 5, 7, 9, 11, 13, 15, 17, 1<<25+3))
		},
		"a foregone winner": func(b *builder, x, _ *tensor.Value) *tensor.Value {
			return b.apply(&tensor.Embed{Rows: 2, Table: []float64{5, 8}}, b.apply(&tensor.ArgMax{Axis: 1}, b.binary("add", x, list(b, 0, 1000))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuilder(1)
			p := b.wholeOutput(f(b, b.wholeInput(1, 2), b.wholeInput(1, 2)))
			options := Options{Hi: 99, Tolerance: tolerance, Memory: 12 << 30, StopAfter: "simplify"}
			requireExact(t, p, compile(t, p, options).Tensor.Run, b.wholeSamples(30, 0, 99))
		})
	}
}

// A comparison that the bounds decide leaves no table, and is right only while the client keeps to those bounds.
func TestBoundsThatDecidedSomethingAreHeld(t *testing.T) {
	t.Parallel()
	b := newBuilder(1)
	// With a code beside it, an input that nothing reads is not sent.
	isSmall := b.binary("less", b.sumOfPairs(1), b.number(1000))
	p := b.wholeOutput(b.binary("add", isSmall, b.apply(&tensor.Embed{Rows: 10, Table: constant(b.wholeConstant(0, 9, 10))}, b.wholeInput(1, 1))))
	samples := b.wholeSamples(64, 0, 9)
	evaluate := simulated(compile(t, p, Options{Samples: samples, Tolerance: tolerance, Memory: 12 << 30}).HE)
	requireExact(t, p, evaluate, samples[:5])
	for _, x := range []float64{100, 900} {
		if got, err := evaluate([][]float64{{x, x}, {3}}); !errors.Is(err, runtime.ErrOutOfRange) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

// BenchmarkLookUps reads a table at an index that the server computes, in every slot of a ciphertext. Its time is for each value.
func BenchmarkLookUps(bench *testing.B) {
	for _, c := range []struct{ bits, size int }{{4, 1 << 14}, {8, 1 << 15}} {
		bench.Run(fmt.Sprint(c.bits, "bits"), func(bench *testing.B) {
			b, rows := newBuilder(1), 1<<c.bits
			p := b.wholeOutput(b.apply(&tensor.Embed{Rows: rows, Table: constant(b.wholeConstant(0, rows-1, rows))}, b.binary("mod", b.sumOfPairs(c.size), b.number(float64(rows)))))
			r := compile(bench, p, Options{Hi: 255, Tolerance: tolerance, Memory: 12 << 30})
			if r.Report.Bootstraps == 0 {
				bench.Fatal("the table takes no bootstrap")
			}
			evaluate, samples := encrypted(bench, r.HE), b.wholeSamples(1, 0, 255)
			for bench.Loop() {
				requireExact(bench, p, evaluate, samples)
			}
			bench.ReportMetric(1e6*bench.Elapsed().Seconds()/float64(bench.N*c.size), "µs/value")
			bench.ReportMetric(float64(r.Report.Bootstraps), "bootstraps")
			bench.ReportMetric(float64(r.Report.LogN), "logN")
			bench.ReportMetric(math.Log2(r.Report.FailureProbability), "log2-failure")
		})
	}
}
