package like

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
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
			return Refuse(otherEncoding(old, values(sent), now, i),
				"keep the kind of model, and the columns' preprocessing: imputers, encoders, their categories and their order")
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

// otherEncoding says how the encrypted input at some place differs.
func otherEncoding(old *runtime.Spec, sent, now []runtime.Input, i int) error {
	if describe(now, i) != describe(sent, i) || sent[i].Recipe == nil || now[i].Recipe == nil {
		return fmt.Errorf("it needs its inputs encoded in another way: %s, where they send %s", describe(now, i), describe(sent, i))
	}
	was, is := sent[i].Recipe, now[i].Recipe
	for p, part := range is.Parts {
		if p < len(was.Parts) && part == was.Parts[p] && same(is.Keys[part.Key], was.Keys[part.Key]) {
			continue
		}
		formula := is.Keys[part.Key].Formula
		if t := slices.IndexFunc(formula, func(t coding.Term) bool { return t.Op == "input" }); t >= 0 {
			in := SignatureOf(old).Inputs[formula[t].Input]
			return fmt.Errorf("it needs %s encoded in another way or at another place", nameOf(in, formula[t].Element, in.Size()))
		}
	}
	return fmt.Errorf("it needs other numbers in %q than they put there", now[i].Name)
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
			return Refuse(fmt.Errorf("the last steps of output %q, which clients apply after decrypting, have changed: they apply %s, and it needs %s",
				output.Name, stepsOf(was), stepsOf(output)),
				"keep the kind of model and its last layer, and give --encrypted-tail only if the first compile had it")
		}
	}
	return nil
}

func stepsOf(o runtime.Output) string {
	names := map[runtime.StepKind]string{
		runtime.Sigmoid: "a sigmoid", runtime.Softmax: "a softmax", runtime.LogSoftmax: "a log-softmax", runtime.ArgMax: "an argmax",
		runtime.Normalize: "a normalisation", runtime.Lookup: "a table of labels", runtime.Vote: "a vote", runtime.Rank: "a ranking",
		runtime.Couple: "a coupling of pairs", runtime.Clip: "a clip", runtime.Positive: "a threshold", runtime.Top: "a top k", runtime.TopPlaces: "a top k's places",
	}
	var steps []string
	for _, step := range o.Steps {
		if steps = append(steps, names[step.Kind]); step.Size > 0 {
			steps[len(steps)-1] += fmt.Sprintf(" over %d", step.Size)
		}
	}
	return fmt.Sprintf("%s on result %d", cmp.Or(strings.Join(steps, ", then "), "nothing"), o.Result+1)
}
