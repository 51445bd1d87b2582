package onnxgo

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	// variations is the number of samples made from the inputs, when none are given.
	variations = 200
	// spread is the share by which an element varies.
	spread = 0.5
	// remembered bounds the inputs that are kept for calibration.
	remembered = 50
)

// samples returns calibration samples for inputs of the given form, as [sample][input][element].
func (g *Graph) samples(inputs []array) ([][][]float64, error) {
	if len(g.options.Calibration) == 0 {
		otherForm := func(seen []array) bool { return !slices.EqualFunc(seen, inputs, array.sameForm) }
		g.seen = slices.Insert(slices.DeleteFunc(g.seen, otherForm), 0, inputs)
		g.seen = g.seen[:min(len(g.seen), remembered)]
		return vary(g.seen), nil
	}
	samples := make([][][]float64, len(g.options.Calibration))
	for s, given := range g.options.Calibration {
		if len(given) != len(inputs) {
			return nil, fmt.Errorf("calibration sample %d has %d tensors, but the model has %d encrypted inputs", s+1, len(given), len(inputs))
		}
		for i, t := range given {
			a, err := newArray(inputs[i].name, t)
			if err != nil {
				return nil, fmt.Errorf("calibration sample %d: %w", s+1, err)
			}
			if !slices.Equal(a.shape, inputs[i].shape) {
				return nil, fmt.Errorf("input %q has the shape %v, but %v in calibration sample %d", a.name, inputs[i].shape, a.shape, s+1)
			}
			samples[s] = append(samples[s], a.data)
		}
	}
	return samples, nil
}

// vary returns the examples, and copies in which each float varies in proportion to its size, as
// features may have any scales. It stays within its tensor's range, outside which the model may be
// undefined.
func vary(examples [][]array) [][][]float64 {
	random := rand.New(rand.NewPCG(6, 6))
	samples := make([][][]float64, variations)
	for s := range samples {
		// The share is squared so that many samples stay near their example.
		share := random.Float64()
		for _, a := range examples[s%len(examples)] {
			varied := slices.Clone(a.data)
			if s >= len(examples) && a.isFloat() {
				lo, hi := slices.Min(varied), slices.Max(varied)
				for e, x := range varied {
					varied[e] = min(max(x*(1+spread*share*share*(2*random.Float64()-1)), lo), hi)
				}
			}
			samples[s] = append(samples[s], varied)
		}
	}
	return samples
}
