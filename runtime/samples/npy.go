package samples

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	npyMagic = "\x93NUMPY"
	// maxNPYHeader is far above the header of any array of plain numbers.
	maxNPYHeader = 1 << 16
	// maxLabelWidth bounds the characters of a text in an array.
	maxLabelWidth = 1 << 9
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

func readNPY(r io.Reader, t Tensor, limit int) (column, error) {
	header, err := readNPYHeader(r)
	if err != nil {
		return column{}, err
	}
	element, err := npyElement(header.descr, t)
	if err != nil {
		return column{}, err
	}
	count, err := countSamples(header.shape, t)
	if err != nil {
		return column{}, err
	}
	if header.fortran {
		limit = 0 // every sample is spread over the whole file
	}
	kept, err := samplesToKeep(count, limit, t)
	if err != nil {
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
		return column{}, errors.New("more data follows the array\n  hint: stack the samples, and save them with one call of numpy.save")
	}
	if header.fortran {
		data = fromColumnMajor(data, header.shape)
	}
	return column{data, count}, nil
}

func readNPYHeader(r io.Reader) (npyHeader, error) {
	var start [8]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return npyHeader{}, orTruncated(err)
	}
	if string(start[:6]) != npyMagic {
		return npyHeader{}, errors.New("not a NumPy array")
	}
	version := start[6]
	if version < 1 || version > 3 {
		return npyHeader{}, fmt.Errorf("version %d of the .npy format is unknown; versions 1 to 3 can be read", version)
	}
	var lengthBytes [4]byte
	if _, err := io.ReadFull(r, lengthBytes[:2*min(version, 2)]); err != nil {
		return npyHeader{}, orTruncated(err)
	}
	length := binary.LittleEndian.Uint32(lengthBytes[:])
	if length > maxNPYHeader {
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

func npyElement(descr string, t Tensor) (elementType, error) {
	holds := "elements of type " + quote(descr)
	switch {
	case descr == "":
		holds = "records"
	case strings.Contains(descr, "O"):
		holds = "pickled Python objects"
	}
	if match := npyType.FindStringSubmatch(descr); match != nil {
		var order binary.ByteOrder = binary.LittleEndian
		if match[1] == ">" {
			order = binary.BigEndian
		}
		kind := match[2][0]
		size, _ := strconv.Atoi(match[3])
		if element, ok := numericType(kind, size, order); ok {
			return element, nil
		}
		switch runeSize := map[byte]int{'S': 1, 'U': 4}[kind]; {
		case runeSize > 0 && len(t.Names) > 0 && size > 0 && size <= maxLabelWidth:
			return labelType(size, runeSize, order, t), nil
		case runeSize > 0:
			holds = "text"
		case kind == 'f' && size > 8, kind == 'c' && size > 16:
			holds = "long doubles, whose layout depends on the machine that wrote them"
		}
	}
	return elementType{}, fmt.Errorf("the array holds %s, and %q needs plain numbers\n  hint: convert it with astype(\"float32\") before saving", holds, t.Name)
}

func fromColumnMajor(data []float64, shape []int) []float64 {
	strides := make([]int, len(shape))
	stride := len(data)
	for axis, size := range shape {
		stride /= size
		strides[axis] = stride
	}
	rowMajor := make([]float64, len(data))
	for i, value := range data {
		place := 0
		for axis, size := range shape {
			place += i % size * strides[axis]
			i /= size
		}
		rowMajor[place] = value
	}
	return rowMajor
}

// writeNPY writes tensor number index of every row as one array.
func writeNPY(w io.Writer, t Tensor, index int, rows [][][]float64) error {
	descr, encode := npyEncoding(t)
	shape := strconv.Itoa(len(rows)) + ","
	for _, axis := range t.Shape {
		shape += " " + strconv.Itoa(axis) + ","
	}
	if len(t.Shape) > 0 {
		shape = strings.TrimSuffix(shape, ",")
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape)
	// The data begins at a multiple of 64 bytes, after the 10 bytes before the header and a newline.
	header += strings.Repeat(" ", -(len(header)+11)&63) + "\n"
	if len(header) > math.MaxUint16 {
		return fmt.Errorf("%q has too many axes for a .npy file", t.Name)
	}
	out := bufio.NewWriter(w)
	buffer := append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))), header...)
	if _, err := out.Write(buffer); err != nil {
		return err
	}
	for _, row := range rows {
		buffer = buffer[:0]
		for element := range t.size() {
			buffer = encode(buffer, valueOf(row, index, element))
		}
		if _, err := out.Write(buffer); err != nil {
			return err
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
