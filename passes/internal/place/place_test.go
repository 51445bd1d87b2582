package place

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hecc/hecc/passes/internal/cost"
)

// randomOutline has branches, long skips and tensors of several ciphertexts.
func randomOutline(random *rand.Rand, size int) []cost.Op {
	ops := []cost.Op{{Kind: cost.Input, Count: 1}}
	for i := 1; i < size; i++ {
		op := cost.Op{Kind: cost.Series, Args: []int{i - 1}, Count: 1 + random.IntN(3), Depth: random.IntN(4), Products: 1 + random.IntN(9)}
		if random.IntN(2) == 0 {
			op.Args = append(op.Args, random.IntN(i))
		}
		if random.IntN(5) == 0 {
			ops[i-1].IsResult, op.Args = true, []int{random.IntN(i)}
		}
		ops = append(ops, op)
	}
	ops[size-1].IsResult = true
	return ops
}

func testPrice(op cost.Op, level int) float64 {
	switch op.Kind {
	case cost.Bootstrap:
		return float64(op.Count * (60 + 5*level))
	case cost.Drop:
		return 0
	default:
		return float64(op.Count * (op.Products + 1) * (level + 1) * (level + 1))
	}
}

// exhaustive tries every level for every operation, and bootstraps whatever is wanted higher than
// it is made. It shares no reasoning with Search.
func exhaustive(ops []cost.Op, rules Rules, levels []int) float64 {
	if at := len(levels); at < len(ops) {
		least := math.Inf(1)
		for level := 0; level+ops[at].Depth <= rules.Top; level++ {
			least = min(least, exhaustive(ops, rules, append(levels, level)))
		}
		return least
	}
	total, wanted := 0.0, make([]int, len(ops))
	for i, op := range ops {
		total += rules.Price(op, levels[i])
		for _, arg := range op.Args {
			wanted[arg] = max(wanted[arg], levels[i]+op.Depth)
		}
	}
	for i, op := range ops {
		if wanted[i] > levels[i] {
			if levels[i] < rules.Reserve || op.Kind == cost.Input {
				return math.Inf(1)
			}
			total += rules.Price(cost.Op{Kind: cost.Bootstrap, Count: op.Count}, wanted[i])
		}
	}
	return total
}

func TestSearchMatchesExhaustiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bootstrapped, impossible := 0, 0
	for trial := range 200 {
		ops := randomOutline(random, 3+random.IntN(5))
		rules := Rules{Top: 3 + random.IntN(4), Reserve: 1 + random.IntN(2), Price: testPrice}
		want := exhaustive(ops, rules, nil)
		choices, price, err := Search(t.Context(), ops, rules)
		if err != nil {
			t.Fatal(err)
		}
		if choices == nil {
			if impossible++; !math.IsInf(want, 1) {
				t.Fatalf("trial %d: no placement, but one costs %g", trial, want)
			}
			continue
		}
		total := 0.0
		placed := Expand(ops, choices).Ops
		for _, op := range placed {
			total += testPrice(op, op.Level)
			if op.Kind == cost.Bootstrap {
				bootstrapped++
			}
			checkLevels(t, placed, op, rules)
		}
		if price != want || total != want {
			t.Fatalf("trial %d: Search says %g and its program costs %g, but the best costs %g", trial, price, total, want)
		}
	}
	if bootstrapped < 50 || impossible == 0 {
		t.Errorf("the trials had only %d bootstraps and %d impossible graphs", bootstrapped, impossible)
	}
}

func checkLevels(t *testing.T, ops []cost.Op, op cost.Op, rules Rules) {
	t.Helper()
	for _, arg := range op.Args {
		from := ops[arg].Level
		var valid bool
		switch op.Kind {
		case cost.Bootstrap:
			valid = from == rules.Reserve
		case cost.Drop:
			valid = from > op.Level
		default:
			valid = from == op.Level+op.Depth
		}
		if !valid || from > rules.Top || op.IsResult && op.Level != 0 {
			t.Fatalf("%+v has an argument at level %d", op, from)
		}
	}
}
