package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

func isWhole(data []float64) bool {
	return !slices.ContainsFunc(data, func(x float64) bool { return x != math.Trunc(x) })
}

func (v *value) holdsWhole() bool { return v.whole || v.isConstant() && isWhole(v.data()) }

// compare applies equal, less or lessequal. Whole numbers often tie, and no polynomial is right on
// its step, so for them the step is put half way to the next number.
func (l *lowering) compare(name string, a, b *value) *value {
	if a.isConstant() && b.isConstant() {
		return l.binary(name, a, b)
	}
	if !a.holdsWhole() || !b.holdsWhole() {
		l.require(name != "equal", "it tests encrypted floats for equality, which their noise makes meaningless\n"+
			"  hint: test whether the magnitude of their difference is less than a margin")
		return l.binary(name, a, b)
	}
	difference, step := l.sub(a, b), 0.5
	switch name {
	case "equal":
		difference = l.unary("abs", difference)
	case "less":
		step = -0.5
	}
	return l.binary("less", difference, scalar(step))
}

// checkWrapping refuses a node whose arithmetic could wrap around in an integer type, as encrypted
// numbers never do. Overflow of 32 bits is taken not to happen.
func (l *lowering) checkWrapping(k *kind) {
	if k.class != classSigned && k.class != classUnsigned {
		return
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
			l.refuse("its integers of %d bits may wrap around, which encrypted numbers do not\n"+
				"  hint: cast them to int32, int64 or float before this node", k.bits)
		}
	}
}
