package bootstrap

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must and Parameters serve the tests that stand outside the package, to import the one that chooses chains.
var Must, Parameters = must, parameters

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
				recipes, least := Recipes(logN, scaleBits, Need{Periods: periods, Plain: deviation}), 0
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
		r := Recipes(15, 33, Need{Periods: []int{1024}, Plain: math.Exp2(-precision)})[0]
		if size := sum(r.OwnBits); size >= least {
			t.Errorf("%g bits take %d, and more took %d", precision, size, least)
		}
		least = sum(r.OwnBits)
	}
}

func TestImpossibleRequestsHaveNoRecipe(t *testing.T) {
	for name, recipes := range map[string][]Recipe{
		"below the result's rounding": Recipes(16, 28, Need{Periods: []int{32768}, Plain: 0x1p-16}),
		"beyond any prime":            Recipes(16, 54, Need{Periods: []int{32768}, Plain: 0x1p-35}),
		"small ring":                  Recipes(13, 28, Need{Periods: []int{64}, Plain: 0x1p-10}),
		"no period":                   Recipes(15, 28, Need{Periods: nil, Plain: 0x1p-10}),
		"long period":                 Recipes(15, 28, Need{Periods: []int{32768}, Plain: 0x1p-10}),
		"odd period":                  Recipes(15, 28, Need{Periods: []int{12}, Plain: 0x1p-10}),
		"no deviation":                Recipes(15, 28, Need{Periods: []int{64}, Plain: 0}),
	} {
		if len(recipes) != 0 {
			t.Errorf("%s: %+v", name, recipes)
		}
	}
}
