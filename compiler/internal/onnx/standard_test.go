package onnx

import (
	"testing"

	"github.com/hecc/hecc/testmodels"
)

// These are the corners in which onnxruntime departs from the standard or does not implement it, so the sweep leaves them out.
func TestCornersOfTheStandard(t *testing.T) {
	for name, c := range map[string]struct {
		build func(m *builder, x *wire) *wire
		want  []float64
	}{
		"dilated SAME pool": {func(_ *builder, x *wire) *wire {
			return x.Then("MaxPool").With("kernel_shape", []int{1, 3}).With("dilations", []int{1, 2}).With("auto_pad", "SAME_UPPER")
		}, []float64{3, 4, 3, 4}},
		"long SAME stride": {func(m *builder, x *wire) *wire {
			return x.Then("Conv", m.Floats([]float64{5}, 1, 1, 1, 1)).With("strides", []int{1, 4}).With("auto_pad", "SAME_UPPER")
		}, []float64{5}},
		"unequal pads counted": {func(m *builder, x *wire) *wire {
			m.Opset(19)
			return x.Then("AveragePool").With("kernel_shape", []int{2, 2}).With("pads", []int{0, 0, 1, 1}).With("count_include_pad", 1)
		}, []float64{0.75, 1.25, 1.75, 1}},
		"overhang not counted": {func(m *builder, x *wire) *wire {
			m.Opset(11)
			return x.Then("AveragePool").With("kernel_shape", []int{1, 3}).With("strides", []int{1, 3}).
				With("pads", []int{0, 1, 0, 0}).With("count_include_pad", 1).With("ceil_mode", 1)
		}, []float64{1, 3.5}},
		"broadcast at an axis before opset 7": {func(m *builder, x *wire) *wire {
			m.Opset(6)
			return x.Then("Reshape", m.Ints(2, 2)).Then("Add", m.Floats([]float64{10, 20}, 2)).With("broadcast", 1).With("axis", 0)
		}, []float64{11, 12, 23, 24}},
		"slopes by channel before opset 7": {func(m *builder, x *wire) *wire {
			m.Opset(4)
			return x.Then("Neg").Then("Reshape").With("shape", []int{1, 2, 2}).Then("PRelu", m.Floats([]float64{2, 3}, 2)).With("consumed_inputs", []int{0})
		}, []float64{-2, -4, -9, -12}},
		"long wrap": {func(m *builder, x *wire) *wire {
			m.Opset(19)
			return x.Then("Pad", m.Ints(0, 0, 0, 5, 0, 0, 0, 1)).With("mode", "wrap")
		}, []float64{4, 1, 2, 3, 4, 1, 2, 3, 4, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			m := testmodels.New(1)
			p, err := Read(t.Context(), save(t, m.Output("y", c.build(m, m.Input("x", 1, 1, 1, 4)))), Options{})
			must(t, err)
			got, err := p.Run([][]float64{{1, 2, 3, 4}})
			must(t, err)
			if !near(got[0], c.want) {
				t.Errorf("got %v, want %v", got[0], c.want)
			}
		})
	}
}
