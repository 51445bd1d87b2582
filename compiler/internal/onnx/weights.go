package onnx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	trainingHint = "check that training did not diverge, and export the model again"
	maskHint     = "if it is meant as a mask, use a finite one, such as -30"
)

// decode turns a stored tensor into a constant. Messages call it what.
func (r *reader) decode(t *onnxpb.TensorProto, what string) (*value, error) {
	v, err := r.decodeElements(t)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	if slices.ContainsFunc(v.data(), math.IsNaN) {
		return nil, hint.Add(errors.New(what+" holds NaN"), trainingHint)
	}
	// An infinity may be only a bound, so it is refused when it enters the program.
	if !isFinite(v.data()) {
		v.infinite = what
	}
	return v, nil
}

func (r *reader) decodeElements(t *onnxpb.TensorProto) (*value, error) {
	k, err := kindOf(int(t.GetDataType()))
	if err != nil {
		return nil, err
	}
	if t.GetSegment() != nil {
		return nil, errors.New("it is stored in segments, which hecc does not read")
	}
	shape := tensor.Shape(toInts(t.GetDims()))
	if err := r.budget.storeWithin(shape, maxInWeight); err != nil {
		return nil, err
	}
	var data []float64
	var names []string
	switch {
	case k == stringKind:
		names = toStrings(t.GetStringData())
		data = toFloats(sequence(0, len(names)))
	case t.GetDataLocation() == onnxpb.TensorProto_EXTERNAL || t.GetRawData() != nil:
		raw, length := t.GetRawData(), (int64(shape.Size())*int64(k.bits)+7)/8
		if t.GetDataLocation() == onnxpb.TensorProto_EXTERNAL {
			if raw, err = readExternal(r.path, t, length); err != nil {
				return nil, err
			}
		}
		if int64(len(raw)) != length {
			return nil, fmt.Errorf("it has %d bytes of data, but its shape %v needs %d", len(raw), shape, length)
		}
		data = unpack(raw, k, shape.Size())
	default:
		data = listed(t, k, shape.Size())
	}
	if len(data) != shape.Size() {
		return nil, fmt.Errorf("it has %d elements, but its shape %v needs %d", len(data), shape, shape.Size())
	}
	v := constant(data, shape...)
	v.kind, v.names = k, names
	return v, nil
}

// unpack reads little-endian elements. Those under a byte fill it from the low end.
func unpack(raw []byte, k *kind, count int) []float64 {
	data := make([]float64, count)
	for i := range data {
		var word uint64
		switch k.bits {
		case 64:
			word = binary.LittleEndian.Uint64(raw[8*i:])
		case 32:
			word = uint64(binary.LittleEndian.Uint32(raw[4*i:]))
		case 16:
			word = uint64(binary.LittleEndian.Uint16(raw[2*i:]))
		default:
			word = uint64(raw[i*k.bits/8] >> (i * k.bits % 8))
		}
		data[i] = k.decode(word)
	}
	return data
}

// listed reads elements from the list that the format assigns to their type.
func listed(t *onnxpb.TensorProto, k *kind, count int) []float64 {
	switch k {
	case floatKind:
		return toFloats(t.GetFloatData())
	case doubleKind:
		return t.GetDoubleData()
	case int64Kind:
		return toFloats(t.GetInt64Data())
	}
	var data []float64
	if k.class == classUnsigned && k.bits >= 32 {
		for _, word := range t.GetUint64Data() {
			data = append(data, k.decode(word))
		}
		return data
	}
	perWord := max(1, 8/k.bits)
	for _, word := range t.GetInt32Data() {
		for i := range perWord {
			if i == 0 || len(data) < count {
				data = append(data, k.decode(uint64(word)>>(i*k.bits)))
			}
		}
	}
	return data
}

func isFinite(data []float64) bool {
	return !slices.ContainsFunc(data, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// sequence returns the integers from first up to end.
func sequence(first, end int) []int {
	list := make([]int, max(end-first, 0))
	for i := range list {
		list[i] = first + i
	}
	return list
}
