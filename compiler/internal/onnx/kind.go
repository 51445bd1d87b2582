package onnx

import (
	"fmt"
	"math"
	"strings"

	"github.com/hecc/hecc/internal/onnxpb"
)

type class int

const (
	classFloat class = iota
	classSigned
	classUnsigned
	classBool
	classString
)

// kind is an ONNX element type.
type kind struct {
	class class
	bits  int
	// A float has these bits of mantissa and this bias in its exponent.
	mantissa, bias int
	// special says which of a float's bit patterns are no ordinary numbers.
	special special
}

type special int

const (
	ieee              special = iota // the greatest exponent holds the infinities and NaN
	nanAtAllOnes                     // no infinity
	nanAtNegativeZero                // no infinity
	allFinite
	exponentOnly // no sign and no zero; NaN at all ones
)

var (
	floatKind  = &kind{bits: 32, mantissa: 23, bias: 127}
	doubleKind = &kind{bits: 64, mantissa: 52, bias: 1023}
	int64Kind  = &kind{class: classSigned, bits: 64}
	boolKind   = &kind{class: classBool, bits: 8}
	stringKind = &kind{class: classString}
	// sequenceKind marks a list of tensors, and describes no element.
	sequenceKind = &kind{}
)

var kinds = map[onnxpb.TensorProto_DataType]*kind{
	onnxpb.TensorProto_FLOAT:          floatKind,
	onnxpb.TensorProto_DOUBLE:         doubleKind,
	onnxpb.TensorProto_FLOAT16:        {bits: 16, mantissa: 10, bias: 15},
	onnxpb.TensorProto_BFLOAT16:       {bits: 16, mantissa: 7, bias: 127},
	onnxpb.TensorProto_FLOAT8E4M3FN:   {bits: 8, mantissa: 3, bias: 7, special: nanAtAllOnes},
	onnxpb.TensorProto_FLOAT8E4M3FNUZ: {bits: 8, mantissa: 3, bias: 8, special: nanAtNegativeZero},
	onnxpb.TensorProto_FLOAT8E5M2:     {bits: 8, mantissa: 2, bias: 15},
	onnxpb.TensorProto_FLOAT8E5M2FNUZ: {bits: 8, mantissa: 2, bias: 16, special: nanAtNegativeZero},
	onnxpb.TensorProto_FLOAT8E8M0:     {bits: 8, bias: 127, special: exponentOnly},
	onnxpb.TensorProto_FLOAT4E2M1:     {bits: 4, mantissa: 1, bias: 1, special: allFinite},
	onnxpb.TensorProto_INT64:          int64Kind,
	onnxpb.TensorProto_INT32:          {class: classSigned, bits: 32},
	onnxpb.TensorProto_INT16:          {class: classSigned, bits: 16},
	onnxpb.TensorProto_INT8:           {class: classSigned, bits: 8},
	onnxpb.TensorProto_INT4:           {class: classSigned, bits: 4},
	onnxpb.TensorProto_INT2:           {class: classSigned, bits: 2},
	onnxpb.TensorProto_UINT64:         {class: classUnsigned, bits: 64},
	onnxpb.TensorProto_UINT32:         {class: classUnsigned, bits: 32},
	onnxpb.TensorProto_UINT16:         {class: classUnsigned, bits: 16},
	onnxpb.TensorProto_UINT8:          {class: classUnsigned, bits: 8},
	onnxpb.TensorProto_UINT4:          {class: classUnsigned, bits: 4},
	onnxpb.TensorProto_UINT2:          {class: classUnsigned, bits: 2},
	onnxpb.TensorProto_BOOL:           boolKind,
	onnxpb.TensorProto_STRING:         stringKind,
}

func kindOf(code int) (*kind, error) {
	dataType := onnxpb.TensorProto_DataType(max(-1, min(code, math.MaxInt32)))
	if k := kinds[dataType]; k != nil {
		return k, nil
	}
	return nil, fmt.Errorf("element type %s is not supported", strings.ToLower(dataType.String()))
}

// decode returns the number that the low bits of a word stand for.
func (k *kind) decode(word uint64) float64 {
	unused := 64 - k.bits
	word = word << unused >> unused
	switch {
	case k == floatKind:
		return float64(math.Float32frombits(uint32(word)))
	case k == doubleKind:
		return math.Float64frombits(word)
	case k.class == classFloat:
		return k.decodeSmallFloat(int(word))
	case k.class == classSigned:
		return float64(int64(word<<unused) >> unused)
	case k.class == classBool:
		return float64(min(word, 1))
	}
	return float64(word)
}

func (k *kind) decodeSmallFloat(word int) float64 {
	if k.special == exponentOnly {
		if word == 1<<k.bits-1 {
			return math.NaN()
		}
		return math.Ldexp(1, word-k.bias)
	}
	signBit, one := 1<<(k.bits-1), 1<<k.mantissa
	magnitude := word &^ signBit
	exponent, fraction := magnitude/one, magnitude%one
	var x float64
	switch {
	case k.special == nanAtAllOnes && magnitude == signBit-1,
		k.special == nanAtNegativeZero && word == signBit,
		k.special == ieee && magnitude > signBit-one:
		return math.NaN()
	case k.special == ieee && magnitude == signBit-one:
		x = math.Inf(1)
	case exponent == 0:
		x = math.Ldexp(float64(fraction), 1-k.bias-k.mantissa)
	default:
		x = math.Ldexp(float64(one+fraction), exponent-k.bias-k.mantissa)
	}
	if word&signBit != 0 {
		return -x
	}
	return x
}

// narrow returns x as a tensor of this type would hold it. Infinities and NaN pass, to be refused
// if the program comes to need them.
func (k *kind) narrow(x float64) float64 {
	switch {
	case k.class == classBool:
		return math.Abs(float64(sign(x)))
	case k == doubleKind || k.class == classString || math.IsNaN(x) || math.IsInf(x, 0):
		return x
	case k == floatKind && math.Abs(x) <= math.MaxFloat32:
		return float64(float32(x))
	case k.class == classFloat:
		_, exponent := math.Frexp(x)
		step := math.Ldexp(1, max(exponent-1, 1-k.bias)-k.mantissa)
		x = math.RoundToEven(x/step) * step
		if k.bits >= 16 && math.Abs(x) >= math.Ldexp(2, k.bias) {
			return math.Inf(sign(x))
		}
		return x
	case k.bits == 64:
		// Exporters write the greatest int64 for "to the end", and it must not wrap.
		return math.Trunc(x)
	}
	return k.decode(uint64(int64(math.Mod(x, 1<<32))))
}

func sign(x float64) int {
	switch {
	case x == 0:
		return 0
	case x < 0:
		return -1
	}
	return 1
}

// toInt saturates well inside the range of int, so that a sum of a few results cannot overflow.
func toInt[T int64 | float64](x T) int {
	return int(max(-math.MaxInt>>3, min(x, math.MaxInt>>3)))
}

func toInts[T int64 | float64](list []T) []int {
	ints := make([]int, len(list))
	for i, x := range list {
		ints[i] = toInt(x)
	}
	return ints
}

func toFloats[T int | int64 | float32](list []T) []float64 {
	floats := make([]float64, len(list))
	for i, x := range list {
		floats[i] = float64(x)
	}
	return floats
}

func toStrings(list [][]byte) []string {
	texts := make([]string, len(list))
	for i, text := range list {
		texts[i] = string(text)
	}
	return texts
}

// ends returns those of an integer type that is unsigned or narrow, and else zeros.
func (k *kind) ends() (least, most float64) {
	switch {
	case k == boolKind:
		return 0, 1
	case k.class == classUnsigned:
		return 0, math.Ldexp(1, k.bits) - 1
	case k.class == classSigned && k.bits < 32:
		return -math.Ldexp(1, k.bits-1), math.Ldexp(1, k.bits-1) - 1
	}
	return 0, 0
}
