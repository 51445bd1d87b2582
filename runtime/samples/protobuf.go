package samples

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// The fields of ONNX's TensorProto.
const (
	fieldDims         = 1
	fieldDataType     = 2
	fieldSegment      = 3
	fieldFloatData    = 4
	fieldInt32Data    = 5
	fieldStringData   = 6
	fieldInt64Data    = 7
	fieldName         = 8
	fieldRawData      = 9
	fieldDoubleData   = 10
	fieldUint64Data   = 11
	fieldExternalData = 13
)

// The wire types of protocol buffers.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// The values of TensorProto.DataType that NumPy's kinds do not describe.
const (
	onnxString   = 8
	onnxBFloat16 = 16
)

// onnxTypes gives each TensorProto.DataType's kind and size, and the field that lists its values.
var onnxTypes = map[uint64]struct {
	kind        byte
	size, field int
}{
	1: {'f', 4, fieldFloatData}, 2: {'u', 1, fieldInt32Data}, 3: {'i', 1, fieldInt32Data},
	4: {'u', 2, fieldInt32Data}, 5: {'i', 2, fieldInt32Data}, 6: {'i', 4, fieldInt32Data},
	7: {'i', 8, fieldInt64Data}, 9: {'b', 1, fieldInt32Data}, 10: {'f', 2, fieldInt32Data},
	11: {'f', 8, fieldDoubleData}, 12: {'u', 4, fieldUint64Data}, 13: {'u', 8, fieldUint64Data},
	onnxBFloat16: {'f', 2, fieldInt32Data},
}

// numberFields gives the wire type of one element of each field that holds numbers.
var numberFields = map[int]int{
	fieldDims: wireVarint, fieldDataType: wireVarint, fieldFloatData: wireFixed32, fieldInt32Data: wireVarint,
	fieldInt64Data: wireVarint, fieldDoubleData: wireFixed64, fieldUint64Data: wireVarint,
}

var errNotTensor = errors.New("not an ONNX tensor, or a damaged one\n  hint: save an array with onnx.save_tensor(onnx.numpy_helper.from_array(array), path)")

type tensorProto struct {
	name    string
	numbers map[int][]uint64
	texts   []string
	raw     []byte
}

// nextField splits a message after its first field. A number's payload is its encoding.
func nextField(b []byte) (field, wire int, payload, rest []byte, ok bool) {
	tag, n := binary.Uvarint(b)
	if n <= 0 || tag>>3 == 0 || tag > math.MaxUint32 {
		return 0, 0, nil, nil, false
	}
	field, wire, b = int(tag>>3), int(tag&7), b[n:]
	var length uint64
	if wire == wireBytes {
		length, n = binary.Uvarint(b)
		b = b[max(n, 0):]
	} else {
		_, n = nextNumber(b, wire)
		length = uint64(n)
	}
	if n <= 0 || length > uint64(len(b)) {
		return 0, 0, nil, nil, false
	}
	return field, wire, b[:length], b[length:], true
}

// nextNumber returns the bits of a number and its length, which is not positive if there is none.
func nextNumber(b []byte, wire int) (uint64, int) {
	switch {
	case wire == wireVarint:
		return binary.Uvarint(b)
	case wire == wireFixed32 && len(b) >= 4:
		return uint64(binary.LittleEndian.Uint32(b)), 4
	case wire == wireFixed64 && len(b) >= 8:
		return binary.LittleEndian.Uint64(b), 8
	}
	return 0, 0
}

func parseTensorProto(b []byte) (*tensorProto, error) {
	p := &tensorProto{numbers: map[int][]uint64{}}
	for len(b) > 0 {
		field, wire, payload, rest, ok := nextField(b)
		if !ok {
			return nil, errNotTensor
		}
		b = rest
		switch element, isNumbers := numberFields[field]; {
		case isNumbers:
			if wire != element && (wire != wireBytes || field == fieldDataType) {
				return nil, errNotTensor
			}
			numbers := p.numbers[field]
			for len(payload) > 0 {
				bits, n := nextNumber(payload, element)
				if n <= 0 {
					return nil, errNotTensor
				}
				numbers, payload = append(numbers, bits), payload[n:]
			}
			p.numbers[field] = numbers
		case field == fieldSegment:
			return nil, errNotTensor
		case field == fieldExternalData:
			return nil, errors.New("the tensor's data is in another file\n  hint: save the tensor with its data inside")
		case field == fieldStringData:
			p.texts = append(p.texts, string(payload))
		case field == fieldName:
			p.name = string(payload)
		case field == fieldRawData:
			p.raw = payload
		}
	}
	if len(p.numbers[fieldDataType]) != 1 || len(p.numbers[fieldDims]) > maxAxes {
		return nil, errNotTensor
	}
	return p, nil
}

func (p *tensorProto) column(t Tensor) (column, error) {
	var shape []int
	for _, axis := range p.numbers[fieldDims] {
		if axis > math.MaxInt {
			return column{}, errNotTensor
		}
		shape = append(shape, int(axis))
	}
	count, err := countSamples(shape, t)
	if err != nil {
		return column{}, err
	}
	data, err := p.values(t)
	if err == nil && len(data) != count*t.size() {
		err = fmt.Errorf("the tensor has the shape %s, but holds %s", formatShape("", shape), plural(len(data), "number"))
	}
	return column{data, count}, err
}

func (p *tensorProto) values(t Tensor) ([]float64, error) {
	code := p.numbers[fieldDataType][0]
	if code == onnxString {
		if len(t.Names) == 0 {
			return nil, fmt.Errorf("the tensor holds text, and %q needs plain numbers", t.Name)
		}
		data := make([]float64, len(p.texts))
		for i, text := range p.texts {
			var err error
			if data[i], err = labelIndex(text, t); err != nil {
				return nil, err
			}
		}
		return data, nil
	}
	stored, ok := onnxTypes[code]
	if !ok {
		return nil, fmt.Errorf("the tensor has ONNX data type %d, which cannot be read\n  hint: convert it to float32 before saving", code)
	}
	convert := fromBits(stored.kind, stored.size)
	if code == onnxBFloat16 {
		convert = func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits) << 16)) }
	}
	listed := p.numbers[stored.field]
	if len(p.raw) > 0 {
		if len(listed) > 0 || len(p.raw)%stored.size != 0 {
			return nil, errNotTensor
		}
		load := loadBits(stored.size, binary.LittleEndian)
		element := elementType{stored.size, func(b []byte) (float64, error) { return convert(load(b)), nil }}
		return readElements(bytes.NewReader(p.raw), element, len(p.raw)/stored.size)
	}
	data := make([]float64, len(listed))
	for i, bits := range listed {
		data[i] = convert(bits)
	}
	return data, nil
}

func readTensorProto(content []byte, want []Tensor) ([]column, error) {
	p, err := parseTensorProto(content)
	if err != nil {
		return nil, err
	}
	if len(want) > 1 {
		return nil, fmt.Errorf("a .pb file holds one tensor, but the model needs %s\n  hint: name a folder that holds input_0.pb, input_1.pb and so on", quotedNames(want))
	}
	c, err := p.column(want[0])
	return []column{c}, err
}

// readTensorFolder reads a folder of ONNX's test data. Its tensors are matched by name, or by
// number if they have no names.
func readTensorFolder(dir string, want []Tensor) ([]column, error) {
	var protos []*tensorProto
	var names []string
	fileName := func(i int) string { return fmt.Sprintf("input_%d.pb", i) }
	for i := 0; ; i++ {
		p, err := loadTensorProto(filepath.Join(dir, fileName(i)))
		if errors.Is(err, os.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fileName(i), err)
		}
		protos, names = append(protos, p), append(names, p.name)
	}
	if len(protos) == 0 {
		return nil, errors.New("this is a folder, and holds no input_0.pb\n  hint: name a file of samples")
	}
	if len(names) == len(want) && slices.Max(names) == "" {
		for i, t := range want {
			names[i] = t.Name
		}
	}
	chosen, err := chooseByName(names, want)
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(want))
	for i, t := range want {
		if columns[i], err = protos[chosen[i]].column(t); err != nil {
			return nil, fmt.Errorf("%s: %w", fileName(chosen[i]), err)
		}
	}
	return columns, nil
}

func loadTensorProto(path string) (*tensorProto, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := readWhole(file)
	if err != nil {
		return nil, err
	}
	return parseTensorProto(content)
}
