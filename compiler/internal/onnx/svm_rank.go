package onnx

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// findRankings gives to the client each output that turns an SVM's contests into one-against-the-rest
// scores, as scikit-learn does by default. Those jump with every vote, so no polynomial follows them.
// Exporters spell them in dozens of nodes, so they are known by what they compute.
func (r *reader) findRankings() {
	for _, v := range r.program.Values {
		op, ok := v.Op.(*tensor.Pairwise)
		if !ok || op.Rule != "vote" {
			continue
		}
		for i, output := range r.program.Outputs {
			ranking := &tensor.Value{Op: &tensor.Pairwise{Classes: op.Classes, Rule: "rank"}, Args: v.Args, Shape: v.Shape, Origin: v.Origin}
			if slices.Equal(output.Value.Shape, v.Shape) && r.agree(output.Value, ranking) {
				r.program.Outputs[i].Value = r.program.Add(ranking.Op, v.Shape, v.Origin, v.Args...)
			}
		}
	}
}

// agree reports whether v is a function of the ranking's argument alone, and equals the ranking on
// random scores of every sign and size.
func (r *reader) agree(v, ranking *tensor.Value) bool {
	const samples = 256
	contests, random := ranking.Args[0], rand.New(rand.NewPCG(5, 5))
	if r.budget.store(tensor.Shape{samples, contests.Shape.Size()}) != nil {
		return false
	}
	scores := make([]float64, contests.Shape.Size()*samples)
	for i := range scores {
		scores[i] = random.NormFloat64() * math.Exp2(float64(random.IntN(24)-12))
	}
	data := map[*tensor.Value][]float64{contests: scores}
	for _, step := range r.program.Values[:slices.Index(r.program.Values, v)+1] {
		var args [][]float64
		for _, arg := range step.Args {
			if data[arg] != nil {
				args = append(args, data[arg])
			}
		}
		if step != contests && len(args) == len(step.Args) {
			if len(args) > 0 && r.budget.store(tensor.Shape{samples, step.Shape.Size()}) != nil {
				return false
			}
			data[step] = tensor.Eval(step, args, samples)
		}
	}
	return slices.EqualFunc(data[v], tensor.Eval(ranking, [][]float64{scores}, samples), func(a, b float64) bool { return math.Abs(a-b) < 1e-6 })
}
