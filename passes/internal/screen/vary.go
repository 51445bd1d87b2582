package screen

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/encode"
)

const (
	// Elements whose sizes lie within this factor of each other are taken to be alike, as pixels are.
	alikeSizes = 8
	// It takes so many elements to tell.
	leastAlike = 16
)

// Vary returns samples that stand in for those that a short file lacks. Each is a real one in which
// some of the elements are drawn anew, from a range that is the wider the fewer the samples are. Those on
// which the model is undefined are left out.
func Vary(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, categories encode.Columns) ([]calibrate.Sample, error) {
	random := rand.New(rand.NewPCG(7, 7))
	varied := make([]calibrate.Sample, calibrate.MadeUp(p))
	for s := range varied {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		varied[s] = calibrate.Clone(samples[s%len(samples)])
	}
	for i, input := range p.Inputs() {
		seen, whole := seenIn(samples, i)
		guess := guessRange(seen, len(samples))
		for _, sample := range varied {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			share := math.Sqrt(random.Float64())
			for e := range sample[i] {
				if random.Float64() >= share && !math.IsNaN(sample[i][e]) {
					continue
				}
				x := guess.Lo[e] + random.Float64()*(guess.Hi[e]-guess.Lo[e])
				if input.Op.(*tensor.Input).Integer || whole[e] && seen.Hi[e] > seen.Lo[e] {
					x = math.Round(x)
				}
				sample[i][e] = x
			}
		}
	}
	categories.Populate(p, varied)
	varied, err := calibrate.Defined(ctx, p, varied)
	encode.Perforate(p, varied)
	return varied, err
}

// seenIn returns the range of each element of an input, and whether it was always whole.
func seenIn(samples []calibrate.Sample, input int) (seen tensor.Range, whole []bool) {
	seen = tensor.Range{Lo: make([]float64, len(samples[0][input]))}
	for e := range seen.Lo {
		if s := slices.IndexFunc(samples, func(sample calibrate.Sample) bool { return !math.IsNaN(sample[input][e]) }); s >= 0 {
			seen.Lo[e] = samples[s][input][e]
		}
	}
	seen.Hi = slices.Clone(seen.Lo)
	whole = slices.Repeat([]bool{true}, len(seen.Lo))
	for _, sample := range samples {
		for e, x := range sample[input] {
			if !math.IsNaN(x) {
				seen.Lo[e], seen.Hi[e], whole[e] = min(seen.Lo[e], x), max(seen.Hi[e], x), whole[e] && x == math.Trunc(x)
			}
		}
	}
	return seen, whole
}

func guessRange(seen tensor.Range, samples int) tensor.Range {
	guess := tensor.Range{Lo: slices.Clone(seen.Lo), Hi: slices.Clone(seen.Hi)}
	sizes := slices.DeleteFunc(calibrate.Magnitudes(&seen), func(size float64) bool { return size == 0 })
	slices.Sort(sizes)
	least, greatest := slices.Min(seen.Lo), slices.Max(seen.Hi)
	alike := len(sizes) >= leastAlike && sizes[len(sizes)*9/10] <= alikeSizes*sizes[len(sizes)/4] && least < sizes[len(sizes)/4]/2
	for e, lo := range seen.Lo {
		hi := seen.Hi[e]
		margin := (hi - lo) * 2 / float64(samples)
		if samples == 1 {
			margin = math.Abs(lo) / 4
		}
		// A number that kept its sign may be under a root or a logarithm.
		if guess.Lo[e], guess.Hi[e] = lo-margin, hi+margin; lo >= 0 {
			guess.Lo[e] = max(guess.Lo[e], lo/2)
		}
		if alike {
			guess.Lo[e], guess.Hi[e] = least, greatest
		}
	}
	return guess
}
