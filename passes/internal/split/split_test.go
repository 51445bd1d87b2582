package split

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/assisted"
)

func normal(random *rand.Rand, count int) []float64 {
	numbers := make([]float64, count)
	for i := range numbers {
		numbers[i] = random.NormFloat64()
	}
	return numbers
}

func TestEveryMatMulWithWeightsGoesToTheHost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		inner := 1 + random.IntN(4)
		shapes := []tensor.Shape{{1 + random.IntN(4), inner}, {inner, 1 + random.IntN(4)}}
		for range random.IntN(4) {
			size := 1 + random.IntN(3)
			for i := range shapes {
				shapes[i] = slices.Insert(shapes[i], 0, [2]int{1, size}[random.IntN(2)])
			}
		}
		if i := random.IntN(2); len(shapes[i]) > 2 {
			shapes[i] = shapes[i][random.IntN(2):]
		}
		p, args, known := &tensor.Program{}, make([]*tensor.Value, 2), random.IntN(2)
		args[1-known] = p.Add(&tensor.Input{Name: "x"}, shapes[1-known], nil)
		args[known] = p.Add(&tensor.Const{Data: normal(random, shapes[known].Size())}, shapes[known], nil)
		shape, err := tensor.Infer(&tensor.MatMul{}, shapes...)
		if err != nil {
			t.Fatal(err)
		}
		p.Outputs = []tensor.Output{{Name: "y", Value: p.Add(&tensor.MatMul{}, shape, nil, args...)}}

		divided, err := Run(t.Context(), p, "")
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(divided.Values, func(v *tensor.Value) bool { return constant(v) != nil }) {
			t.Fatalf("%v: the enclave keeps the weights", shapes)
		}
		x := [][]float64{normal(random, shapes[1-known].Size())}
		want, _ := p.Run(x)
		got, err := divided.Run(x)
		if err != nil || !slices.EqualFunc(got[0], want[0], func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Fatalf("%v with weights in place %d: got %v, %v, want %v", shapes, known, got, err, want)
		}
	}
}

const twoLayers = `%0 = input : 1x2 name="x" batched
%1 = const : 2x2 data=[1 2 3 4] from "first" (Gemm)
%2 = matmul(%0, %1) : 1x2 from "first" (Gemm)
%3 = relu(%2) : 1x2 from "act" (Relu)
%4 = const : 2x1 data=[5 6] from "second" (Gemm)
%5 = matmul(%3, %4) : 1x1 from "second" (Gemm)
output %5 name="y" batched
`

func TestTheSplitShowsInTheText(t *testing.T) {
	p, err := tensor.Parse(twoLayers)
	if err != nil {
		t.Fatal(err)
	}
	divided, err := Run(t.Context(), p, "second")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Pack(t.Context(), divided, Rings[0], 0); err != nil {
		t.Fatal(err)
	}
	var text, again strings.Builder
	_ = divided.Print(&text, true)
	want := strings.Join(strings.SplitAfter(twoLayers, "\n")[:4], "") + `%4 = host(%3) : 1x1 filters=[1 2] weights=[5 6] groups=1 packing={lanes=256 inputs=2 outputs=1} from "second" (Gemm)
output %4 name="y" batched
`
	if text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
	parsed, err := tensor.Parse(want)
	if err != nil || parsed.Verify() != nil || parsed.Print(&again, true) != nil || again.String() != want {
		t.Errorf("the text parses to\n%s%v", &again, err)
	}

	_, err = Run(t.Context(), p, "third")
	if err == nil || !strings.Contains(err.Error(), `"first", "second"`) {
		t.Errorf("an unknown node gives the error %v", err)
	}
}

func TestQuantizedRowsStayWithinTheirBound(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		taps := 1 + random.IntN(9)
		p := &assisted.Product{Groups: 1 + random.IntN(3), Inputs: 1 + random.IntN(40), Outputs: 1 + random.IntN(6), WeightBits: 18}
		length := p.Inputs * taps
		weights := normal(random, p.Groups*p.Outputs*length)
		for i := range weights {
			// Channels come in all units, and some are unused.
			weights[i] *= [4]float64{1, 1e-9, 1e12, 0}[i/taps%p.Inputs%4] * float64(min(i/length%5, 1))
		}
		matrix, inputs, outputs := quantize(p, weights)
		for o, scale := range outputs {
			sum := 0.0
			for c, w := range matrix[o*length:][:length] {
				step := scale * inputs[o/p.Outputs*p.Inputs+c/taps]
				if sum += math.Abs(float64(w)); !(math.Abs(float64(w)*step-weights[o*length+c]) <= 0.5001*step) {
					t.Fatalf("weight %v became %d steps of %v", weights[o*length+c], w, step)
				}
			}
			if bound := math.Ldexp(1, p.WeightBits); sum > bound || scale > 0 && sum < 0.99*bound {
				t.Fatalf("a row's magnitudes add up to %v", sum)
			}
		}
	}
}
