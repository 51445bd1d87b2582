package onnx

func lowerBinarizer(l *lowering) *value {
	return l.binary("less", scalar(l.float("threshold", 0)), l.input(0))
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
