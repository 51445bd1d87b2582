// Package rehearse simulates a finished program on the held-out samples. That measures its noise,
// which sets the grid of its results, and its whole error.
package rehearse

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	goruntime "runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime"
)

const (
	// The grid is at least this many standard deviations of the noise.
	gridOverNoise = 4
	// noiseSamples is how many samples are simulated without noise too.
	noiseSamples = 16
)

// Run sets the grid of each result and returns the program's error. The grid is coarse times wider
// than the noise demands.
func Run(ctx context.Context, p *he.Program, data *calibrate.Data, coarse float64) (float64, error) {
	noisy, err := simulate(ctx, p, data.HeldOut, true)
	if err != nil {
		return 0, err
	}
	clean, err := simulate(ctx, p, data.HeldOut[:min(len(data.HeldOut), noiseSamples)], false)
	if err != nil {
		return 0, err
	}
	// The judge wants the results as they are, as well as the outputs.
	spec := p.Spec
	spec.Outputs = nil
	for r := range p.Spec.Results {
		result := &p.Spec.Results[r]
		squares, count := 0.0, 0.0
		for s := range clean {
			for _, slot := range result.Layout.Places {
				gap := noisy[s][r][slot] - clean[s][r][slot]
				squares, count = squares+gap*gap, count+1
			}
		}
		noise := math.Sqrt(squares / count)
		if math.IsNaN(noise) || noise > result.Limit {
			return math.Inf(1), nil
		}
		result.Grid = math.Exp2(math.Ceil(math.Log2(coarse * gridOverNoise * noise)))
		spec.Outputs = append(spec.Outputs, runtime.Output{Shape: []int{result.Size}, Result: r})
	}
	spec.Outputs = slices.Concat(spec.Outputs, p.Spec.Outputs)
	answers := make([]calibrate.Answer, len(noisy))
	for s, slots := range noisy {
		if answers[s], err = spec.Unpack(slots); errors.Is(err, runtime.ErrOutOfRange) {
			return math.Inf(1), nil
		} else if err != nil {
			return 0, err
		}
	}
	return data.Judge.Error(answers), nil
}

func simulate(ctx context.Context, p *he.Program, samples []calibrate.Sample, withNoise bool) ([][][]float64, error) {
	results := make([][][]float64, len(samples))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(goruntime.GOMAXPROCS(0))
	for s, sample := range samples {
		group.Go(func() error {
			slots, err := p.Spec.Pack(sample)
			if err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
			var how he.Simulation
			if withNoise {
				how.Noise = rand.New(rand.NewPCG(3, uint64(s)))
			}
			results[s] = p.Simulate(slots, how)
			return nil
		})
	}
	return results, group.Wait()
}
