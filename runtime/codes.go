package runtime

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/steps"
	"github.com/hecc/hecc/runtime/internal/common/program"
)

// Encrypted lists the tensors of a request: the inputs that are sent as they are, and then the codes.
//
// Deprecated: Only hecc itself needs this.
func (s *Spec) Encrypted() (sent []*Input) {
	for i := range s.Inputs {
		if s.sends(i) {
			sent = append(sent, &s.Inputs[i])
		}
	}
	for i := range s.Codes {
		sent = append(sent, &s.Codes[i])
	}
	return sent
}

func (s *Spec) sends(input int) bool { return len(s.Codes) == 0 || s.Inputs[input].Layout.Count > 0 }

// encode checks a sample, and returns the elements of each tensor that Encrypted lists.
func (s *Spec) encode(sample [][]float64) (sent [][]float64, err error) {
	if len(sample) != len(s.Inputs) {
		return nil, fmt.Errorf("the model takes %d inputs, not %d", len(s.Inputs), len(sample))
	}
	sample = slices.Clone(sample)
	for i := range s.Inputs {
		if err := s.Inputs[i].admit(sample[i]); err != nil {
			return nil, err
		}
		if sample[i] = s.Inputs[i].clipped(sample[i]); s.sends(i) {
			sent = append(sent, sample[i])
		}
	}
	for i := range s.Codes {
		code := make([]float64, program.Elements(s.Codes[i].Shape))
		if key := s.Codes[i].Recipe.Make(code, sample); key != nil {
			return nil, s.noClass(key, sample)
		}
		sent = append(sent, code)
	}
	return sent, nil
}

func (s *Spec) noClass(key *coding.Key, sample [][]float64) error {
	from := firstInput(key)
	in := &s.Inputs[from.Input]
	x := sample[from.Input][from.Element]
	value := exact(x)
	if in.Admits.IsText() {
		if value = "an unknown text"; steps.Indexes(x, len(in.Admits.Categories)) {
			value = fmt.Sprintf("%.60q", in.Admits.Categories[int(x)])
		}
	}
	if index := key.Value(sample); math.IsNaN(index) && finite(x) {
		return fmt.Errorf("%s is %s, and the model's arithmetic on it divides by zero or passes the limit of 2^53", in.element(from.Element), value)
	} else if len(key.Formula) > 1 {
		value += " and gives the index " + exact(index)
	}
	known := fmt.Sprintf("none of the %d values that the model has an answer for", key.Classes.Len())
	if key.Classes.Len() == 2 && !in.Admits.IsText() {
		known = fmt.Sprintf("neither %s nor %s", exact(key.Classes.At(0)), exact(key.Classes.At(1)))
	}
	return hint.Add(fmt.Errorf("%s is %s, which is %s", in.element(from.Element), value, known),
		"leave that sample out, or export the model so that it handles unknown categories")
}

func firstInput(key *coding.Key) coding.Term {
	return key.Formula[slices.IndexFunc(key.Formula, func(t coding.Term) bool { return t.Op == "input" })]
}

// source names the element of the model's inputs behind one that is encrypted.
func (s *Spec) source(sent *Input, element int) string {
	if sent.Recipe != nil {
		for _, part := range sent.Recipe.Parts {
			if part.At == element {
				from := firstInput(&sent.Recipe.Keys[part.Key])
				return s.Inputs[from.Input].element(from.Element)
			}
		}
	}
	return sent.element(element)
}

// checkCodes relies on the inputs' own check.
func (s *Spec) checkCodes() error {
	sizes := each(s.Inputs, func(in Input) int { return program.Elements(in.Shape) })
	for i := range s.Codes {
		code := &s.Codes[i]
		if code.Recipe == nil || code.Bits != 0 {
			return fmt.Errorf("invalid program: code %d has no recipe", i)
		}
		err := code.check(true)
		if err == nil {
			err = code.Recipe.Verify(program.Elements(code.Shape), sizes)
		}
		if err != nil {
			return fmt.Errorf("invalid program: code %d: %w", i, err)
		}
	}
	return nil
}
