package run

import (
	"fmt"
	"slices"
)

// Outcome holds the answers to some samples.
type Outcome struct {
	// Rows holds each sample's outputs, or nil if it is flagged.
	Rows    [][][]float64
	flags   []error
	seconds []float64
	Setup
}

// Flagged lists the samples that were out of range, counting from 1.
func (o *Outcome) Flagged() []int {
	flagged := []int{}
	for s, flag := range o.flags {
		if flag != nil {
			flagged = append(flagged, s+1)
		}
	}
	return flagged
}

// Err describes the flagged samples, or is nil if there are none.
func (o *Outcome) Err() error {
	flagged := o.Flagged()
	if len(flagged) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d samples flagged, and given no answer; sample %d: %w", len(flagged), len(o.flags), flagged[0], o.flags[flagged[0]-1])
}

// MedianSeconds returns the median time of an encrypted evaluation, or 0 if there was none.
func (o *Outcome) MedianSeconds() float64 {
	return Median(slices.DeleteFunc(slices.Clone(o.seconds), func(s float64) bool { return s == 0 }))
}

// Median returns the median of some times, or 0 if there are none.
func Median(seconds []float64) float64 {
	if len(seconds) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(seconds))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
