package samples

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hecc/hecc/runtime/hint"
)

const (
	npyMagic = "\x93NUMPY"
	// maxNPYHeader is far above the header of any array of plain numbers.
	maxNPYHeader = 1 << 16
	// maxTextWidth bounds the characters of a text in an array.
	maxTextWidth = 1 << 16
)

// The header is a Python dictionary with these three entries, in any order.
var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\)`)
	npyType    = regexp.MustCompile(`^([<>|=]?)([a-zA-Z])(\d{1,6})$`)
	digitRuns  = regexp.MustCompile(`\d+`)
)

type npyHeader struct {
	descr   string
	fortran bool
	shape   []int
}

func readNPY(r io.Reader, t *field, limit int) (column, error) {
	header, err := readNPYHeader(r)
	if err != nil {
		return column{}, err
	}
	element, typeErr := npyElement(header, t)
	count, shapeErr := countSamples(header.shape, t.Tensor)
	if header.fortran {
		limit = 0 // every sample is spread over the whole file
	}
	kept, err := samplesToKeep(count, limit, t.Tensor)
	if err := cmp.Or(typeErr, shapeErr, err); err != nil {
		return column{}, err
	}
	data, err := readElements(r, element, kept*t.size())
	if err != nil {
		return column{}, err
	}
	// Reading to the end checks the length, and an archive's checksum.
	left := int64(count-kept) * int64(t.size()) * int64(element.size)
	switch skipped, err := io.Copy(io.Discard, io.LimitReader(r, left+1)); {
	case err != nil:
		return column{}, orTruncated(err)
	case skipped < left:
		return column{}, errTruncated
	case skipped > left:
		return column{}, hint.Add(errors.New("more data follows the array"), "stack the samples, and save them with one call of numpy.save")
	}
	if header.fortran {
		data = header.inRowMajorOrder(data)
	}
	return column{data: data, count: count}, nil
}

func readNPYHeader(r io.Reader) (npyHeader, error) {
	var start [12]byte
	_, err := io.ReadFull(r, start[:10])
	version := start[6]
	if err == nil && version > 1 {
		_, err = io.ReadFull(r, start[10:]) // the header's length has four bytes, not two
	}
	length := binary.LittleEndian.Uint32(start[8:])
	switch {
	case err == nil && string(start[:6]) != npyMagic:
		return npyHeader{}, errors.New("not a NumPy array")
	case version > 3 || version == 0 && err == nil:
		return npyHeader{}, fmt.Errorf("version %d of the .npy format is unknown; versions 1 to 3 can be read", version)
	case err != nil:
		return npyHeader{}, orTruncated(err)
	case length > maxNPYHeader:
		return npyHeader{}, fmt.Errorf("the array's header is damaged: it claims %d bytes", length)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return npyHeader{}, orTruncated(err)
	}
	return parseNPYHeader(string(text))
}

func parseNPYHeader(text string) (npyHeader, error) {
	damaged := fmt.Errorf("the array's header is damaged: %s", quote(strings.TrimSpace(text)))
	var entries [3]string
	for i, pattern := range []*regexp.Regexp{npyDescr, npyFortran, npyShape} {
		matches := pattern.FindAllStringSubmatch(text, 2)
		if len(matches) != 1 {
			return npyHeader{}, damaged
		}
		entries[i] = matches[0][1]
	}
	header := npyHeader{descr: entries[0], fortran: entries[1] == "True"}
	for _, digits := range digitRuns.FindAllString(entries[2], -1) {
		axis, err := strconv.Atoi(digits)
		if err != nil || len(header.shape) == maxAxes {
			return npyHeader{}, damaged
		}
		header.shape = append(header.shape, axis)
	}
	return header, nil
}

func npyElement(header npyHeader, t *field) (elementType, error) {
	holds := "elements of type " + quote(header.descr)
	switch {
	case header.descr == "":
		holds = "records"
	case strings.Contains(header.descr, "O"):
		holds = "pickled Python objects"
	}
	if match := npyType.FindStringSubmatch(header.descr); match != nil {
		kind, bigEndian := match[2], match[1] == ">"
		size, _ := strconv.Atoi(match[3])
		number, part := numberKinds[kind+match[3]], numberKinds["f"+strconv.Itoa(size/2)]
		switch runeSize := map[string]int{"S": 1, "U": 4}[kind]; {
		case runeSize > 0 && (t.takesText() || len(t.Names) > 0) && size > 0 && size <= maxTextWidth:
			return textType(size, runeSize, bigEndian, func(text string, place int) (float64, error) {
				place = header.rowMajor(place)
				value, err := t.readText(place%t.size(), text)
				return value, t.atPlace(place, err)
			}), nil
		case number != nil && t.isID && (kind == "i" || kind == "u"):
			return integerIDs(size, kind == "i", bigEndian, t), nil
		case number != nil && t.takesText():
			holds = "numbers"
		case t.takesText():
		case number != nil:
			return numericType(number, size, 0, bigEndian), nil
		case kind == "c" && part != nil && size%2 == 0:
			return numericType(part, size/2, size/2, bigEndian), nil
		case runeSize > 0:
			holds = "text"
		case kind == "f" && size > 8, kind == "c" && size > 16:
			holds = "long doubles, whose layout depends on the machine that wrote them"
		}
	}
	if t.takesText() {
		return elementType{}, hint.Add(fmt.Errorf("the array holds %s, and %q needs text of a fixed width", holds, t.Name),
			`convert it with astype(str) before saving, or a DataFrame's column with to_numpy(dtype=str)`)
	}
	return elementType{}, hint.Add(fmt.Errorf("the array holds %s, and %q needs plain numbers", holds, t.Name),
		`convert it with astype("float32") before saving`)
}

// rowMajor returns the place in row-major order of the element at a place in the file.
func (h npyHeader) rowMajor(inFile int) (place int) {
	if !h.fortran {
		return inFile
	}
	for _, size := range h.shape {
		place, inFile = place*size+inFile%size, inFile/size
	}
	return place
}

func (h npyHeader) inRowMajorOrder(data []float64) []float64 {
	ordered := make([]float64, len(data))
	for i, value := range data {
		ordered[h.rowMajor(i)] = value
	}
	return ordered
}

// writeNPY writes tensor number index of every row as one array.
func writeNPY(w io.Writer, t Tensor, index int, rows [][][]float64) error {
	descr, encode := npyEncoding(t)
	shape := strings.Trim(formatShape(strconv.Itoa(len(rows)), t.Shape), "[]")
	if len(t.Shape) == 0 {
		shape += ","
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape)
	// The data begins at a multiple of 64 bytes, after the 10 bytes before the header and a newline.
	header += strings.Repeat(" ", -(len(header)+11)&63) + "\n"
	if len(header) > math.MaxUint16 {
		return fmt.Errorf("%q has too many axes for a .npy file", t.Name)
	}
	// The buffer keeps an error until Flush.
	out := bufio.NewWriter(w)
	_, _ = out.Write(append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))), header...))
	for _, row := range rows {
		for element := range t.size() {
			_, _ = out.Write(encode(out.AvailableBuffer(), valueOf(row, index, element)))
		}
	}
	return out.Flush()
}

// npyEncoding returns the type in which t is stored. NaN stands for a flagged sample.
func npyEncoding(t Tensor) (descr string, encode func([]byte, float64) []byte) {
	order := binary.LittleEndian
	switch {
	case len(t.Names) > 0:
		width := 1
		for _, name := range t.Names {
			width = max(width, utf8.RuneCountInString(name))
		}
		return "<U" + strconv.Itoa(width), func(b []byte, value float64) []byte {
			label, _ := t.label(value)
			for _, r := range label {
				b = order.AppendUint32(b, uint32(r))
			}
			return append(b, make([]byte, 4*(width-utf8.RuneCountInString(label)))...)
		}
	case t.Integer:
		return "<i8", func(b []byte, value float64) []byte {
			if math.IsNaN(value) {
				value = -1
			}
			return order.AppendUint64(b, uint64(int64(math.Round(value))))
		}
	}
	return "<f4", func(b []byte, value float64) []byte { return order.AppendUint32(b, math.Float32bits(float32(value))) }
}
