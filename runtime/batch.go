package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// BatchSize returns the most samples that a message holds.
func (s *Spec) BatchSize() int { return max(s.Batch, 1) }

// Lanes returns the power of two at or above BatchSize. Layouts describe one sample: slot s of
// sample b is slot s·Lanes+b of a ciphertext.
func (s *Spec) Lanes() int { return 1 << bits.Len(uint(s.BatchSize()-1)) }

func (s *Spec) checkBatch(slots int) error {
	if s.Batch < 0 || s.Batch > slots {
		return fmt.Errorf("a batch of %d samples does not fit the %d slots", s.Batch, slots)
	}
	longest := 1
	for _, in := range s.Inputs {
		longest = max(longest, in.Layout.Period)
	}
	for _, result := range s.Results {
		longest = max(longest, result.Layout.Period)
	}
	if s.Batch > 1 && longest > slots/s.Lanes() {
		return fmt.Errorf("%d lanes of period %d exceed the %d slots", s.Lanes(), longest, slots)
	}
	return nil
}

// Samples returns the number of samples that a message stands for, refused ones included.
func (m *Message) Samples() int { return max(len(m.refused), 1) }

var (
	errRefused       = outOfRange("the input was outside its calibrated range, and was not encrypted")
	errBatchOverflow = outOfRange("the evaluation of a sample in its batch overflowed, which can spoil all the others")
)

// EncryptBatch makes one request from 1 to BatchSize samples. A sample outside its calibrated range
// keeps its place but is not encrypted, and has an entry in flags that matches ErrOutOfRange. If that
// is so of every sample there is no request, and err is the first flag.
func (p *Program) EncryptBatch(sk *SecretKey, samples [][][]float64) (request *Message, flags []error, err error) {
	secret, err := p.expand(sk)
	if err != nil {
		return nil, nil, err
	}
	if len(samples) < 1 || len(samples) > p.spec.BatchSize() {
		return nil, nil, fmt.Errorf("there are %d samples, and this program takes from 1 to %d at once"+
			"\n  hint: make several requests, or compile the model again with a greater --batch", len(samples), p.spec.BatchSize())
	}
	request = &Message{program: p, envelope: envelope{toServer, sk.id}, refused: make([]bool, len(samples))}
	lanes, flags := make([][][]float64, p.spec.Lanes()), make([]error, len(samples))
	for b, sample := range samples {
		lanes[b], flags[b] = p.spec.pack(sample)
		if request.refused[b] = flags[b] != nil; request.refused[b] && !errors.Is(flags[b], ErrOutOfRange) {
			if len(samples) == 1 {
				return nil, nil, flags[b]
			}
			return nil, nil, fmt.Errorf("sample %d of the batch: %w", b+1, flags[b])
		}
	}
	// Spare lanes repeat a real sample. Any made-up one, even zeros, could take a polynomial off its interval.
	spare := slices.Index(request.refused, false)
	if spare < 0 {
		return nil, flags, flags[0]
	}
	for b := range lanes {
		if lanes[b] == nil {
			lanes[b] = lanes[spare]
		}
	}
	for i, in := range p.spec.Inputs {
		tensor, slots := make([]*engine.Ciphertext, in.Layout.Count), make([]float64, in.Layout.Period*len(lanes))
		for c := range tensor {
			for b, lane := range lanes {
				for s, x := range lane[i][c*in.Layout.Period:][:in.Layout.Period] {
					slots[s*len(lanes)+b] = x
				}
			}
			tensor[c] = engine.Encrypt(p.params.engine, secret, slots, in.Level)
		}
		request.tensors = append(request.tensors, tensor)
	}
	return request, flags, nil
}

// DecryptBatch returns the outputs of each sample of a response, as Decrypt does for one. A sample
// without an answer has no outputs, and an entry in flags that matches ErrOutOfRange. An overflow
// in one sample flags them all.
func (p *Program) DecryptBatch(sk *SecretKey, response *Message) (outputs [][][]float64, flags []error, err error) {
	secret, err := p.expand(sk)
	if err != nil {
		return nil, nil, err
	}
	if err := p.checkResponse(sk, response); err != nil {
		return nil, nil, err
	}
	samples, lanes := make([][][]float64, response.Samples()), p.spec.Lanes()
	for b := range samples {
		if !response.isRefused(b) {
			samples[b] = make([][]float64, len(p.spec.Results))
		}
	}
	for i := range p.spec.Results {
		for _, ct := range response.tensors[i] {
			period, err := p.spec.Results[i].fold(engine.Decrypt(p.params.engine, secret, ct), lanes)
			if err != nil {
				return make([][][]float64, len(samples)), flagOverflow(samples), nil
			}
			for b, sample := range samples {
				for s := b; sample != nil && s < len(period); s += lanes {
					sample[i] = append(sample[i], period[s])
				}
			}
		}
	}
	return p.spec.UnpackBatch(samples)
}

func (m *Message) isRefused(sample int) bool { return sample < len(m.refused) && m.refused[sample] }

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

// lanes is 1 for a map that serves one sample.
func (m *LinearMap) lanes() int { return cmp.Or(m.Lanes, 1) }

// repeat returns how many neighbouring slots each number of the map fills. A map of width 1 is made
// of constants, which fill all slots as they are, and so are encoded in a few words.
func (m *LinearMap) repeat() int {
	if m.Width == 1 {
		return 1
	}
	return m.lanes()
}

// repeated returns a function that fills in each number so many times in a row.
func (v Vector) repeated(times int) func(dst []float64) {
	if times == 1 {
		return v.fill
	}
	return func(dst []float64) {
		for s := range v.Len() {
			run, x := dst[s*times:][:times], v.At(s)
			for b := range run {
				run[b] = x
			}
		}
	}
}
