package onnx

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/testmodels"
)

type attributes = map[string]any

func withAll(node *wire, defaults, changes attributes) *wire {
	all := maps.Clone(defaults)
	maps.Copy(all, changes)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		node.With(name, all[name])
	}
	return node
}

func stump(changes attributes) func(*builder, *wire) *wire {
	return func(_ *builder, x *wire) *wire {
		return withAll(x.Then("ai.onnx.ml.TreeEnsembleRegressor"), attributes{
			"n_targets": 2, "nodes_treeids": []int{0, 0, 0}, "nodes_nodeids": []int{0, 1, 2}, "nodes_featureids": []int{1, 0, 0},
			"nodes_modes": []string{"BRANCH_LT", "LEAF", "LEAF"}, "nodes_values": []float64{0.5, 0, 0},
			"nodes_truenodeids": []int{1, 0, 0}, "nodes_falsenodeids": []int{2, 0, 0},
			"target_treeids": []int{0, 0}, "target_nodeids": []int{1, 2}, "target_ids": []int{0, 1}, "target_weights": []float64{1, 2},
		}, changes)
	}
}

func machine(changes attributes) func(*builder, *wire) *wire {
	return func(_ *builder, x *wire) *wire {
		return withAll(x.Then("ai.onnx.ml.SVMClassifier"), attributes{
			"classlabels_ints": []int{0, 1}, "vectors_per_class": []int{1, 1}, "support_vectors": []float64{1, 2, 3, 4},
			"coefficients": []float64{1, -1}, "rho": []float64{0},
		}, changes)
	}
}

func TestFaultyClassicalModelsAreRefused(t *testing.T) {
	for want, build := range map[string]func(*builder, *wire) *wire{
		"has a cycle":                   stump(attributes{"nodes_falsenodeids": []int{0, 0, 0}}),
		"has no node 7":                 stump(attributes{"nodes_truenodeids": []int{7, 0, 0}}),
		"two nodes numbered 1":          stump(attributes{"nodes_nodeids": []int{0, 1, 1}}),
		"splits on feature 2":           stump(attributes{"nodes_featureids": []int{2, 0, 0}}),
		"differ in length":              stump(attributes{"nodes_values": []float64{0.5}}),
		`mode "BRANCH_MEMBER"`:          stump(attributes{"nodes_modes": []string{"BRANCH_MEMBER", "LEAF", "LEAF"}}),
		"weight for output -1":          stump(attributes{"target_ids": []int{0, -1}}),
		"has the weight NaN":            stump(attributes{"target_weights": []float64{1, math.NaN()}}),
		"1073741824 targets":            stump(attributes{"n_targets": huge}),
		"is exactly zero":               stump(attributes{"post_transform": "SOFTMAX_ZERO"}),
		"only some leaves":              stump(attributes{"aggregate_function": "MIN"}),
		"depends on the leaves reached": stump(attributes{"base_values": []float64{1, 1}}),
		"(MatMul) computes":             func(m *builder, x *wire) *wire { return stump(nil)(m, x.Then("MatMul", m.Weights(2, 2))) },
		"(Div) computes":                func(m *builder, x *wire) *wire { return stump(nil)(m, m.Node("Div", m.Scalar(1), x)) },
		"are not 3 vectors":             machine(attributes{"vectors_per_class": []int{2, 1}}),
		"-1 support vectors":            machine(attributes{"vectors_per_class": []int{3, -1}}),
		"3 coefficients":                machine(attributes{"coefficients": []float64{1, 2, 3}}),
		"prob_a and prob_b":             machine(attributes{"prob_a": []float64{1}}),
		"scale is not positive":         func(m *builder, x *wire) *wire { return x.Then("QuantizeLinear", m.Scalar(0)) },
		"scale has 3 entries":           func(m *builder, x *wire) *wire { return x.Then("QuantizeLinear", m.Uniform(1, 2, 3)) },
	} {
		t.Run(want, func(t *testing.T) {
			m := testmodels.New(1)
			m.Output("y", build(m, m.Input("x", 1, 2)))
			wantRefusal(t, save(t, m), Options{}, want)
		})
	}
}

// The case has two outputs of one form, and only the first has scikit-learn's constants.
func TestOnlyTheTrueRankingGoesToTheClient(t *testing.T) {
	cases := readCases(t, "testdata/classical.json.gz")
	model, err := parse(cases[slices.IndexFunc(cases, func(c sweepCase) bool { return c.Name == "ranking opset 19" })].Model)
	must(t, err)
	p, err := translate(t.Context(), model, "", Options{})
	must(t, err)
	for i, want := range []bool{false, true, false} {
		if _, got := p.Outputs[i].Value.Op.(*tensor.Pairwise); got != want {
			t.Errorf("output %d is a %T", i, p.Outputs[i].Value.Op)
		}
	}
}
