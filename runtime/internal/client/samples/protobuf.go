package samples

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hecc/hecc/runtime/hint"
)

// The fields of ONNX's TensorProto.
const (
	fieldDims, fieldDataType, fieldSegment, fieldName, fieldExternalData = 1, 2, 3, 8, 13
	fieldFloats, fieldInt32s, fieldStrings, fieldInt64s                  = 4, 5, 6, 7
	fieldRaw, fieldDoubles, fieldUint64s                                 = 9, 10, 11
)

// onnxTypes gives each TensorProto.DataType's key in numberKinds, its size, and the field that lists its values.
var onnxTypes = map[uint64]struct {
	kind  string
	size  int
	field protowire.Number
}{
	1: {"f4", 4, fieldFloats}, 2: {"u1", 1, fieldInt32s}, 3: {"i1", 1, fieldInt32s}, 4: {"u2", 2, fieldInt32s},
	5: {"i2", 2, fieldInt32s}, 6: {"i4", 4, fieldInt32s}, 7: {"i8", 8, fieldInt64s}, 8: {"", 0, fieldStrings},
	9: {"b1", 1, fieldInt32s}, 10: {"f2", 2, fieldInt32s}, 11: {"f8", 8, fieldDoubles}, 12: {"u4", 4, fieldUint64s},
	13: {"u8", 8, fieldUint64s}, 16: {"bfloat16", 2, fieldInt32s},
}

var errNotTensor = hint.Add(errors.New("not an ONNX tensor, or a damaged one"),
	"save an array with onnx.save_tensor(onnx.numpy_helper.from_array(array), path)")

// tensorProto holds the encoded values of each field, one after another as in a packed list.
type tensorProto map[protowire.Number][]byte

func parseTensorProto(r io.Reader) (tensorProto, error) {
	b, err := io.ReadAll(io.LimitReader(r, maxProtoBytes+1))
	if len(b) > maxProtoBytes {
		return nil, hint.Add(fmt.Errorf("the file is over %d MiB, the most that is read as a .pb tensor", maxProtoBytes>>20),
			"save the samples as .npy or .npz")
	}
	p := tensorProto{}
	for err == nil && len(b) > 0 {
		field, wire, n := protowire.ConsumeField(b)
		if n < 0 || field == fieldSegment || field == fieldDataType && wire != protowire.VarintType {
			return nil, errNotTensor
		}
		_, _, tagLength := protowire.ConsumeTag(b)
		payload := b[tagLength:n:n]
		if b = b[n:]; wire == protowire.BytesType && field != fieldStrings {
			payload, _ = protowire.ConsumeBytes(payload)
		}
		switch {
		case field == fieldExternalData:
			err = hint.Add(errors.New("the tensor's data is in another file"), "save the tensor with its data inside")
		case p[field] == nil, field == fieldRaw, field == fieldName, field == fieldDataType:
			p[field] = payload
		case field <= fieldUint64s:
			p[field] = append(p[field], payload...)
		}
	}
	return p, err
}

func (p tensorProto) column(t *field, limit int) (c column, err error) {
	var shape []int
	for b := p[fieldDims]; len(b) > 0; {
		axis, n := protowire.ConsumeVarint(b)
		if n < 0 || axis > math.MaxInt || len(shape) == maxAxes {
			return c, errNotTensor
		}
		shape, b = append(shape, int(axis)), b[n:]
	}
	dataType, _ := protowire.ConsumeVarint(p[fieldDataType])
	stored, known := onnxTypes[dataType]
	b, convert := p[stored.field], numberKinds[stored.kind]
	// A list of floats is laid out as raw data is.
	fixed := len(p[fieldRaw]) > 0 || stored.field == fieldFloats || stored.field == fieldDoubles
	switch {
	case dataType == 0, len(p[fieldRaw]) > 0 && (len(b) > 0 || stored.field == fieldStrings), known && fixed && (len(b)+len(p[fieldRaw]))%stored.size != 0:
		return c, errNotTensor
	case t.takesText() && stored.field != fieldStrings:
		return c, hint.Add(fmt.Errorf("the tensor has ONNX data type %d, and %q needs text", dataType, t.Name), "save it as a tensor of strings")
	case !known, convert == nil && len(t.Names) == 0 && !t.takesText():
		return c, hint.Add(fmt.Errorf("the tensor has ONNX data type %d, and %q needs plain numbers", dataType, t.Name),
			"convert it to float32 before saving")
	case len(b) == 0:
		b = p[fieldRaw]
	}
	if c.count, err = countSamples(shape, t.Tensor); err != nil {
		return c, err
	}
	kept, err := samplesToKeep(c.count, limit, t.Tensor)
	held := 0
	for ; err == nil && len(b) > 0; held++ {
		bits, n := protowire.ConsumeVarint(b)
		if fixed {
			bits, n = loadBits(b[:stored.size], false), stored.size
		}
		var value float64
		if convert != nil {
			value = convert(bits)
		} else {
			var text string
			text, n = protowire.ConsumeString(b)
			if held < kept*t.size() {
				value, err = t.readText(held%t.size(), text)
				err = t.atPlace(held, err)
			}
		}
		if n < 0 {
			return c, errNotTensor
		}
		if b = b[n:]; held < kept*t.size() {
			c.data = append(c.data, value)
		}
	}
	if held != c.count*t.size() {
		err = cmp.Or(err, fmt.Errorf("the tensor has the shape %s, but holds %s", formatShape("", shape), plural(held, "number")))
	}
	return c, err
}

// readTensorFolder reads a folder of ONNX's test data. Its tensors are matched by name, or by
// number if they have no names.
func (r *reading) readTensorFolder(dir string) ([]column, error) {
	var protos []tensorProto
	var names []string
	for {
		name := fmt.Sprintf("input_%d.pb", len(protos))
		file, err := os.Open(filepath.Join(dir, name))
		if errors.Is(err, os.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		p, err := parseTensorProto(file)
		if _ = file.Close(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		protos, names = append(protos, p), append(names, string(p[fieldName]))
	}
	if len(protos) == 0 {
		return nil, hint.Add(errors.New("this is a folder, and holds no input_0.pb"), "name a file of samples")
	}
	if len(names) == len(r.want) && slices.Max(names) == "" {
		names = tensorNames(r.want)
	}
	return r.readByName(names, func(i int, t *field) (column, error) { return protos[i].column(t, r.limit) })
}
