package onnx

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc/ir/tensor"
)

// fixed returns the constant that stands for an input. Numbers are one for all elements or one for each, between
// commas, and a text is taken whole.
func (r *reader) fixed(given string, k *kind, shape tensor.Shape) (*value, error) {
	if err := r.budget.store(shape); err != nil {
		return nil, err
	}
	v := constant(make([]float64, shape.Size()), shape...)
	if v.kind = k; k == stringKind {
		v.names = []string{given}
		return v, nil
	}
	words := strings.Split(given, ",")
	if len(words) != 1 && len(words) != shape.Size() {
		return nil, fmt.Errorf("--fix gives it %d numbers, and its shape %v takes 1 or %d", len(words), shape, shape.Size())
	}
	for e := range v.data() {
		word := strings.TrimSpace(words[e%len(words)])
		x, err := strconv.ParseFloat(word, 64)
		if is, notBool := strconv.ParseBool(word); err != nil && notBool == nil {
			x, err = truth(is), nil
		}
		if err != nil || math.IsNaN(x) || math.IsInf(k.narrow(x), 0) || k.class != classFloat && k.narrow(x) != x {
			return nil, fmt.Errorf("--fix gives it %q, which is no finite value of its type", shorten(word))
		}
		v.data()[e] = k.narrow(x)
	}
	return v, nil
}

// doubtFixedTexts warns of a fixed text that the model takes as an unknown category, since it may be misspelled.
func (r *reader) doubtFixedTexts(o Options) {
	for _, name := range slices.Sorted(maps.Keys(o.Fixed)) {
		if v := r.values[edge{name: name}]; v != nil && v.kind == stringKind && !r.tested[o.Fixed[name]] && o.Warn != nil {
			o.Warn(fmt.Errorf("--fix gives %q the text %q, which is none of the model's categories", name, shorten(o.Fixed[name])))
		}
	}
}
