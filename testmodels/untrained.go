package testmodels

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/samples"
)

// network is a well-known architecture.
type network interface {
	build(m *Model)
	// sample draws the elements of each input.
	sample(random *rand.Rand) [][]float64
}

var networks = map[string]struct {
	network
	samples int
}{
	"resnet18":       {resnet{side: 32, width: 64, blocks: []int{2, 2, 2, 2}, classes: 10}, 32},
	"resnet18-small": {resnet{side: 16, width: 8, blocks: []int{2, 1, 1}, classes: 10}, 32},
	"resnet50":       {resnet{side: 224, width: 64, blocks: []int{3, 4, 6, 3}, classes: 1000, imageNet: true}, 8},
	"resnet50-small": {resnet{side: 32, width: 8, blocks: []int{2, 2}, classes: 20, imageNet: true}, 32},
	"bert":           {bert{tokens: 128, positions: 512, vocabulary: 30522, layers: 12, width: 768, heads: 12}, 8},
	"bert-small":     {bert{tokens: 12, positions: 16, vocabulary: 200, layers: 2, width: 32, heads: 4}, 32},
}

// SaveUntrained writes a well-known network with seeded, untrained weights to a folder, and returns
// the model's path. Files named calibration and inputs go beside it. The names are resnet18 (for
// CIFAR-10), resnet50 and bert (base), and each of these with -small for quick tests.
func SaveUntrained(name, dir string) (string, error) {
	n, ok := networks[name]
	if !ok {
		return "", hint.Add(fmt.Errorf("there is no network %q", name), "choose one of %s", strings.Join(slices.Sorted(maps.Keys(networks)), ", "))
	}
	m := New(1)
	m.description = name + " with seeded, untrained weights: its answers mean nothing"
	n.build(m)
	path, err := m.Save(dir)
	if err != nil {
		return "", err
	}
	var inputs []samples.Tensor
	for _, t := range m.inputs {
		inputs = append(inputs, samples.Tensor{Name: t.name, Shape: t.shape[1:], Batched: true, Integer: t.kind != onnxpb.TensorProto_FLOAT})
	}
	extension := ".npy"
	if len(inputs) > 1 {
		extension = ".npz"
	}
	random := rand.New(rand.NewPCG(2, 0))
	for _, stem := range []string{"calibration", "inputs"} {
		rows := make([][][]float64, n.samples)
		for s := range rows {
			rows[s] = n.sample(random)
		}
		if err := samples.Write(filepath.Join(dir, stem+extension), inputs, rows); err != nil {
			return "", err
		}
	}
	return path, nil
}

// normal adds a float weight whose elements are normally distributed.
func (m *Model) normal(mean, deviation float64, shape ...int) *Tensor {
	data := make([]float64, size(shape))
	for i := range data {
		data[i] = mean + deviation*m.random.NormFloat64()
	}
	return m.Floats(data, shape...)
}

// filters adds weights whose leading axis counts outputs, and which multiply the deviation of an input
// by about gain. As when a BatchNormalization is folded in, each output has a scale of its own and
// ignores its inputs' common mean.
func (m *Model) filters(gain float64, shape ...int) *Tensor {
	data, fanIn := make([]float64, size(shape)), size(shape[1:])
	for filter := range slices.Chunk(data, fanIn) {
		mean, scale := 0.0, gain*(0.5+m.random.Float64())/math.Sqrt(float64(fanIn))
		for i := range filter {
			filter[i] = scale * m.random.NormFloat64()
			mean += filter[i] / float64(fanIn)
		}
		for i := range filter {
			filter[i] -= mean
		}
	}
	return m.Floats(data, shape...)
}
