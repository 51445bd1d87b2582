package bootstrap

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parameters returns a recipe's chain of real primes, with one level above Reserve.
func parameters(logN, scaleBits, special int, r Recipe) runtime.ParametersLiteral {
	sizes := slices.Concat([]int{r.BaseBits}, slices.Repeat([]int{scaleBits}, r.Literal.Reserve+1), r.OwnBits)
	var primes []uint64
	for _, size := range slices.Concat(sizes, slices.Repeat([]int{49}, special)) {
		q := uint64(1)<<size + 1 - 2<<logN
		for slices.Contains(primes, q) || !new(big.Int).SetUint64(q).ProbablyPrime(0) {
			q -= 2 << logN
		}
		primes = append(primes, q)
	}
	p := runtime.ParametersLiteral{
		LogN: logN, Q: primes[:len(sizes)], P: primes[len(sizes):], Special: slices.Repeat([]int{special}, len(sizes)),
		Scale: math.Exp2(float64(scaleBits)), Bootstrap: &r.Literal,
	}
	for level := range r.Literal.Reserve + 1 {
		p.Special[level] = 2
	}
	return p
}

func TestRecipesMeetTheirDeviation(t *testing.T) {
	for _, logN := range []int{15, 16} {
		for _, periods := range [][]int{{1}, {32}, {1024, 32}, {4096, 8192, 16384}, {1 << (logN - 1)}} {
			for precision := 10; precision <= 18; precision += 2 {
				deviation, scaleBits := math.Exp2(-float64(precision)), max(precision+logN, 28)
				recipes, least := Recipes(logN, scaleBits, periods, deviation), 0
				if len(recipes) == 0 || len(recipes) > 4 {
					t.Errorf("log N %d, periods %v, %d bits: there are %d recipes", logN, periods, precision, len(recipes))
				}
				for _, r := range recipes {
					p := parameters(logN, scaleBits, 3, r)
					_, err := runtime.NewParameters(p)
					must(t, err)
					size := r.BaseBits + r.Literal.Reserve*scaleBits + sum(r.OwnBits)
					if size <= least || r.BaseBits < scaleBits+6 || precision <= 16 && slices.Max(r.OwnBits) > 50 {
						t.Errorf("log N %d, %d bits: %+v is out of order or has unfit primes", logN, precision, r)
					}
					least = size
					for _, period := range periods {
						if got := he.BootstrapDeviation(p, period); !(got <= deviation) {
							t.Errorf("log N %d, period %d: %+v keeps %.2f bits, not %d", logN, period, r, -math.Log2(got), precision)
						}
					}
				}
			}
		}
	}
}

func TestLessPrecisionTakesFewerBits(t *testing.T) {
	least := math.MaxInt
	for precision := 18.0; precision >= 10; precision -= 2 {
		r := Recipes(15, 33, []int{1024}, math.Exp2(-precision))[0]
		if size := sum(r.OwnBits); size >= least {
			t.Errorf("%g bits take %d, and more took %d", precision, size, least)
		}
		least = sum(r.OwnBits)
	}
}

func TestImpossibleRequestsHaveNoRecipe(t *testing.T) {
	for name, recipes := range map[string][]Recipe{
		"below the result's rounding": Recipes(16, 28, []int{32768}, 0x1p-16),
		"beyond any prime":            Recipes(16, 54, []int{32768}, 0x1p-35),
		"small ring":                  Recipes(13, 28, []int{64}, 0x1p-10),
		"no period":                   Recipes(15, 28, nil, 0x1p-10),
		"long period":                 Recipes(15, 28, []int{32768}, 0x1p-10),
		"odd period":                  Recipes(15, 28, []int{12}, 0x1p-10),
		"no deviation":                Recipes(15, 28, []int{64}, 0),
	} {
		if len(recipes) != 0 {
			t.Errorf("%s: %+v", name, recipes)
		}
	}
}

// This goes from a recipe through the key file to a decrypted result, with secure parameters.
func TestARecipeBootstraps(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes keys at log N 15")
	}
	const logN, scaleBits, period, deviation = 15, 30, 1024, 0x1p-14
	recipes := Recipes(logN, scaleBits, []int{period}, deviation)
	literal := parameters(logN, scaleBits, 7, recipes[len(recipes)-1])
	params, err := runtime.NewParameters(literal)
	must(t, err)
	var keys []runtime.Key
	for _, key := range params.BootstrapKeys(period, literal.Top()) {
		at := slices.IndexFunc(keys, func(k runtime.Key) bool {
			return k.Kind == key.Kind && k.Step == key.Step && literal.Special[k.Level] == literal.Special[key.Level]
		})
		if at < 0 {
			keys = append(keys, key)
		} else {
			keys[at].Level = max(keys[at].Level, key.Level)
		}
	}
	all := func(x float64) runtime.Spread { return runtime.Spread{Values: []float64{x}} }
	layout := runtime.Layout{Period: period, Count: 1, Runs: []runtime.Run{{Length: period, Stride: 1}}}
	program, err := runtime.NewProgram(runtime.Spec{
		ID: "b007", Parameters: literal, Keys: keys,
		Inputs: []runtime.Input{{
			Shape: []int{period}, Shift: all(0), Scale: all(1), Lo: all(-1), Hi: all(1), Level: literal.Bootstrap.Reserve, Layout: layout,
		}},
		Results: []runtime.Result{{Size: period, Level: literal.Top(), Layout: layout, Limit: 2, Grid: 0x1p-20, Scale: 1}},
		Outputs: []runtime.Output{{Shape: []int{period}}},
	})
	must(t, err)
	secret, err := program.NewSecretKey()
	must(t, err)
	var file bytes.Buffer
	must(t, program.WriteKeys(t.Context(), &file, secret))
	loaded, err := program.ReadKeys(t.Context(), &file)
	must(t, err)
	weights, err := program.NewWeights(t.Context(), nil)
	must(t, err)

	values, random := make([]float64, period), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = 2*random.Float64() - 1
	}
	request, err := program.Encrypt(secret, [][]float64{values})
	must(t, err)
	stages := map[string]time.Duration{}
	response, err := program.Evaluate(t.Context(), func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		return []*runtime.Value{e.Bootstrap(in[0], period, literal.Top(), 1)}
	}, weights, loaded, request, runtime.Options{Stages: func(stage string, took time.Duration) { stages[stage] += took }})
	must(t, err)
	outputs, err := program.Decrypt(secret, response)
	must(t, err)
	variance := 0.0
	for i, got := range outputs[0] {
		variance += (got - values[i]) * (got - values[i]) / period
	}
	got, model := math.Sqrt(variance), he.BootstrapDeviation(literal, period)
	t.Logf("the error is 2^%.2f, the model gives 2^%.2f, and the stages took %v", math.Log2(got), math.Log2(model), stages)
	if !(got <= deviation && got < 1.5*model && model < 1.5*got) || len(stages) != 4 {
		t.Fail()
	}
}
