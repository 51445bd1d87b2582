package runtime

import (
	"errors"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/program"
)

// BatchSize returns the most samples that a message holds.
func (s *Spec) BatchSize() int { return max(s.Batch, 1) }

// Lanes returns the power of two at or above BatchSize. Layouts describe one sample: slot s of
// sample b is slot s·Lanes+b of a ciphertext.
func (s *Spec) Lanes() int { return program.Lanes(s.Batch) }

var (
	errRefused       = outOfRange("the input was outside its calibrated range, and was not encrypted")
	errBatchOverflow = outOfRange("the evaluation of a sample in its batch overflowed, which can spoil all the others")
)

// UnpackBatch is Unpack for samples that were evaluated together, and returns what DecryptBatch does.
// A nil sample is one that was refused.
func (s *Spec) UnpackBatch(samples [][][]float64) (outputs [][][]float64, flags []error, err error) {
	if err := s.checkOutputs(); err != nil {
		return nil, nil, err
	}
	outputs, flags = make([][][]float64, len(samples)), make([]error, len(samples))
	for b, slots := range samples {
		if flags[b] = errRefused; slots != nil {
			outputs[b], flags[b] = s.unpack(slots)
		}
		if errors.Is(flags[b], errOverflow) {
			return make([][][]float64, len(samples)), flagOverflow(samples), nil
		} else if flags[b] != nil && !errors.Is(flags[b], ErrOutOfRange) {
			return nil, nil, flags[b]
		}
	}
	return outputs, flags, nil
}

// flagOverflow flags every sample. Lanes share their coefficients, so one that wraps round, or that
// passes a bootstrap's bound, changes the others by an amount that nothing shows.
func flagOverflow(samples [][][]float64) []error {
	flags := slices.Repeat([]error{errBatchOverflow}, len(samples))
	for b, sample := range samples {
		if sample == nil {
			flags[b] = errRefused
		} else if len(samples) == 1 {
			flags[b] = errOverflow
		}
	}
	return flags
}
