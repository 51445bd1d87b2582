package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/hint"
)

func lowerImputer(l *lowering) *value {
	l.ignore("imputed_value_floats", "imputed_value_int64s", "replaced_value_int64", "replaced_value_float")
	x := l.input(0)
	if x.kind.class == classFloat && math.IsNaN(l.float("replaced_value_float", 0)) {
		return x
	}
	if !l.exact {
		l.check(hint.Add(errors.New("it replaces a number, and encrypted arithmetic cannot tell that from its neighbours"),
			"export the model without this step, and fill in missing values before encrypting"+orAssisted))
	}
	missing, fillers := l.float("replaced_value_float", 0), l.floats("imputed_value_floats")
	if x.kind.class != classFloat {
		missing, fillers = float64(l.int("replaced_value_int64", 0)), l.integers(l.ints("imputed_value_int64s"))
	}
	l.broadcastsTo("list of imputed values", fillers, x.Shape)
	return l.choose(l.binary("equal", x, scalar(missing)), fillers, x)
}

func lowerBinarizer(l *lowering) *value {
	return l.binary("less", scalar(l.float("threshold", 0)), l.input(0))
}

func lowerOneHotEncoder(l *lowering) *value {
	l.ignore("zeros")
	x, categories := l.input(0), l.ints("cats_int64s")
	l.require(len(categories) > 0 && len(l.attribute("cats_strings", onnxpb.AttributeProto_STRINGS).GetStrings()) == 0,
		"it needs categories that are integers")
	if x.kind.class == classFloat {
		x = l.unary("trunc", x)
	}
	return l.typed(l.binary("equal", l.reshape(x, append(slices.Clone(x.Shape), 1)...), l.integers(categories)), floatKind)
}

func lowerFeatureVectorizer(l *lowering) *value {
	parts, widths := l.allInputs(), l.ints("inputdimensions")
	l.require(len(widths) == len(parts), "it has %d inputdimensions for %d inputs", len(widths), len(parts))
	for i, x := range parts {
		l.require(x.rank() > 0 && x.Shape.Size() > 0 && widths[i] > 0, "its input %q is a scalar or empty", l.inputs[i].name)
		rows := x.Shape[0]
		if x.rank() == 1 {
			rows = 1
		}
		l.require(i == 0 || rows == parts[0].Shape[0], "its inputs differ in their number of rows")
		x = l.reshape(x, rows, x.Shape.Size()/rows)
		parts[i] = l.along(x, 1, widths[i], func(column int) int {
			if column >= x.Shape[1] {
				return -1
			}
			return column
		})
	}
	return l.typed(l.sideBySide(parts), floatKind)
}
