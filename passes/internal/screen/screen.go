// Package screen checks the calibration samples before anything is fitted to them. It sets aside those
// that are wild, drops repeats, and makes up for too few.
package screen

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// Few is the least number of distinct samples that show a model's ranges.
const Few = 32

// Result holds the samples that can be relied on.
type Result struct {
	// Ordinary holds each of them once, in the order of the file.
	Ordinary []calibrate.Sample
	Outliers []Outlier
}

// Run takes a program as it was read.
func Run(ctx context.Context, p *tensor.Program, samples []calibrate.Sample) (*Result, error) {
	first := firstCopies(samples)
	var distinct []calibrate.Sample
	places := map[int]int{}
	for s, sample := range samples {
		if first[s] == s {
			places[s], distinct = len(distinct), append(distinct, sample)
		}
	}
	wild, err := findOutliers(ctx, p, distinct)
	if err != nil {
		return nil, err
	}
	r := &Result{}
	for s, sample := range samples {
		if outlier, isWild := wild[places[first[s]]]; isWild {
			outlier.Sample = s
			r.Outliers = append(r.Outliers, outlier)
		} else if first[s] == s {
			r.Ordinary = append(r.Ordinary, sample)
		}
	}
	return r, nil
}

// firstCopies returns, for each sample, the first that equals it.
func firstCopies(samples []calibrate.Sample) []int {
	first, byHash, seed := make([]int, len(samples)), map[uint64][]int{}, maphash.MakeSeed()
	for s, sample := range samples {
		var hash maphash.Hash
		hash.SetSeed(seed)
		for _, x := range slices.Concat(sample...) {
			maphash.WriteComparable(&hash, x)
		}
		earlier := byHash[hash.Sum64()]
		if at := slices.IndexFunc(earlier, func(other int) bool { return slices.EqualFunc(samples[other], sample, slices.Equal) }); at >= 0 {
			first[s] = earlier[at]
		} else {
			first[s], byHash[hash.Sum64()] = s, append(earlier, s)
		}
	}
	return first
}
