package onnx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	lfsMagic      = "version https://git-lfs"
	lfsHint       = "run git lfs pull to fetch it"
	torchHint     = "export the model with torch.onnx.export"
	pickleHint    = torchHint + " or skl2onnx"
	transferHint  = "download or export the model again"
	signatureSize = 64
)

// lookalikes are the files that are often taken for an ONNX model.
var lookalikes = []struct {
	offset              int
	magic, what, remedy string
}{
	{0, lfsMagic, "a Git LFS pointer, not the model itself", lfsHint},
	{0, "PK\x03\x04", "a zip archive, such as torch.save writes, not an ONNX model", torchHint},
	{0, "\x80\x02", "a Python pickle, such as torch.save writes, not an ONNX model", torchHint},
	{0, "\x80\x03", "a Python pickle, not an ONNX model", pickleHint},
	{0, "\x80\x04", "a Python pickle, not an ONNX model", pickleHint},
	{0, "\x80\x05", "a Python pickle, not an ONNX model", pickleHint},
	{0, "\x89HDF", "an HDF5 file, such as Keras writes, not an ONNX model", "export the model with tf2onnx"},
	{0, "\x93NUMPY", "a NumPy array, not an ONNX model", ""},
	{0, "\x1f\x8b", "a gzip archive, not an ONNX model", "unpack it first"},
	{0, "<", "a web page or other markup, not an ONNX model", "download the raw file"},
	{4, "TFL3", "a TensorFlow Lite model, not an ONNX model", "convert it with tf2onnx"},
	{5, "\x00\x00\x00{\"", "a safetensors file, which holds weights but no ONNX graph", torchHint},
}

var (
	errNotONNX = errors.New("the file is not an ONNX model")
	errCorrupt = hint.Add(errors.New("the file is corrupt, or not an ONNX model"), transferHint)
	modelType  = (&onnxpb.ModelProto{}).ProtoReflect().Descriptor()
)

func load(path string) (*onnxpb.ModelProto, error) {
	// Opening a pipe would block, so look first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case info.IsDir():
		return nil, hint.Add(errors.New("this is a folder, not an ONNX file"), "name the model in it, as in %s", filepath.Join(path, "model.onnx"))
	case !info.Mode().IsRegular():
		return nil, errors.New("this is not a regular file")
	}
	head, err := readRange(path, 0, min(info.Size(), signatureSize))
	if err != nil {
		return nil, err
	}
	if err := checkSignature(head); err != nil {
		return nil, err
	}
	if info.Size() > maxFileBytes {
		return nil, hint.Add(fmt.Errorf("the file has %d bytes, over ONNX's limit of %d", info.Size(), maxFileBytes),
			"save the weights as external data")
	}
	data, err := readRange(path, 0, info.Size())
	if err != nil {
		return nil, err
	}
	return parse(data)
}

func readRange(path string, offset, length int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, length), data)
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func checkSignature(head []byte) error {
	if len(head) == 0 {
		return hint.Add(errors.New("the file is empty"), transferHint)
	}
	for _, other := range lookalikes {
		if !bytes.HasPrefix(head[min(other.offset, len(head)):], []byte(other.magic)) {
			continue
		}
		err := errors.New("the file is " + other.what)
		if other.remedy != "" {
			err = hint.Add(err, "%s", other.remedy)
		}
		return err
	}
	// Every writer begins with field 1, the version of the format.
	if number, kind, _ := protowire.ConsumeTag(head); number != 1 || kind != protowire.VarintType {
		return errNotONNX
	}
	return nil
}

func parse(data []byte) (*onnxpb.ModelProto, error) {
	records := 0
	if err := scan(data, modelType, 0, &records); err != nil {
		return nil, err
	}
	model := &onnxpb.ModelProto{}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, model); err != nil {
		return nil, errCorrupt
	}
	if model.GetGraph() == nil {
		return nil, hint.Add(errors.New("the file holds no graph: it is truncated, or not an ONNX model"), transferHint)
	}
	if len(model.GetOpsetImport()) == 0 {
		return nil, hint.Add(errors.New("the file names no opset: it is truncated, or older than ONNX 1.0"), transferHint)
	}
	return model, nil
}

// scan walks a message without decoding it. It tells a truncated file from a corrupt one, and
// counts records, because two bytes in the file can become hundreds in memory.
func scan(data []byte, message protoreflect.MessageDescriptor, depth int, records *int) error {
	if depth > maxNesting {
		return fmt.Errorf("the file's records nest deeper than the limit of %d", maxNesting)
	}
	for len(data) > 0 {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			if depth == 0 && errors.Is(protowire.ParseError(length), io.ErrUnexpectedEOF) {
				return hint.Add(errors.New("the file is truncated"), transferHint)
			}
			return errCorrupt
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			if *records++; *records > maxRecords {
				return fmt.Errorf("the file is over the limit of %d records (nodes, attributes, tensors and axes)", maxRecords)
			}
			_, _, tagLength := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tagLength:])
			if err := scan(inner, field.Message(), depth+1, records); err != nil {
				return err
			}
		}
		data = data[length:]
	}
	return nil
}
