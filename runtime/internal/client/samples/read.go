package samples

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hecc/hecc/runtime/hint"
)

// column holds the samples of one tensor, one after another. The file has count samples or, if it
// was not read to its end, more. Data holds at least those within the limit.
type column struct {
	data  []float64
	count int
	// names are what the file, at the place namedAt, calls the tensor's numbers.
	names   []string
	namedAt string
}

// Read returns the first limit samples in a file, or all of them if limit is 0. The file is .npy,
// .npz, CSV, TSV, JSON or an ONNX .pb tensor, and its leading axis counts samples. Read refuses a
// shape that does not fit, a number that is not finite, and whatever could be read in two ways.
func Read(path string, want []Tensor, limit int) ([][][]float64, error) {
	rows, _, err := read(path, want, limit)
	return rows, err
}

// ReadCalibration reads all the samples in a file, as Read does. It also returns each tensor's
// Columns, by which later files can be matched to this one. They are nil if the file names none.
func ReadCalibration(path string, want []Tensor, limit int) (rows [][][]float64, columns [][]string, err error) {
	rows, found, err := read(path, want, limit)
	for _, c := range found {
		if err := checkMemorable(c.names); err != nil {
			return nil, nil, fmt.Errorf("%s: %s: %w", path, c.namedAt, err)
		}
		columns = append(columns, c.names)
	}
	return rows, columns, err
}

func read(path string, want []Tensor, limit int) (rows [][][]float64, columns []column, err error) {
	if err := checkTensors(want); err != nil {
		return nil, nil, err
	}
	if limit < 0 {
		return nil, nil, fmt.Errorf("the limit on samples is %d, and cannot be negative", limit)
	}
	if columns, err = readFile(path, want, limit); err == nil {
		rows, err = toRows(columns, want, limit)
	}
	return rows, columns, inFile(path, err)
}

func readFile(path string, want []Tensor, limit int) ([]column, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return readTensorFolder(path, want, limit)
	}
	r := bufio.NewReaderSize(file, 1<<16)
	head, err := peek(r)
	for _, other := range otherFormats {
		if strings.HasPrefix(head, other.magic) {
			return nil, hint.Add(fmt.Errorf("this is %s", other.name), "%s", other.hint)
		}
	}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case err != nil || head == "":
		return nil, cmp.Or(err, errEmpty)
	case strings.HasPrefix(head, npyMagic) && len(want) > 1:
		return nil, oneArray(want, "save them by name in a .npz file, with numpy.savez")
	case strings.HasPrefix(head, npyMagic):
		c, err := readNPY(r, want[0], limit)
		return []column{c}, err
	case strings.HasPrefix(head, "PK\x03\x04"), strings.HasPrefix(head, "PK\x05\x06"):
		return readNPZ(file, want, limit)
	// These are the tags of a TensorProto's shape and type, one of which comes first.
	case extension == ".pb" || head[0] == fieldDims<<3 || head[0] == fieldDataType<<3:
		p, err := parseTensorProto(r)
		if err != nil || len(want) > 1 {
			return nil, cmp.Or(err, oneArray(want, "name a folder that holds input_0.pb, input_1.pb and so on"))
		}
		c, err := p.column(want[0], limit)
		return []column{c}, err
	case extension == ".npy" || extension == ".npz":
		return nil, hint.Add(fmt.Errorf("the file does not begin as a %s file does", extension),
			"if it is of another format, give it that format's extension")
	default:
		return readText(r, extension, want, limit)
	}
}

// peek returns as much of the start as the buffer holds.
func peek(r *bufio.Reader) (string, error) {
	head, err := r.Peek(r.Size())
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(head), err
}

func oneArray(want []Tensor, remedy string) error {
	return hint.Add(fmt.Errorf("the file holds one array, but the model needs %s", quotedNames(want)), "%s", remedy)
}

var errEmpty = errors.New("the file is empty")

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

// readText reads JSON or a table, by the extension or else by the first character.
func readText(file io.Reader, extension string, want []Tensor, limit int) ([]column, error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), headBytes)
	head, err := peek(text)
	switch start := strings.TrimSpace(head); {
	case err != nil || start == "":
		return nil, cmp.Or(err, errEmpty)
	case strings.Contains(head, "\x00"):
		return nil, hint.Add(fmt.Errorf("row %d is not UTF-8 text, and the file's format is not one that can be read",
			1+strings.Count(head[:strings.IndexByte(head, 0)], "\n")),
			"save text as UTF-8, or %s", saveAsKnown)
	case extension == ".json" || extension == ".jsonl" || extension != ".csv" && extension != ".tsv" && (start[0] == '[' || start[0] == '{'):
		return readJSONText(text, want, limit)
	}
	return readTable(text, head, want, limit)
}

func toRows(columns []column, want []Tensor, limit int) ([][][]float64, error) {
	count := columns[0].count
	for i, c := range columns {
		if c.count != count {
			return nil, fmt.Errorf("%q has %s, but %q has %d", want[0].Name, plural(count, "sample"), want[i].Name, c.count)
		}
	}
	if count == 0 {
		return nil, errNoSamples
	}
	rows := make([][][]float64, min(count, cmp.Or(limit, count)))
	for s := range rows {
		rows[s] = make([][]float64, len(want))
		for i, t := range want {
			size := t.size()
			rows[s][i] = columns[i].data[s*size : (s+1)*size : (s+1)*size]
			for element, value := range rows[s][i] {
				if err := checkValue(value, t); err != nil {
					return nil, fmt.Errorf("sample %d: %q%s %w", s+1, t.Name, formatIndex(element, t), err)
				}
			}
		}
	}
	return rows, nil
}

func checkValue(value float64, t Tensor) error {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return hint.Add(fmt.Errorf("is %v", value), "fill in missing values, or leave those samples out")
	case t.Integer && value != math.Trunc(value):
		return fmt.Errorf("is %v, but must be a whole number", value)
	case t.Integer && math.Abs(value) >= 1<<53:
		return fmt.Errorf("is about %.3g, which is too large to be held exactly", value)
	}
	return nil
}
