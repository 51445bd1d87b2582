package split

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
)

// Primes for the three classes of kernels.
var testRings = []struct {
	logN  int
	prime uint64
}{{11, 1<<46 - 110591}, {11, 1<<49 - 28671}, {12, 1<<61 - 139263}}

func TestSamplersHaveTheirDistributions(t *testing.T) {
	const n = 1 << 16
	q, s, drawn := testRings[0].prime, newSampler(n), make([]uint64, n)
	s.reseed(seed{1})
	moments := func() (mean, variance, largest float64) {
		for _, r := range drawn {
			x := float64(centred(r, q))
			mean, variance, largest = mean+x/n, variance+x*x/n, max(largest, math.Abs(x))
		}
		return mean, variance, largest
	}
	s.ternary(drawn, q)
	if mean, variance, largest := moments(); math.Abs(mean) > 0.015 || math.Abs(variance-2.0/3) > 0.01 || largest != 1 {
		t.Errorf("a secret has mean %v, variance %v and largest magnitude %v", mean, variance, largest)
	}
	s.addErrors(drawn, make([]int64, n), q)
	if mean, variance, largest := moments(); math.Abs(mean) > 0.05 || variance < 3.2*3.2 || variance > 10.8 || largest > errorBound {
		t.Errorf("errors have mean %v, variance %v and largest magnitude %v", mean, variance, largest)
	}
	s.uniform(drawn, q, 6)
	if _, variance, _ := moments(); math.Abs(12*variance/float64(q)/float64(q)-1) > 0.02 || slices.Max(drawn) >= q {
		t.Errorf("uniform residues have variance %v", variance)
	}
}

func randomProduct(random *rand.Rand, logN int) *tiling.Tiling {
	upTo := func(most int) int { return 1 + random.IntN(most) }
	for {
		p := &assisted.Product{Batch: upTo(5), Groups: upTo(3), Inputs: upTo(9), Outputs: upTo(9), WeightBits: 22, OutputScales: 1}
		p.Packing = assisted.Packing{Lanes: 1 << random.IntN(logN+1), Inputs: upTo(10), Outputs: upTo(10)}
		if random.IntN(8) == 0 {
			p.Inputs, p.Outputs, p.Packing.Inputs, p.Packing.Outputs = upTo(200), upTo(40), 1, 1
		}
		for range random.IntN(4) * min(p.Packing.Inputs-1, 1) {
			a := assisted.Axis{In: upTo(9), Out: upTo(6), Kernel: upTo(4), Stride: upTo(4), Dilation: upTo(3), Pad: random.IntN(4)}
			p.Axes, p.Packing.Tile = append(p.Axes, a), append(p.Packing.Tile, upTo(a.Out))
		}
		if t, err := tiling.New(p, logN); err == nil && t.Passes*(t.InBlocks+t.OutBlocks) < 300 {
			return t
		}
	}
}

// byDefinition convolves by plain loops.
func byDefinition(t *tiling.Tiling, x []float64, weights []int32) []float64 {
	y, taps := make([]float64, t.OutputSize()), t.RowLength/t.Inputs
	for i := range y {
		batch, output := i/t.OutPlane/(t.Groups*t.Outputs), i/t.OutPlane%(t.Groups*t.Outputs)
		for c, w := range weights[output*t.RowLength:][:t.RowLength] {
			position, tap, source, pitch, inside := i, c, 0, 1, true
			for _, a := range slices.Backward(t.Axes) {
				at := position%a.Out*a.Stride + tap%a.Kernel*a.Dilation - a.Pad
				inside = inside && at >= 0 && at < a.In
				position, tap, source, pitch = position/a.Out, tap/a.Kernel, source+at*pitch, pitch*a.In
			}
			if inside {
				y[i] += float64(w) * x[((batch*t.Groups+output/t.Outputs)*t.Inputs+c/taps)*t.InPlane+source]
			}
		}
	}
	return y
}

// oneProduct returns a program of one product, whose scales are all 1.
func oneProduct(t *testing.T, logN int, prime uint64, p *tiling.Tiling, matrix []int32) (*assisted.Program, []byte) {
	t.Helper()
	in, out := []int{p.InputSize()}, []int{p.OutputSize()}
	program := &assisted.Program{
		Plan: assisted.Plan{
			Spec: assisted.Spec{Inputs: []assisted.Tensor{{Shape: in}}, Outputs: []assisted.Tensor{{Shape: out}}},
			LogN: logN, Prime: prime, Products: []assisted.Product{*p.Product}, Results: []int{1}, Memory: assisted.Memory{Shared: 1 << 20},
			Ops: []assisted.Op{{Kind: "input", Shape: in}, {Kind: hostKind, Args: []int{0}, Shape: out, Limit: 1}},
		},
		Constants: []assisted.Constant{{Floats: slices.Repeat([]float64{1}, p.Groups*p.Inputs)}, {Floats: slices.Repeat([]float64{1}, p.Groups*p.Outputs)}},
		Matrices:  [][]int32{matrix},
	}
	var file bytes.Buffer
	if err := program.WriteWeights(&file); err != nil {
		t.Fatal(err)
	}
	sum := sha256.Sum256(file.Bytes())
	program.Plan.Weights = hex.EncodeToString(sum[:])
	return program, file.Bytes()
}

func evaluate(t *testing.T, plan *assisted.Plan, weights []byte, inputs ...[]float64) [][]float64 {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%+v: %v", plan.Products, err)
		}
	}
	enclave, err := NewEnclave(t.Context(), plan, bytes.NewReader(weights))
	check(err)
	host, err := NewHost(t.Context(), plan, bytes.NewReader(weights), 2)
	check(err)
	near, far := net.Pipe()
	go func() { _ = host.Serve(t.Context(), far) }()
	session, err := enclave.Connect(t.Context(), near)
	check(err)
	defer func() { check(session.Close()) }()
	request, err := plan.Spec.Request(inputs)
	check(err)
	reply, err := session.Answer(t.Context(), request)
	check(err)
	outputs, err := plan.Spec.Reply(reply)
	check(err)
	return outputs
}

func TestEveryPackingComputesTheConvolution(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	trials := 150
	if testing.Short() {
		trials = 24
	}
	for trial := range trials {
		r := testRings[trial%len(testRings)]
		p := randomProduct(random, r.logN)
		// Every fourth trial is the worst case: all the weights and all the inputs as large as they may be.
		draw := func() float64 { return 2*random.Float64() - 1 }
		if trial%4 == 0 {
			draw = func() float64 { return -math.Nextafter(1, 0) }
		}
		x, matrix := make([]float64, p.InputSize()), make([]int32, p.Groups*p.Outputs*p.RowLength)
		for i := range x {
			x[i] = draw()
		}
		for i := range matrix {
			matrix[i] = int32(draw() * float64(int(1)<<p.WeightBits/p.RowLength))
		}
		program, weights := oneProduct(t, r.logN, r.prime, p, matrix)
		got := evaluate(t, &program.Plan, weights, x)[0]
		// No error passes its bound, so this holds for certain.
		bound := (errorBound + 1) * float64(p.Packing.Outputs) * math.Ldexp(1.01, 2*p.WeightBits+1) / float64(r.prime)
		for i, want := range byDefinition(p, x, matrix) {
			if !(math.Abs(got[i]-want) <= bound+1e-6) {
				t.Fatalf("%+v: element %d is %v, want %v within %v", p.Product, i, got[i], want, bound)
			}
		}
	}
}

func TestSimulatedNoiseIsThatOfEncryption(t *testing.T) {
	random, r := rand.New(rand.NewPCG(4, 4)), testRings[0]
	p, err := tiling.New(&assisted.Product{
		Batch: 64, Groups: 1, Inputs: 50, Outputs: 40, WeightBits: 22, OutputScales: 1, Packing: assisted.Packing{Lanes: 16, Inputs: 8, Outputs: 16},
	}, r.logN)
	if err != nil {
		t.Fatal(err)
	}
	x, matrix := make([]float64, p.InputSize()), make([]int32, p.Outputs*p.Inputs)
	for i := range x {
		x[i] = random.Float64() - 0.5
	}
	for i := range matrix {
		matrix[i] = random.Int32N(160_000) - 80_000
	}
	program, weights := oneProduct(t, r.logN, r.prime, p, matrix)
	simulator, err := NewSimulator(program)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := simulator.Answer(t.Context(), [][]float64{x}, random, nil)
	if err != nil {
		t.Fatal(err)
	}
	simulated, err := program.Plan.Spec.Reply(reply)
	if err != nil {
		t.Fatal(err)
	}
	var actual, modelled float64
	encrypted := evaluate(t, &program.Plan, weights, x)
	for i, want := range byDefinition(p, x, matrix) {
		actual, modelled = math.Hypot(actual, encrypted[0][i]-want), math.Hypot(modelled, simulated[0][i]-want)
	}
	if ratio := actual / modelled; !(ratio > 0.85 && ratio < 1.15) {
		t.Errorf("encryption's error is %.2f times the simulation's", ratio)
	}
}
