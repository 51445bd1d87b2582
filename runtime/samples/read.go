package samples

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// column holds the samples of one tensor, one after another. The file has count samples, of which
// data holds at least those within the limit.
type column struct {
	data  []float64
	count int
}

// Read returns the first limit samples in a file, or all of them if limit is 0. The file is .npy,
// .npz, CSV, TSV, JSON or an ONNX .pb tensor, and its leading axis counts samples. Read refuses a
// shape that does not fit, a number that is not finite, and whatever could be read in two ways.
func Read(path string, want []Tensor, limit int) ([][][]float64, error) {
	if err := checkTensors(want); err != nil {
		return nil, err
	}
	if limit < 0 {
		return nil, fmt.Errorf("the limit on samples is %d, and cannot be negative", limit)
	}
	columns, err := readFile(path, want, limit)
	if err != nil {
		return nil, inFile(path, err)
	}
	rows, err := toRows(columns, want, limit)
	return rows, inFile(path, err)
}

func readFile(path string, want []Tensor, limit int) ([]column, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return readTensorFolder(path, want)
	}
	r := bufio.NewReaderSize(file, 1<<16)
	head, err := r.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case len(head) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(head, []byte(npyMagic)):
		if len(want) > 1 {
			return nil, fmt.Errorf("a .npy file holds one array, but the model needs %s\n  hint: save them by name in a .npz file, with numpy.savez", quotedNames(want))
		}
		c, err := readNPY(r, want[0], limit)
		return []column{c}, err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return readNPZ(file, want, limit)
	}
	for _, other := range otherFormats {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return nil, fmt.Errorf("this is %s\n  hint: %s", other.name, other.hint)
		}
	}
	content, err := readWhole(r)
	if err != nil {
		return nil, err
	}
	return readUnmarked(content, strings.ToLower(filepath.Ext(path)), want)
}

const saveAsKnown = "save the samples as .npy, .npz, CSV, TSV, JSON or an ONNX .pb tensor"

// otherFormats are files that are often given in the place of samples.
var otherFormats = []struct{ magic, name, hint string }{
	{"version https://git-lfs", "a Git LFS pointer, not the file itself", "run `git lfs pull`"},
	{"\x1f\x8b", "a gzip file", "unpack it first"},
	{"\x89PNG", "an image", "prepare it as the model expects, and save the array with numpy.save"},
	{"\xff\xd8\xff", "an image", "prepare it as the model expects, and save the array with numpy.save"},
	{"\x89HDF", "an HDF5 file", saveAsKnown},
	{"PAR1\x15", "a Parquet file", saveAsKnown},
	{"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file", saveAsKnown},
}

func readWhole(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxWholeFile+1))
	if len(content) > maxWholeFile {
		return nil, fmt.Errorf("the file is over %d MiB, the most that is read as text or as a .pb tensor\n  hint: save the samples as .npy or .npz", maxWholeFile>>20)
	}
	return content, err
}

// readUnmarked reads the formats that have no magic number, by the extension or else by their look.
func readUnmarked(content []byte, extension string, want []Tensor) ([]column, error) {
	// These are the tags of a TensorProto's shape and type, one of which comes first.
	if extension == ".pb" || content[0] == fieldDims<<3 || content[0] == fieldDataType<<3 {
		return readTensorProto(content, want)
	}
	text, isText := decodeText(content)
	trimmed := strings.TrimSpace(text)
	switch {
	case extension == ".npy" || extension == ".npz":
		return nil, fmt.Errorf("the file does not begin as a %s file does\n  hint: if it is of another format, give it that format's extension", extension)
	case !isText:
		return nil, errors.New("the file's format is not one that can be read\n  hint: " + saveAsKnown)
	case trimmed == "":
		return nil, errors.New("the file is empty")
	case extension == ".csv" || extension == ".tsv":
		return readTable(text, want)
	case extension == ".json" || extension == ".jsonl" || trimmed[0] == '[' || trimmed[0] == '{':
		return readJSON(text, want)
	}
	return readTable(text, want)
}

func toRows(columns []column, want []Tensor, limit int) ([][][]float64, error) {
	count := columns[0].count
	for i, c := range columns {
		if c.count != count {
			return nil, fmt.Errorf("%q has %s, but %q has %d", want[0].Name, plural(count, "sample"), want[i].Name, c.count)
		}
	}
	if limit > 0 {
		count = min(count, limit)
	}
	rows := make([][][]float64, count)
	for s := range rows {
		rows[s] = make([][]float64, len(want))
		for i, t := range want {
			size := t.size()
			rows[s][i] = columns[i].data[s*size : (s+1)*size : (s+1)*size]
			for element, value := range rows[s][i] {
				if err := checkValue(value, t); err != nil {
					return nil, fmt.Errorf("sample %d: %q%s %w", s+1, t.Name, formatIndex(element, t.Shape), err)
				}
			}
		}
	}
	return rows, nil
}

func checkValue(value float64, t Tensor) error {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return fmt.Errorf("is %v\n  hint: fill in missing values, or leave those samples out", value)
	case t.Integer && value != math.Trunc(value):
		return fmt.Errorf("is %v, but must be a whole number", value)
	case t.Integer && math.Abs(value) >= 1<<53:
		return fmt.Errorf("is about %.3g, which is too large to be held exactly", value)
	}
	return nil
}

// formatIndex writes the indices of an element, or nothing for a tensor of one element.
func formatIndex(element int, shape []int) string {
	if size, _ := product(shape); size == 1 {
		return ""
	}
	return formatShape("", position(element, shape))
}
