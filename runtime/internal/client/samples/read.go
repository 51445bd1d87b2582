package samples

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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

// reading is what is wanted of one file. Its readers return a column for each tensor, and then any for the ids.
type reading struct {
	want     []*field
	id       *field
	limit    int
	warnings []string
	// calibrating says that the file is the one whose names are remembered.
	calibrating bool
}

// fields lists the tensors, and then the ids if they are wanted.
func (r *reading) fields() []*field {
	if r.id == nil {
		return r.want
	}
	return append(slices.Clip(r.want), r.id)
}

func (r *reading) wantsText() bool { return slices.ContainsFunc(r.want, (*field).takesText) }

// isCategory says whether a table's cell is one of any input's.
func (r *reading) isCategory(cell string) bool {
	cell = trimCell(cell)
	return cell != "" && slices.ContainsFunc(r.want, func(f *field) bool { return f.hasCategory(cell) || len(f.spellings.inCell[cell]) > 0 })
}

func (r *reading) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// Inputs is samples.Inputs, which explains its fields.
type Inputs struct {
	Rows     [][][]float64
	IDs      IDs
	Warnings []string
}

// Read is samples.Read.
func Read(path string, want []Tensor, limit int) ([][][]float64, error) {
	in, _, err := read(path, want, limit, "", false)
	return in.Rows, err
}

// ReadInputs is samples.ReadInputs.
func ReadInputs(path string, want []Tensor, limit int, idColumn string) (Inputs, error) {
	in, _, err := read(path, want, limit, idColumn, false)
	return in, err
}

// ReadCalibration is samples.ReadCalibration.
func ReadCalibration(path string, want []Tensor, limit int) (_ Inputs, columns [][]string, _ error) {
	in, found, err := read(path, want, limit, "", true)
	for _, c := range found {
		if err := checkMemorable(c.names); err != nil {
			return Inputs{}, nil, fmt.Errorf("%s: %s: %w", path, c.namedAt, err)
		}
		columns = append(columns, c.names)
	}
	return in, columns, err
}

func read(path string, want []Tensor, limit int, idColumn string, calibrating bool) (in Inputs, columns []column, err error) {
	r, err := newReading(want, limit, idColumn)
	if err != nil {
		return in, nil, err
	}
	r.calibrating = calibrating
	if columns, err = r.readFile(path); err == nil {
		in, err = r.toInputs(columns)
	}
	for _, warning := range r.warnings {
		in.Warnings = append(in.Warnings, path+": "+warning)
	}
	return in, columns, inFile(path, err)
}

// ReadJSON reads the text of a JSON file of samples.
func ReadJSON(text io.Reader, want []Tensor) (Inputs, error) {
	r, err := newReading(want, 0, "")
	if err != nil {
		return Inputs{}, err
	}
	columns, err := r.readJSONText(text)
	if err != nil {
		return Inputs{}, err
	}
	in, err := r.toInputs(columns)
	in.Warnings = r.warnings
	return in, err
}

func newReading(want []Tensor, limit int, idColumn string) (*reading, error) {
	if err := checkTensors(want); err != nil {
		return nil, err
	}
	r := &reading{limit: limit}
	switch {
	case limit < 0:
		return nil, fmt.Errorf("the limit on samples is %d, and cannot be negative", limit)
	case len(idColumn) > MaxIDBytes:
		return nil, fmt.Errorf("the name of the ids has over %d bytes", MaxIDBytes)
	case idColumn != "":
		r.id = idField(idColumn)
	}
	for _, t := range want {
		r.want = append(r.want, newField(t))
	}
	return r, nil
}

func (r *reading) readFile(path string) ([]column, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return r.readTensorFolder(path)
	}
	buffered, want, limit := bufio.NewReaderSize(file, 1<<16), r.want, r.limit
	head, err := peek(buffered)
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
		c, err := readNPY(buffered, want[0], limit)
		return []column{c}, err
	case strings.HasPrefix(head, "PK\x03\x04"), strings.HasPrefix(head, "PK\x05\x06"):
		return r.readNPZ(file)
	// These are the tags of a TensorProto's shape and type, one of which comes first.
	case extension == ".pb" || head[0] == fieldDims<<3 || head[0] == fieldDataType<<3:
		p, err := parseTensorProto(buffered)
		if err != nil || len(want) > 1 {
			return nil, cmp.Or(err, oneArray(want, "name a folder that holds input_0.pb, input_1.pb and so on"))
		}
		c, err := p.column(want[0], limit)
		return []column{c}, err
	case extension == ".npy" || extension == ".npz":
		return nil, hint.Add(fmt.Errorf("the file does not begin as a %s file does", extension),
			"if it is of another format, give it that format's extension")
	default:
		return r.readText(buffered, extension)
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

func oneArray(want []*field, remedy string) error {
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
func (r *reading) readText(file io.Reader, extension string) ([]column, error) {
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
		return r.readJSONText(text)
	}
	return r.readTable(text, head)
}

func (r *reading) toInputs(columns []column) (in Inputs, _ error) {
	fields, count := r.fields(), columns[0].count
	if len(columns) < len(fields) {
		return in, noIDs(r.id, nil)
	}
	for i, c := range columns {
		if c.count != count {
			return in, fmt.Errorf("%q has %s, but %q has %d", fields[0].Name, plural(count, "sample"), fields[i].Name, c.count)
		}
	}
	if count == 0 {
		return in, errNoSamples
	}
	count = min(count, cmp.Or(r.limit, count))
	for i, f := range r.want {
		r.warnings = append(r.warnings, f.settleUnknown(columns[i].data[:count*f.size()])...)
		f.round(columns[i].data)
	}
	rows := make([][][]float64, count)
	for s := range rows {
		rows[s] = make([][]float64, len(r.want))
		for i, f := range r.want {
			size := f.size()
			rows[s][i] = columns[i].data[s*size : (s+1)*size : (s+1)*size]
			for element, value := range rows[s][i] {
				if err := f.check(element, value); err != nil {
					return in, f.atPlace(s*size+element, err)
				}
			}
		}
	}
	if in.Rows = rows; r.id != nil {
		in.IDs = IDs{r.id.Name, r.id.others[:count]}
	}
	return in, nil
}
