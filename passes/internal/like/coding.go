package like

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// Sent checks that the clients encrypt what a program reads. That has taken over their shifts, scales and ranges.
func Sent(old *runtime.Spec, now []runtime.Input) error {
	sent := old.Encrypted()
	if slices.ContainsFunc(sent, func(in *runtime.Input) bool { return in.Bits != 0 }) {
		return Refuse(errors.New("they send the inputs of trees as bits, which hecc no longer compiles for"))
	}
	for i := range max(len(sent), len(now)) {
		if i == len(sent) || i == len(now) || sent[i].Name != now[i].Name || !slices.Equal(sent[i].Shape, now[i].Shape) ||
			(sent[i].Recipe == nil) != (now[i].Recipe == nil) || now[i].Recipe != nil && !same(*sent[i].Recipe, *now[i].Recipe) {
			return Refuse(fmt.Errorf("it needs its inputs encoded in another way: %s, where they send %s", describe(now, i), describe(values(sent), i)),
				"keep the columns' preprocessing, such as imputers, encoders and their categories, as it was")
		}
		for _, choice := range now[i].Choices {
			for _, e := range choice.Elements {
				if !slices.ContainsFunc(sent[i].Choices, func(c runtime.Choice) bool { return slices.Contains(c.Elements, e) && within(c.Values, choice.Values) }) {
					return Refuse(fmt.Errorf("it is right for only %d values of element %d of %q, and they admit others", len(choice.Values), e, now[i].Name))
				}
			}
		}
	}
	return nil
}

func values(inputs []*runtime.Input) (copies []runtime.Input) {
	for _, in := range inputs {
		copies = append(copies, *in)
	}
	return copies
}

func describe(sent []runtime.Input, i int) string {
	if i == len(sent) {
		return "nothing more"
	}
	return fmt.Sprintf("%q of shape %v", sent[i].Name, sent[i].Shape)
}

func within(part, whole []float64) bool {
	return !slices.ContainsFunc(part, func(x float64) bool { return !slices.Contains(whole, x) })
}

// Clips checks where a quantised model saturates its inputs, which its clients do for it.
func Clips(old *runtime.Spec, clips [][]float64) error {
	for i, in := range old.Inputs {
		var now []float64
		if i < len(clips) {
			now = clips[i]
		}
		if !slices.Equal(in.Clip, now) {
			return Refuse(fmt.Errorf("its first quantiser saturates input %q at %.6g, and they do so at %.6g", in.Name, now, in.Clip),
				"keep the scale and the zero point of that quantiser as they were")
		}
	}
	return nil
}

// Steps checks that the clients finish each output as the program needs. Their signatures are the same.
func Steps(old *runtime.Spec, now []runtime.Output) error {
	for i, output := range now {
		if was := old.Outputs[i]; was.Result != output.Result || !same(was.Steps, output.Steps) {
			return Refuse(fmt.Errorf("the last steps of output %q, which clients apply after decrypting, have changed", output.Name),
				"give --encrypted-tail if, and only if, the first compile had it")
		}
	}
	return nil
}
