package onnx

import (
	"slices"
	"strconv"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// nameClasses notes that the last axis of some scores has a place for each of a list of labels.
func (l *lowering) nameClasses(scores *tensor.Value, labels *value) {
	if len(scores.Shape) == 0 || scores.Shape[len(scores.Shape)-1] != labels.Shape.Size() || labels.Shape.Size() < 2 {
		return
	}
	names := make([]string, labels.Shape.Size())
	for i, label := range labels.data() {
		if names[i] = strconv.FormatFloat(label, 'f', -1, 64); labels.kind == stringKind {
			names[i] = labels.names[int(label)]
		}
	}
	l.classes[scores] = names
}

// classifier is an operator whose second output has a score for each label that an attribute lists.
func classifier(lower lowerFunc, integers string) lowerFunc {
	return func(l *lowering) *value {
		label := lower(l)
		l.nameClasses(l.further[0].Value, l.classLabels(integers))
		return label
	}
}

// classesOf follows an output back through the steps that leave each class in its place.
func (r *reader) classesOf(v *tensor.Value) []string {
	for shape := v.Shape; r.classes[v] == nil; v = v.Args[0] {
		switch v.Op.(type) {
		case *tensor.Softmax, *tensor.Normalize:
		default:
			if lineage.Function(v) == "" {
				return nil
			}
		}
		if !slices.Equal(v.Args[0].Shape, shape) {
			return nil
		}
	}
	return r.classes[v]
}
