package codegen

import (
	"path/filepath"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime/coding"
)

var knownTexts = &coding.Admitted{Text: true, Categories: []string{"*/\n//go:generate false", "Süd"}, Rules: []coding.Rule{{Only: coding.Set{{Count: 2}}}}}

func textProgram() *he.Program {
	p := testProgram(testWeights)
	p.Spec.Batch = 2
	p.Spec.Inputs[0].Admits, p.Spec.Inputs[1].Admits = knownTexts, knownTexts
	p.Spec.Outputs[0].Classes = []string{"north", "east", "south", "west"}
	return p
}

func textSplit(t *testing.T) splitProgram {
	p := testSplit(t)
	p.Plan.Spec.Inputs[0].Admits = &coding.Admitted{Rules: []coding.Rule{{}, {Missing: true}, {}, {Missing: true}}}
	p.Plan.Spec.Inputs[1].Admits = knownTexts
	return p
}

func TestFieldsSayWhatTheyTake(t *testing.T) {
	wantText(t, compile(t, textProgram(), inHeccUser(t))["client/client.go"], "X []string\n", "Input2 string\n",
		`// The model knows "*/\n//go:generate false", "Süd".`, `// Its last axis is for the classes "north", "east", "south", "west", in that order.`)
	wantText(t, textSplit(t).compile(t, inHeccUser(t))["client/client.go"], "Input2 string\n",
		"// NaN is a missing value, allowed only at the indices 1, 3.\n\tX []float64\n")
}

const sendsUnknownText = `package main

import (
	"context"
	"fmt"

	"hecc.local/tiny/client"
)

func main() {
	_, err := client.Send(context.Background(), nil, client.Input{X: make([]float64, 4), Input2: "Ost"})
	fmt.Println(err)
}
`

func TestGeneratedClientsRefuseUnknownText(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds Go programs")
	}
	dir := filepath.Join(t.TempDir(), "gen")
	compile(t, textProgram(), dir)
	run(t, dir, "go", "build", "./client")
	textSplit(t).compile(t, dir)
	tree{"cmd/user/main.go": sendsUnknownText}.writeTo(t, dir)
	wantText(t, run(t, dir, "go", "run", "./cmd/user"), `the field Input2 is "Ost", which is none of the model's categories`)
}
