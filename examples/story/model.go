package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hecc/hecc/examples/internal/parties"
	"github.com/hecc/hecc/testmodels"
)

// Some words of the tale come twice, so the model must look at the one before too.
const tale = "^ Once upon a time a small fox found the key to the old red door"

// train writes a decoder with one head, which attends to the token before. The next token's scores are learnt from those two.
func train(folder string) error {
	var pieces []string
	var text []int
	for _, word := range strings.Fields(tale) {
		if !slices.Contains(pieces, " "+word) {
			pieces = append(pieces, " "+word)
		}
		text = append(text, slices.Index(pieces, " "+word))
	}
	length, size := len(text), len(pieces)
	ofOwn, ofPrevious := learn(text, size)

	m := testmodels.New(1)
	matrix := func(rows, columns int, entry func(row, column int) float64) *testmodels.Tensor {
		data := make([]float64, rows*columns)
		for e := range data {
			data[e] = entry(e/columns, e%columns)
		}
		return m.Floats(data, rows, columns)
	}
	// shifted has a weight wherever the column is so far beyond the row.
	shifted := func(rows, columns, by int, weight float64) *testmodels.Tensor {
		return matrix(rows, columns, func(row, column int) float64 {
			if column == row+by {
				return weight
			}
			return 0
		})
	}
	// A token's features are the one-hot codes of itself and of its position.
	width := size + length
	x := shifted(size, width, 0, 1).Then("Gather", m.IntegerInput("input_ids", 1, length)).Then("Add", shifted(length, width, size, 1))
	queries, keys := x.Then("MatMul", shifted(width, length, -size-1, 6)), x.Then("MatMul", shifted(width, length, -size, 1))
	causal := matrix(length, length, func(query, key int) float64 { return min(float64(query-key), 0) * 1e9 })
	shares := queries.Then("MatMul", keys.Then("Transpose").With("perm", []int{0, 2, 1})).Then("Add", causal).Then("Softmax").With("axis", -1)
	own := x.Then("MatMul", shifted(width, size, 0, 1))
	m.Output("logits", own.Then("MatMul", m.Floats(ofOwn, size, size)).Then("Add", shares.Then("MatMul", own).Then("MatMul", m.Floats(ofPrevious, size, size))))

	random, calibration := rand.New(rand.NewPCG(1, 1)), make([][][]float64, 100)
	for s := range calibration {
		calibration[s] = [][]float64{make([]float64, length)}
		for position := 1; position < length; position++ {
			calibration[s][0][position] = float64(random.IntN(size))
		}
	}
	return parties.Save(folder, m, pieces, []string{"input_ids"}, calibration)
}

// learn fits, by gradient descent, what a token and the one before it add to each next token's score.
func learn(text []int, size int) (ofOwn, ofPrevious []float64) {
	const epochs, rate = 100, 0.5
	ofOwn, ofPrevious = make([]float64, size*size), make([]float64, size*size)
	for range epochs {
		for position, next := range text[1:] {
			own, previous := ofOwn[text[position]*size:][:size], ofPrevious[text[max(position-1, 0)]*size:][:size]
			odds, total := make([]float64, size), 0.0
			for token := range odds {
				odds[token] = math.Exp(own[token] + previous[token])
				total += odds[token]
			}
			odds[next] -= total
			for token, excess := range odds {
				own[token] -= rate * excess / total
				previous[token] -= rate * excess / total
			}
		}
	}
	return ofOwn, ofPrevious
}
