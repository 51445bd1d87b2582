package runtime

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/program"
)

// ErrOutOfRange marks a sample that is too far from the calibration data to get an answer: an input
// lies outside its calibrated range, or the evaluation overflowed. Test for it with errors.Is.
var ErrOutOfRange = errors.New("out of range")

func outOfRange(format string, args ...any) error {
	return hint.Add(fmt.Errorf("%w: %s", ErrOutOfRange, fmt.Sprintf(format, args...)),
		"check the input's units, or a text's length and padding, and look for a stray value; if such inputs are ordinary, "+
			"put many of them in the --calibration file and compile the model again")
}

// Pack does the part of Encrypt that needs no key. It checks one sample, shifts and scales it, and
// returns the Count·Period slots of each tensor that is encrypted.
func (s *Spec) Pack(inputs [][]float64) ([][]float64, error) {
	if err := s.checkInputs(); err != nil {
		return nil, err
	}
	return s.pack(inputs)
}

// mostInASlot keeps the encoder's sums finite. Only then are its residues in range, and so hidden by the mask.
const mostInASlot = 0x1p512

func (s *Spec) pack(inputs [][]float64) ([][]float64, error) {
	sent, err := s.checkSample(inputs, [][][]float64{inputs})
	if err != nil {
		return nil, err
	}
	slots := make([][]float64, len(sent))
	for i, in := range s.Encrypted() {
		values := sent[i]
		if in.Bits != 0 {
			slots[i] = in.packBits(values)
			continue
		}
		if err := s.checkChoices(in, values); err != nil {
			return nil, err
		}
		if e := in.firstOutside(values); e >= 0 {
			return nil, outOfRange("%s is %s, outside the calibrated range %s",
				s.source(in, e), number(values[e]), span(in.Lo.At(e), in.Hi.At(e)))
		}
		slots[i] = make([]float64, in.Layout.slots())
		for e, slot := range in.Layout.Places {
			slots[i][slot] = (values[e] - in.Shift.At(e)) / in.Scale.At(e)
			if !(math.Abs(slots[i][slot]) <= mostInASlot) {
				return nil, outOfRange("%s is %s, which the program's shift and scale turn into no number that can be encrypted", s.source(in, e), number(values[e]))
			}
		}
	}
	return slots, nil
}

// CheckSamples reports the first of the samples that Pack would refuse with an error other than
// ErrOutOfRange. The error counts samples from 1, and a range that it suggests holds all of them.
func (s *Spec) CheckSamples(samples [][][]float64) error {
	if err := s.checkInputs(); err != nil {
		return err
	}
	for i, inputs := range samples {
		if _, err := s.checkSample(inputs, samples); err != nil && !errors.Is(err, ErrOutOfRange) {
			return fmt.Errorf("sample %d: %w", i+1, err)
		}
	}
	return nil
}

// checkSample returns what encode does, unless that leaves a range that was given or assumed.
func (s *Spec) checkSample(inputs [][]float64, all [][][]float64) ([][]float64, error) {
	sent, err := s.encode(inputs)
	if err != nil {
		return nil, err
	}
	for i, in := range s.Encrypted() {
		if in.Calibrated || in.Bits != 0 {
			continue
		}
		if e := in.firstOutside(sent[i]); e >= 0 {
			return nil, hint.Add(fmt.Errorf("%s is %s, outside the range %s that the model was compiled for",
				s.source(in, e), number(sent[i][e]), span(in.Lo.At(e), in.Hi.At(e))),
				"compile it again with --input-range=%s, or with --calibration and a file of sample inputs", s.rangeFor(all))
		}
	}
	return sent, nil
}

// admit refuses elements that the model is not defined on.
func (in *Input) admit(values []float64) error {
	if size := program.Elements(in.Shape); len(values) != size {
		return fmt.Errorf("input %q has %d elements, and its shape %v takes %d", in.Name, len(values), in.Shape, size)
	}
	for e, x := range values {
		if in.Integer && finite(x) && x != math.Trunc(x) {
			return fmt.Errorf("%s is %v, and the model takes whole numbers there", in.element(e), x)
		}
		if err := in.Admits.Check(e, x); err != nil && finite(x) && !in.Admits.IsText() {
			// A number that the model fails on keeps its place in a batch.
			return fmt.Errorf("%w: %s is %w", ErrOutOfRange, in.element(e), err)
		} else if err != nil {
			return fmt.Errorf("%s is %w", in.element(e), err)
		}
	}
	return nil
}

func (s *Spec) checkChoices(in *Input, values []float64) error {
	for _, choice := range in.Choices {
		for _, e := range choice.Elements {
			if _, found := slices.BinarySearch(choice.Values, values[e]); !found {
				return outOfRange("%s is %s, which is none of the %d values from %s to %s that the model was compiled for", s.source(in, e),
					number(values[e]), len(choice.Values), number(choice.Values[0]), number(choice.Values[len(choice.Values)-1]))
			}
		}
	}
	return nil
}

// firstOutside returns the first element outside the input's range, or -1.
func (in *Input) firstOutside(values []float64) int {
	for e, x := range values {
		lo, hi := in.Lo.At(e), in.Hi.At(e)
		// A bound such as 0.1 admits the float32 nearest to it, which is what a sample file holds.
		if x < lo && x != float64(float32(lo)) || x > hi && x != float64(float32(hi)) {
			return e
		}
	}
	return -1
}

// rangeFor returns a range that holds the samples and the present ranges of the uncalibrated inputs.
func (s *Spec) rangeFor(samples [][][]float64) string {
	lo, hi := math.Inf(1), math.Inf(-1)
	widen := func(values []float64) {
		for _, x := range values {
			if finite(x) {
				lo, hi = min(lo, x), max(hi, x)
			}
		}
	}
	encrypted := s.Encrypted()
	for _, inputs := range samples {
		sent, _ := s.encode(inputs) // a sample that is refused has no say
		for i, values := range sent {
			if in := encrypted[i]; !in.Calibrated && in.Bits == 0 {
				widen(slices.Concat(in.Lo.Values, in.Hi.Values, values))
			}
		}
	}
	return exact(-roundUp(-lo)) + ":" + exact(roundUp(hi))
}

// roundUp returns the least number that has three significant digits and is not below x.
func roundUp(x float64) float64 {
	nearest := func(x float64) float64 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
		return rounded
	}
	if y := nearest(x); y >= x {
		return y
	}
	return nearest(nearest(x) + math.Pow(10, math.Floor(math.Log10(math.Abs(x)))-2))
}

// element names an element by its index along each axis.
func (in *Input) element(flat int) string {
	if len(in.Shape) == 0 {
		return fmt.Sprintf("input %q", in.Name)
	}
	if flat < len(in.Columns) {
		return fmt.Sprintf("column %q of input %q", in.Columns[flat], in.Name)
	}
	index := make([]int, len(in.Shape))
	for axis := len(index) - 1; axis >= 0; axis-- {
		index[axis], flat = flat%in.Shape[axis], flat/in.Shape[axis]
	}
	return fmt.Sprintf("element %v of input %q", index, in.Name)
}

func exact(x float64) string  { return strconv.FormatFloat(x, 'g', -1, 64) }
func number(x float64) string { return strconv.FormatFloat(x, 'g', 7, 64) }

func span(lo, hi float64) string { return number(lo) + ":" + number(hi) }
