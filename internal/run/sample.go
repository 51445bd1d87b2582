package run

import (
	"math"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
)

// AnySample returns inputs that the client accepts. An evaluation's time does not depend on them.
func AnySample(spec runtime.Spec) (sample [][]float64) {
	inRange := func(in runtime.Input, e int) float64 {
		if len(in.Lo.Values) == 0 {
			return 0
		}
		return min(max(math.Round((in.Lo.At(e)+in.Hi.At(e))/2), in.Lo.At(e)), in.Hi.At(e))
	}
	for _, in := range spec.Inputs {
		values := AnyElements(in.Admits, tensor.Shape(in.Shape).Size())
		for e := 0; e < len(values) && len(in.Lo.Values) > 0; e++ {
			values[e] = inRange(in, e)
		}
		sample = append(sample, values)
	}
	for _, code := range spec.Codes {
		for _, part := range code.Recipe.Parts {
			if part.Kind == coding.Number {
				from := code.Recipe.Keys[part.Key].Formula[0]
				sample[from.Input][from.Element] = inRange(code, part.At)
			}
		}
	}
	for _, code := range spec.Codes {
		for _, key := range code.Recipe.Keys {
			if _, found := key.Class(key.Value(sample)); !found && key.Len() > 0 {
				if at, values := lineage.Invert(&key); values != nil {
					sample[at.Input][at.Element] = values[len(values)/2]
				}
			}
		}
	}
	return sample
}

// AnyElements returns zeros, or categories where an input takes nothing else.
func AnyElements(admits *coding.Admitted, size int) []float64 {
	values := make([]float64, size)
	for e := range values {
		if only := admits.Rule(e).Only; only != nil {
			values[e] = only.At(only.Len() - 1)
		} else if admits.IsText() {
			values[e] = coding.Unknown
		}
	}
	return values
}
