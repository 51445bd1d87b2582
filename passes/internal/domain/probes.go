package domain

import (
	"math/rand/v2"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/runtime"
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
	return slices.DeleteFunc(slices.Concat(d.rareCategories(samples), d.fractions(samples)), d.refuses)
}

// fractions moves floats that were always whole off those numbers, to which a fit could cling.
func (d *Domains) fractions(samples []calibrate.Sample) (probes []calibrate.Sample) {
	random := rand.New(rand.NewPCG(8, 8))
	for _, in := range d.inputs {
		for e := range in.value.Shape.Size() {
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
			at := d.placeOf(in, e)
			for _, probe := range probes {
				x := &probe[at.Input][at.Element]
				*x = min(max(*x+random.Float64()-0.5, lo), hi)
			}
		}
	}
	return probes
}

// placeOf returns the element of the model's inputs behind one that is encrypted as a number.
func (d *Domains) placeOf(in *input, e int) lineage.Place {
	if recipe := recipeOf(in.value); recipe != nil {
		first := recipe.Keys[recipe.Parts[e].Key].Formula[0]
		return lineage.Place{Input: first.Input, Element: first.Element}
	}
	return lineage.Place{Input: slices.Index(d.program.Inputs(), in.value), Element: e}
}

// refuses reports whether a column that is both a category and a number has a value that only one of them admits.
func (d *Domains) refuses(sample calibrate.Sample) bool {
	for i, in := range d.Inputs {
		for e := 0; e < len(sample[i]) && in.Admits != nil; e++ {
			if in.Admits.Check(e, sample[i][e]) != nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(d.inputs, func(in *input) bool {
		elements := d.sent(in.value, sample)
		for e, x := range elements {
			if !(in.coding.Lo.At(e) <= x && x <= in.coding.Hi.At(e)) {
				return true
			}
		}
		return slices.ContainsFunc(in.coding.Choices, func(choice runtime.Choice) bool {
			return slices.ContainsFunc(choice.Elements, func(e int) bool { return !slices.Contains(choice.Values, elements[e]) })
		})
	})
}

func (d *Domains) rareCategories(samples []calibrate.Sample) (probes []calibrate.Sample) {
	changes, most := slices.Concat(d.rareClasses(samples), d.rareFlags(samples)), calibrate.Affordable(d.program, maxProbes)
	for _, c := range calibrate.Thin(slices.Repeat(changes, min(probesEach, most/max(len(changes), 1)+1)), most) {
		// A large prime takes the samples in no order that a file could have.
		probe := calibrate.Clone(samples[len(probes)*7919%len(samples)])
		probe[c.Input][c.Element], probes = c.x, append(probes, probe)
	}
	return probes
}

// rareFlags sets the integer columns that look like flags, which may never have been set.
func (d *Domains) rareFlags(samples []calibrate.Sample) (changes []change) {
	for _, in := range d.inputs {
		if size := in.value.Shape.Size(); in.rows != nil && in.coding.Calibrated && in.coding.Integer && size <= fewColumns {
			for e := range size {
				if column := in.column(e); slices.Min(column) == 0 && slices.Max(column) <= 1 {
					changes = append(changes, rareAmong(samples, d.placeOf(in, e), []float64{1})...)
				}
			}
		}
	}
	return changes
}
