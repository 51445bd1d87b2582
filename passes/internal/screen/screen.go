// Package screen checks the calibration samples before anything is fitted to them. It finds those
// that are wild, and makes up for too few.
package screen

import (
	"context"
	"hash/maphash"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/encode"
)

// Few is the least number of distinct samples that show a model's ranges.
const Few = 32

// Result sorts the samples, which it names by their places.
type Result struct {
	// Ordinary lists those that can be relied on, and Distinct the first of each. A sample that is repeated
	// weighs more, but not so much that the others count for nothing.
	Ordinary, Distinct []int
	Outliers           []Outlier
}

// Run takes a program as it was read, and the outliers that are already known.
func Run(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, known []Outlier, categories encode.Columns) (*Result, error) {
	first, err := firstCopies(ctx, samples)
	if err != nil {
		return nil, err
	}
	var distinct []calibrate.Sample
	places := map[int]int{}
	for s, sample := range samples {
		if first[s] == s {
			places[s], distinct = len(distinct), append(distinct, sample)
		}
	}
	wild := map[int]Outlier{}
	for _, o := range known {
		wild[places[first[o.Sample]]] = o
	}
	if err := findOutliers(ctx, p, distinct, wild, categories); err != nil {
		return nil, err
	}
	r, copies := &Result{}, make([]int, len(samples))
	for s := range samples {
		if outlier, isWild := wild[places[first[s]]]; isWild {
			outlier.Sample = s
			r.Outliers = append(r.Outliers, outlier)
			continue
		}
		if first[s] == s {
			r.Distinct = append(r.Distinct, s)
		}
		if copies[first[s]]++; copies[first[s]] <= max(len(distinct), 4*Few) {
			r.Ordinary = append(r.Ordinary, s)
		}
	}
	return r, nil
}

// firstCopies returns, for each sample, the first that equals it.
func firstCopies(ctx context.Context, samples []calibrate.Sample) ([]int, error) {
	first, byHash, seed := make([]int, len(samples)), map[uint64][]int{}, maphash.MakeSeed()
	for s, sample := range samples {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var hash maphash.Hash
		hash.SetSeed(seed)
		for _, x := range slices.Concat(sample...) {
			maphash.WriteComparable(&hash, math.Float64bits(x+0))
		}
		earlier := byHash[hash.Sum64()]
		if at := slices.IndexFunc(earlier, func(other int) bool { return slices.CompareFunc(samples[other], sample, slices.Compare) == 0 }); at >= 0 {
			first[s] = earlier[at]
		} else {
			first[s], byHash[hash.Sum64()] = s, append(earlier, s)
		}
	}
	return first, nil
}
