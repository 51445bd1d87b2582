package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hecc/hecc/examples/internal/parties"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/testmodels"
)

const length = 16

// The lists are model-labelled.
var (
	good     = strings.Fields("good great fine warm clever funny lovely moving charming brilliant enjoyed love best")
	bad      = strings.Fields("bad dull boring awful slow cold silly weak tiresome poor hated hate worst")
	negators = strings.Fields("not never hardly no")
	others   = strings.Fields("a the and but is was very i it this film story")
)

// build writes a model whose weights are set and not trained. Each word with an opinion attends to any negator among the three
// words before it, which turns that opinion round.
func build(folder string) error {
	words := slices.Concat([]string{padding, unknown, opening, closing}, good, bad, negators, others)
	m := testmodels.New(1)
	ids, mask := m.IntegerInput("input_ids", 1, length), m.IntegerInput("attention_mask", 1, length)
	// embed gives each token the features of the list that it is in.
	embed := func(ofGood, ofBad, ofNegators []float64) *testmodels.Tensor {
		zeros := make([]float64, len(ofGood))
		table := slices.Concat(slices.Repeat(zeros, 4), slices.Repeat(ofGood, len(good)), slices.Repeat(ofBad, len(bad)),
			slices.Repeat(ofNegators, len(negators)), slices.Repeat(zeros, len(others)))
		return m.Floats(table, len(words), len(zeros)).Then("Gather", ids)
	}
	queries, keys := embed([]float64{1, 0}, []float64{0, 1}, []float64{0, 0}), embed([]float64{0, 0}, []float64{0, 0}, []float64{5, 5})
	nearness := make([]float64, length*length)
	for e := range nearness {
		if back := e/length - e%length; back < 0 || back > 3 {
			nearness[e] = -8
		}
	}
	hidden := m.Scalar(1).Then("Sub", mask.Then("Cast").With("to", 1)).Then("Mul", m.Scalar(-math.MaxFloat32))
	scores := queries.Then("MatMul", keys.Then("Transpose").With("perm", []int{0, 2, 1})).Then("Add", m.Floats(nearness, length, length)).Then("Add", hidden)
	negated := scores.Then("Softmax").With("axis", -1).Then("MatMul", embed([]float64{0, 0}, []float64{0, 0}, []float64{2, 2}))
	opinions := embed([]float64{-1, 1}, []float64{1, -1}, []float64{0, 0}).Then("Mul", m.Scalar(1).Then("Sub", negated))
	m.Output("logits", opinions.Then("ReduceSum", m.Ints(1)).With("keepdims", 0))

	tokens, err := newTokeniser(words)
	if err != nil {
		return err
	}
	names, random := []string{"input_ids", "attention_mask"}, rand.New(rand.NewPCG(1, 1))
	wanted := []samples.Tensor{{Name: names[0], Shape: []int{length}}, {Name: names[1], Shape: []int{length}}}
	calibration := make([][][]float64, 200)
	for s := range calibration {
		var sentence []string
		for range 1 + random.IntN(length-2) {
			sentence = append(sentence, words[4+random.IntN(len(words)-4)])
		}
		if calibration[s], err = tokens.inputs(strings.Join(sentence, " "), wanted); err != nil {
			return err
		}
	}
	return parties.Save(folder, m, words, names, calibration)
}
