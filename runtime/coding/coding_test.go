package coding

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
)

// stored is a recipe as programs hold it: a hashed id, and a number with a mark for gaps.
const stored = `{
	"Keys": [
		{"Formula": [{"Op": "input"}, {"Op": "const", "Value": 2654435761}, {"Op": "mul"}, {"Op": "const", "Value": 3}, {"Op": "mod"}], "Classes": [{"First": 0, "Count": 3}]},
		{"Formula": [{"Op": "input", "Element": 1}, {"Op": "const", "Value": -999}, {"Op": "blank"}]}
	],
	"Parts": [
		{"Kind": "onehot", "Key": 0, "At": 0, "Count": 3},
		{"Kind": "number", "Key": 1, "At": 3, "Count": 1, "StandIn": 8},
		{"Kind": "gap", "Key": 1, "At": 4, "Count": 1}
	]
}`

func storedRecipe(t *testing.T) *Recipe {
	var r Recipe
	if err := json.Unmarshal([]byte(stored), &r); err != nil {
		t.Fatal(err)
	}
	if err := r.Verify(5, []int{2}); err != nil {
		t.Fatal(err)
	}
	return &r
}

func TestAStoredRecipeMakesItsCode(t *testing.T) {
	// 2654435761 is 1 modulo 3.
	for sample, want := range map[[2]float64][]float64{{5, 1.5}: {0, 0, 1, 1.5, 0}, {3, -999}: {1, 0, 0, 8, 1}} {
		got := make([]float64, 5)
		if refused := storedRecipe(t).Make(got, [][]float64{sample[:]}); refused != nil || !slices.Equal(got, want) {
			t.Errorf("%v gives %v, not %v", sample, got, want)
		}
	}
}

func TestAnIndexThatLostADigitIsRefused(t *testing.T) {
	if storedRecipe(t).Make(make([]float64, 5), [][]float64{{10_000_001, 0}}) == nil {
		t.Error("a product over 2^53 picked a row")
	}
}

func TestADamagedRecipeIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*Recipe){
		"no input":         func(r *Recipe) { r.Keys[1].Formula = []Term{{Op: "const", Input: 9}} },
		"a wrong element":  func(r *Recipe) { r.Keys[1].Formula[0].Element = 2 },
		"no argument":      func(r *Recipe) { r.Keys[1].Formula[1].Op = "add" },
		"unknown function": func(r *Recipe) { r.Keys[1].Formula[2].Op = "pow" },
		"disorder":         func(r *Recipe) { r.Keys[0].Classes = Set{{3, 2}, {4, 1}} },
		"too long":         func(r *Recipe) { r.Parts[0].Count = 6 },
		"no classes":       func(r *Recipe) { r.Parts[0].Key = 1 },
		"no stand-in":      func(r *Recipe) { r.Parts[1].StandIn = math.NaN() },
	} {
		r := storedRecipe(t)
		if damage(r); r.Verify(5, []int{2}) == nil {
			t.Errorf("%s: it was accepted", name)
		}
	}
}
