package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

func isWhole(data []float64) bool {
	return !slices.ContainsFunc(data, func(x float64) bool { return x != math.Trunc(x) })
}

func (v *value) holdsWhole() bool { return v.whole || v.isConstant() && isWhole(v.data()) }

// isRawInput reports whether nothing was computed to give v. Such floats often hold categories, and the
// client can hold them to whole numbers.
func isRawInput(v *tensor.Value) bool {
	switch v.Op.(type) {
	case *tensor.Input, *tensor.Const, *tensor.Reshape, *tensor.Gather:
		return !slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return !isRawInput(arg) })
	}
	return false
}

// givesWhole says whether v holds only whole numbers, given whether its arguments do.
func givesWhole(v *tensor.Value, wholeArgs bool) bool {
	var function string
	switch op := v.Op.(type) {
	case *tensor.ArgMax, *tensor.Lookup, *tensor.OneHot, *tensor.Leaves:
		return true
	case *tensor.Top:
		return wholeArgs || op.Places
	case *tensor.Recode:
		return isWhole(op.Values) && isWhole([]float64{op.Default})
	case *tensor.Reshape, *tensor.Gather, *tensor.MatMul, *tensor.Conv, *tensor.Reduce:
		return wholeArgs
	case *tensor.Embed:
		return isWhole(op.Table)
	case *tensor.Affine:
		return wholeArgs && isWhole(op.Bias) && !slices.ContainsFunc(op.Terms, func(m *tensor.Sparse) bool { return !isWhole(m.Weight) })
	case *tensor.Unary:
		function = op.Name
	case *tensor.Binary:
		function = op.Name
	}
	switch function {
	case "sign", "floor", "ceil", "round", "trunc", "equal", "less", "lessequal", "isnan":
		return true
	case "neg", "abs", "relu", "add", "sub", "mul", "max", "min", "mod", "fmod", "gate", "fill", "bitand", "bitor", "bitxor":
		return wholeArgs
	case "pow":
		exponent, known := v.Args[1].Op.(*tensor.Const)
		return wholeArgs && known && slices.Min(exponent.Data) >= 0
	}
	return false
}

// compare applies equal, less or lessequal. Whole numbers often tie, and no polynomial is right on
// its step, so for them the step is put half way to the next number.
func (l *lowering) compare(name string, a, b *value) *value {
	// A test of a column for a number makes that number a category, and one of a category is a table.
	isTable := func(x, other *value) bool {
		return other.isConstant() && (x.isConstant() || name == "equal" && l.lineage.IsColumns(x.Value) || l.lineage.IsFinite(x.Value))
	}
	if l.exact || isTable(a, b) || isTable(b, a) {
		return l.binary(name, a, b)
	}
	if !a.holdsWhole() || !b.holdsWhole() {
		if name == "equal" && (!isRawInput(a.Value) || !isRawInput(b.Value)) {
			l.check(hint.Add(errors.New("it tests encrypted floats for equality, which their noise makes meaningless"),
				"test whether the magnitude of their difference is less than a margin"+orAssisted))
		}
		return l.binary(name, a, b)
	}
	step := 0.5
	if name == "less" {
		step = -0.5
	}
	switch {
	case name == "equal":
		return l.binary("less", l.unary("abs", l.sub(a, b)), scalar(step))
	case a.isConstant():
		return l.binary("less", l.shift(a, -step), b)
	case b.isConstant():
		return l.binary("less", a, l.shift(b, step))
	}
	return l.binary("less", l.sub(a, b), scalar(step))
}

// wrapped returns the whole numbers of x as an integer type holds them. They never wrap around by themselves.
func (l *lowering) wrapped(x *value, k *kind, refusal error, remedy string) *value {
	// Floats do not hold the integers near 2^64.
	if k.bits >= 64 {
		l.check(hint.Add(refusal, "%s", remedy))
	}
	least := 0.0
	if k.class == classSigned {
		least = -math.Ldexp(1, k.bits-1)
	}
	return l.typed(l.shift(l.binary("mod", l.shift(x, -least), scalar(math.Ldexp(1, k.bits))), least), k)
}

// mayWrap reports whether the node's arithmetic could wrap around in a type. Overflow of 32 bits is
// taken not to happen.
func (l *lowering) mayWrap(k *kind) bool {
	if k.class != classSigned && k.class != classUnsigned {
		return false
	}
	for _, v := range l.program.Values[l.firstValue:] {
		var function string
		switch op := v.Op.(type) {
		case *tensor.MatMul, *tensor.Conv, *tensor.Affine:
			function = "add"
		case *tensor.Unary:
			function = op.Name
		case *tensor.Binary:
			function = op.Name
		case *tensor.Reduce:
			function = op.Name
		}
		falls := function == "sub" || function == "neg"
		grows := falls || function == "add" || function == "mul" || function == "pow" || function == "abs" && k.class == classSigned
		if grows && k.bits < 32 || falls && k.class == classUnsigned {
			return true
		}
	}
	return false
}
