package domain

import (
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/passes/internal/calibrate"
)

const (
	// Each category is tried in at least so many samples, and there are at most maxProbes made-up ones.
	probesEach, maxProbes = 4, 512
	// Whole numbers that span more than mostGaps leave no room for a fit to stray between them.
	fractionProbes, mostGaps = 64, 200
	// An integer input this short holds columns of a table, not pixels or tokens.
	fewColumns = 32
)

// Probes returns copies of some samples with values that the client admits and the samples lack. The program
// must answer those too.
func (d *Domains) Probes(samples []calibrate.Sample) []calibrate.Sample {
	return slices.Concat(d.rareCategories(samples), d.fractions(samples))
}

// fractions moves floats that were always whole off those numbers, to which a fit could cling.
func (d *Domains) fractions(samples []calibrate.Sample) (probes []calibrate.Sample) {
	random := rand.New(rand.NewPCG(8, 8))
	for i, in := range d.inputs {
		for e := range in.categories {
			if !in.coding.Calibrated || in.coding.Integer || d.sets.element(in.value, e) != nil || !in.seemsWhole(e) {
				continue
			}
			column := in.column(e)
			lo, hi := slices.Min(column), slices.Max(column)
			if hi == lo || hi-lo > mostGaps {
				continue
			}
			if probes == nil {
				for _, sample := range calibrate.Thin(samples, calibrate.Affordable(d.program, fractionProbes)) {
					probes = append(probes, calibrate.Clone(sample))
				}
			}
			for _, probe := range probes {
				probe[i][e] = min(max(probe[i][e]+random.Float64()-0.5, lo), hi)
			}
		}
	}
	return probes
}

func (d *Domains) rareCategories(samples []calibrate.Sample) (probes []calibrate.Sample) {
	made, most := 0, calibrate.Affordable(d.program, maxProbes)
	for i, in := range d.inputs {
		for e := range in.categories {
			for _, x := range d.rareValues(in, e) {
				for range probesEach {
					if made < most {
						// A large prime takes the samples in no order that a file could have.
						probes = append(probes, calibrate.Clone(samples[made*7919%len(samples)]))
					}
					probes[made%most][i][e] = x
					made++
				}
			}
		}
	}
	return probes
}

func (d *Domains) rareValues(in *input, e int) []float64 {
	if !in.coding.Calibrated || in.coding.Bits != 0 {
		return nil
	}
	values, column := slices.Clone(in.categories[e]), in.column(e)
	if in.coding.Integer && in.value.Shape.Size() <= fewColumns && slices.Min(column) == 0 && slices.Max(column) <= 1 {
		// A flag, which may never have been set.
		values = append(values, 1)
	}
	admitted := d.sets.element(in.value, e)
	return slices.DeleteFunc(values, func(x float64) bool {
		count := 0
		for _, seen := range column {
			if seen == x {
				count++
			}
		}
		return count >= probesEach || admitted == nil || !slices.Contains(*admitted, x)
	})
}
