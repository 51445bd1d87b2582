package onnx

import "testing"

func TestRefusalsAtTheElementLimitNameTheModelsOwnShapes(t *testing.T) {
	pool := func(kernel, pad int) func(*builder, *wire) *wire {
		return func(_ *builder, x *wire) *wire {
			return x.Then("MaxPool").With("kernel_shape", []int{kernel, kernel}).With("pads", []int{pad, pad, pad, pad})
		}
	}
	resize := func(mode string, scale float64) func(*builder, *wire) *wire {
		return func(m *builder, x *wire) *wire {
			return x.Then("Resize", nil, m.Floats([]float64{1, 1, scale, scale}, 4)).With("mode", mode)
		}
	}
	for want, build := range map[string]func(*builder, *wire) *wire{
		"its windows of 99x99, from an input of shape 1x2x4x4 to an output of shape 1x2x102x102, are together": pool(99, 98),
		"its output: shape 1x2x6004x6004 is":               pool(1, 3000),
		"each channel of its output: shape 10004x10004 is": pool(1, 5000),
		"its kernel: shape 9000x9000 is":                   pool(9000, 4500),
		"its output: shape 1x2x8000x8000 is":               resize("nearest", 2000),
		"its cubic interpolation, from an input of shape 1x2x4x4 to an output of shape 1x2x4000x4000, is": resize("cubic", 1000),
	} {
		t.Run(want, func(t *testing.T) {
			wantRefusal(t, save(t, faulty(build)), Options{}, want+" over the limit of 67108864")
		})
	}
}
