package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
)

// listedAs returns a list that an attribute holds as integers, floats, texts or a tensor, by the end of its name.
// It returns nil if there is none.
func (l *lowering) listedAs(prefix string) *value {
	var list *value
	if texts := l.attribute(prefix+"_strings", onnxpb.AttributeProto_STRINGS).GetStrings(); len(texts) > 0 {
		list = l.textConstant(toStrings(texts))
	}
	if integers := l.ints(prefix + "_int64s"); len(integers) > 0 {
		l.require(slices.Max(integers) < 1<<53 && slices.Min(integers) > -1<<53, "its %s has a number over the limit of 2^53", prefix)
		list = l.integers(integers)
	}
	if floats := l.attribute(prefix+"_floats", onnxpb.AttributeProto_FLOATS).GetFloats(); len(floats) > 0 {
		list = constant(toFloats(floats), len(floats))
		list.kind = floatKind
	}
	if t := l.attribute(prefix+"_tensor", onnxpb.AttributeProto_TENSOR).GetT(); t != nil {
		var err error
		list, err = l.decodeElements(t)
		l.check(err)
	}
	return list
}

// recode replaces each of some keys by a number. Of equal keys the first counts, as in onnxruntime.
func (l *lowering) recode(x, keys *value, values []float64, otherwise float64, isStrict bool) *value {
	l.require(keys.Shape.Size() == len(values), "it has %d keys for %d values", keys.Shape.Size(), len(values))
	l.require(x.kind == stringKind == (keys.kind == stringKind), "either its input or its categories are text, but not both")
	var pairs [][2]float64
	var numbers [][]float64
	if x.kind == stringKind {
		numbers = l.numbersOf(x, keys.names)
	}
	for i, key := range keys.data() {
		if numbers == nil {
			pairs = append(pairs, [2]float64{key, values[i]})
			continue
		}
		for _, number := range numbers[int(key)] {
			pairs = append(pairs, [2]float64{number, values[i]})
		}
	}
	// A gap gets the default, as any other number does. In onnxruntime, NaN is a key only from opset 4 on.
	if gap := [2]float64{math.NaN(), otherwise}; keys.kind.class == classFloat && l.opset < 4 {
		pairs = slices.Insert(pairs, 0, gap)
	} else if keys.kind.class == classFloat {
		pairs = append(pairs, gap)
	}
	slices.SortStableFunc(pairs, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	op := &tensor.Recode{Default: otherwise, Strict: isStrict}
	for _, pair := range slices.CompactFunc(pairs, func(a, b [2]float64) bool { return cmp.Compare(a[0], b[0]) == 0 }) {
		op.Keys, op.Values = append(op.Keys, pair[0]), append(op.Values, pair[1])
	}
	return l.apply(op, x)
}

// translated is recode to the type of some values. A default is of that type too.
func (l *lowering) translated(x, keys, values, otherwise *value) *value {
	l.require(keys != nil && values != nil, "it lacks its keys or its values")
	l.require(otherwise.Shape.Size() == 1, "its default is not one value")
	both := l.alike(values, otherwise)
	y := l.recode(x, keys, both[0].data(), both[1].data()[0], false)
	y.whole = y.whole || values.kind.class != classFloat
	y = l.typed(y, values.kind)
	y.texts = both[0].texts
	return y
}

// defaultFor reads the attribute that gives the default for a type of values.
func (l *lowering) defaultFor(values *value) *value {
	text, integer, float := l.attribute("default_string", onnxpb.AttributeProto_STRING), l.int("default_int64", -1), l.float("default_float", 0)
	switch given := l.listedAs("default"); {
	case given != nil:
		return given
	case values == nil || values.kind.class == classFloat:
		return scalar(float)
	case values.kind != stringKind:
		return scalar(float64(integer))
	case text == nil:
		return l.textConstant([]string{"_Unused"})
	}
	return l.textConstant([]string{string(text.GetS())})
}

func lowerLabelEncoder(l *lowering) *value {
	if classes := l.listedAs("classes"); classes != nil {
		return l.eitherWay(classes, l.integers(sequence(0, classes.Shape.Size())))
	}
	values := l.listedAs("values")
	return l.translated(l.anyInput(0), l.listedAs("keys"), values, l.defaultFor(values))
}

func lowerCategoryMapper(l *lowering) *value {
	texts := toStrings(l.attribute("cats_strings", onnxpb.AttributeProto_STRINGS).GetStrings())
	return l.eitherWay(l.textConstant(texts), l.integers(l.ints("cats_int64s")))
}

// eitherWay translates text to integers, or integers to text.
func (l *lowering) eitherWay(texts, integers *value) *value {
	x := l.anyInput(0)
	if x.kind == stringKind {
		return l.translated(x, texts, integers, l.defaultFor(integers))
	}
	return l.translated(x, integers, texts, l.defaultFor(texts))
}

func lowerOneHotEncoder(l *lowering) *value {
	x, categories := l.anyInput(0), l.listedAs("cats")
	l.require(categories != nil, "it has no categories")
	if x.kind.class == classFloat {
		x = l.typed(l.unary("trunc", x), int64Kind)
	}
	count := categories.Shape.Size()
	place := l.recode(x, categories, toFloats(sequence(0, count)), float64(count), l.int("zeros", 1) == 0)
	return l.typed(l.apply(&tensor.OneHot{Depth: count}, place), floatKind)
}

func lowerImputer(l *lowering) *value {
	x := l.input(0)
	mark, fillers := l.float("replaced_value_float", 0), l.floats("imputed_value_floats")
	if markedInteger, integers := l.int("replaced_value_int64", 0), l.ints("imputed_value_int64s"); x.kind.class != classFloat {
		mark, fillers = float64(markedInteger), l.integers(integers)
	}
	l.require(fillers.Shape.Size() > 0, "it has no imputed values of its input's type")
	if x.rank() == 0 || fillers.Shape.Size() != x.Shape[x.rank()-1] {
		// onnxruntime takes the first for all.
		fillers = scalar(fillers.data()[0])
	}
	switch {
	case math.IsNaN(mark):
		return l.fill(x, fillers)
	case l.lineage.IsColumns(x.Value):
		filled := l.fill(l.binary("blank", x, scalar(mark)), fillers)
		filled.whole = x.whole && isWhole(fillers.data())
		return filled
	}
	return l.choose(l.compare("equal", x, scalar(mark)), fillers, x)
}

// mayMiss reports whether a value can be NaN. Under encryption only a gap in the inputs can, or a Softmax of a masked row.
func (l *lowering) mayMiss(x *value) bool {
	return !x.isConstant() && (l.exact || l.lineage.Roots(x.Value) != nil || len(l.masks) > 0 && lineage.Is[*tensor.Softmax](x.Value))
}

// fill replaces NaN by constants.
func (l *lowering) fill(x, fillers *value) *value {
	if !l.mayMiss(x) {
		return x
	}
	return l.binary("fill", x, fillers)
}

// gapsOf returns the value whose NaN a condition marks, or with Not whose numbers.
func gapsOf(condition *tensor.Value) (x *tensor.Value, isNegated bool) {
	if op, ok := condition.Op.(*tensor.Binary); ok && op.Name == "sub" {
		if one, ok := condition.Args[0].Op.(*tensor.Const); ok && slices.Equal(one.Data, []float64{1}) {
			x, isNegated = gapsOf(condition.Args[1])
			return x, !isNegated
		}
	}
	if op, ok := condition.Op.(*tensor.Unary); ok && op.Name == "isnan" {
		return condition.Args[0], false
	}
	return nil, false
}
