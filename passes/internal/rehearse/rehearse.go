// Package rehearse simulates a finished program on some of the samples. That measures its noise,
// which sets the grids of its results, and its whole error.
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
	// A grid that existing clients have may be down to so many.
	leastGridOverNoise = 2
	// noiseSamples is how many samples are simulated without noise too.
	noiseSamples = 16
)

// Result is what a rehearsal measured.
type Result struct {
	// Error is infinite if a sample was flagged, and Flag is then the reason.
	Error float64
	Flag  error
	// Worst is the error of the worst sample.
	Worst float64
	// IsExposed says that a grid which was given is finer than the noise.
	IsExposed bool
	// Cover is the least ratio of such a grid to the noise.
	Cover float64
	calibrate.Rehearsed
}

// Run sets the grids of each result that has none, which are coarse times wider than the noise demands.
func Run(ctx context.Context, p *he.Program, judge *calibrate.Judge, cast Cast, coarse float64) (*Result, error) {
	noisy, err := simulate(ctx, p, cast.Samples, true)
	if err != nil {
		return nil, err
	}
	clean, err := simulate(ctx, p, cast.Samples[:min(len(cast.Samples), noiseSamples)], false)
	if err != nil {
		return nil, err
	}
	// The judge wants the results as they are, as well as the outputs.
	spec := p.Spec
	spec.Outputs = nil
	cover := math.Inf(1)
	for r := range p.Spec.Results {
		if result := &p.Spec.Results[r]; result.Fuse == 0 {
			switch noises := noisesOf(result, r, noisy, clean); {
			case !(slices.Max(noises) <= result.Limit):
				return &Result{Error: math.Inf(1)}, nil
			case result.Grid == 0:
				setGrids(result, noises, coarse)
			default:
				if cover = min(cover, coverOf(result, noises)); cover < leastGridOverNoise {
					return &Result{IsExposed: true}, nil
				}
			}
			spec.Outputs = append(spec.Outputs, runtime.Output{Shape: []int{result.Size}, Result: r})
		}
	}
	spec.Outputs = slices.Concat(spec.Outputs, p.Spec.Outputs)
	answers := make([]calibrate.Answer, len(noisy))
	for s, slots := range noisy {
		if answers[s], err = spec.Unpack(slots); errors.Is(err, runtime.ErrOutOfRange) {
			return &Result{Error: math.Inf(1), Flag: err}, nil
		} else if err != nil {
			return nil, err
		}
	}
	return &Result{
		Error:     judge.Error(answers, cast.Want, cast.Weights),
		Cover:     cover,
		Worst:     slices.Max(judge.Errors(answers, cast.Want)),
		Rehearsed: calibrate.Rehearsed{Got: answers, Want: cast.Want, Weights: cast.Weights},
	}, nil
}

// noisesOf returns the deviation of the elements that share each scale.
func noisesOf(result *runtime.Result, r int, noisy, clean [][][]float64) []float64 {
	groups, stride := max(len(result.Scales.Values), 1), max(result.Scales.Stride, 1)
	squares, counts := make([]float64, groups), make([]float64, groups)
	for s := range clean {
		for e, slot := range result.Layout.Places {
			gap := noisy[s][r][slot] - clean[s][r][slot]
			squares[e/stride%groups] += gap * gap
			counts[e/stride%groups]++
		}
	}
	for g := range squares {
		squares[g] = math.Sqrt(squares[g] / counts[g])
	}
	return squares
}

func setGrids(result *runtime.Result, noises []float64, coarse float64) {
	grids := make([]float64, len(noises))
	for g, noise := range noises {
		grids[g] = calibrate.PowerOfTwoAbove(coarse * gridOverNoise * noise)
	}
	if result.Grid = slices.Max(grids); len(grids) > 1 {
		result.Grids = runtime.Spread{Values: grids, Stride: max(result.Scales.Stride, 1)}
	}
}

func coverOf(result *runtime.Result, noises []float64) float64 {
	cover := math.Inf(1)
	for g, noise := range noises {
		grid := result.Grid
		if len(result.Grids.Values) == len(noises) {
			grid = result.Grids.Values[g]
		}
		cover = min(cover, grid/noise)
	}
	return cover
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
			how := he.Simulation{Done: ctx.Done()}
			if withNoise {
				how.Noise = rand.New(rand.NewPCG(3, uint64(s)))
			}
			results[s] = p.Simulate(slots, how)
			return ctx.Err()
		})
	}
	return results, group.Wait()
}
