package onnxgo

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"

	gorgonia "gorgonia.org/tensor"

	"github.com/hecc/hecc/internal/onnxpb"
)

// array is a copy of a gorgonia tensor, in row-major order.
type array struct {
	name  string
	dtype gorgonia.Dtype
	shape []int
	data  []float64
}

var dataTypes = map[gorgonia.Dtype]onnxpb.TensorProto_DataType{
	gorgonia.Float32: onnxpb.TensorProto_FLOAT, gorgonia.Float64: onnxpb.TensorProto_DOUBLE, gorgonia.Bool: onnxpb.TensorProto_BOOL,
	gorgonia.Int8: onnxpb.TensorProto_INT8, gorgonia.Int16: onnxpb.TensorProto_INT16,
	gorgonia.Int32: onnxpb.TensorProto_INT32, gorgonia.Int64: onnxpb.TensorProto_INT64,
	gorgonia.Uint8: onnxpb.TensorProto_UINT8, gorgonia.Uint16: onnxpb.TensorProto_UINT16,
	gorgonia.Uint32: onnxpb.TensorProto_UINT32, gorgonia.Uint64: onnxpb.TensorProto_UINT64,
}

func newArray(name string, t gorgonia.Tensor) (array, error) {
	if t == nil {
		return array{}, fmt.Errorf("tensor %q is nil", name)
	}
	a := array{name: name, dtype: t.Dtype(), shape: slices.Clone(t.Shape())}
	if _, ok := dataTypes[a.dtype]; !ok {
		return a, fmt.Errorf("tensor %q holds %v, which is no real number type of ONNX", name, a.dtype)
	}
	if slices.Contains(a.shape, 0) {
		return a, nil
	}
	elements := reflect.ValueOf(t.Data())
	if elements.Kind() != reflect.Slice {
		a.data = []float64{number(elements)}
		return a, nil
	}
	// A view or a transposed tensor keeps the order of the tensor that it came from.
	places := t.Iterator()
	for i, err := places.Start(); err == nil; i, err = places.Next() {
		a.data = append(a.data, number(elements.Index(i)))
	}
	return a, nil
}

func number(v reflect.Value) float64 {
	switch {
	case v.Kind() != reflect.Bool:
		return v.Convert(reflect.TypeFor[float64]()).Float()
	case v.Bool():
		return 1
	}
	return 0
}

func (a array) tensor() gorgonia.Tensor {
	elements := reflect.MakeSlice(reflect.SliceOf(a.dtype.Type), len(a.data), len(a.data))
	for i, x := range a.data {
		if a.dtype == gorgonia.Bool {
			elements.Index(i).SetBool(x != 0)
		} else {
			elements.Index(i).Set(reflect.ValueOf(x).Convert(a.dtype.Type))
		}
	}
	if len(a.shape) == 0 {
		return gorgonia.New(gorgonia.FromScalar(elements.Index(0).Interface()))
	}
	return gorgonia.New(gorgonia.WithShape(a.shape...), gorgonia.WithBacking(elements.Interface()))
}

func (a array) declaration() *onnxpb.ValueInfoProto {
	shape := &onnxpb.TensorShapeProto{}
	for _, size := range a.shape {
		shape.Dim = append(shape.Dim, &onnxpb.TensorShapeProto_Dimension{Value: &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(size)}})
	}
	return &onnxpb.ValueInfoProto{Name: &a.name, Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{
		TensorType: &onnxpb.TypeProto_Tensor{ElemType: new(int32(dataTypes[a.dtype])), Shape: shape},
	}}}
}

func (a array) proto() *onnxpb.TensorProto {
	t := &onnxpb.TensorProto{Name: &a.name, DataType: new(int32(dataTypes[a.dtype])), RawData: []byte{}}
	for _, size := range a.shape {
		t.Dims = append(t.Dims, int64(size))
	}
	for _, x := range a.data {
		var word uint64
		switch {
		case a.dtype == gorgonia.Float32:
			word = uint64(math.Float32bits(float32(x)))
		case a.dtype == gorgonia.Float64:
			word = math.Float64bits(x)
		case x >= math.MaxInt64:
			// As a float, the greatest int64 rounds up out of range.
			word = math.MaxInt64
		default:
			word = uint64(int64(x))
		}
		end := len(t.RawData) + int(a.dtype.Size())
		t.RawData = binary.LittleEndian.AppendUint64(t.RawData, word)[:end]
	}
	return t
}

func (a array) isFloat() bool { return a.dtype == gorgonia.Float32 || a.dtype == gorgonia.Float64 }

func (a array) sameForm(b array) bool { return a.dtype == b.dtype && slices.Equal(a.shape, b.shape) }
