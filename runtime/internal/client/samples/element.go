package samples

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode/utf32"
)

// elementType says how a binary file stores one element.
type elementType struct {
	size int
	// decode is also told the element's place in the file.
	decode func(b []byte, place int) (float64, error)
}

// numberKinds gives the value of the bits of each type that NumPy names by a kind and a size in bytes.
var numberKinds = map[string]func(uint64) float64{
	"b1": func(bits uint64) float64 { return float64(min(bits, 1)) },
	"u1": as[uint8], "u2": as[uint16], "u4": as[uint32], "u8": as[uint64],
	"i1": as[int8], "i2": as[int16], "i4": as[int32], "i8": as[int64],
	"f2": fromHalf, "f4": fromSingle, "f8": math.Float64frombits,
	"bfloat16": func(bits uint64) float64 { return fromSingle(bits << 16) },
}

func as[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](bits uint64) float64 {
	return float64(T(bits))
}

func fromSingle(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }

// fromHalf moves the bits into a float32, whose exponent is biased by 112 more.
func fromHalf(bits uint64) float64 {
	single := bits&0x8000<<16 | bits&0x7fff<<13
	if bits&0x7c00 == 0x7c00 {
		single |= 0x7f800000
	}
	return fromSingle(single) * 0x1p112
}

func loadBits(b []byte, bigEndian bool) (bits uint64) {
	for i, c := range b {
		if bigEndian {
			i = len(b) - 1 - i
		}
		bits |= uint64(c) << (8 * i)
	}
	return bits
}

// numericType returns the type of a number of so many bytes, which an imaginary part may follow.
func numericType(convert func(uint64) float64, size, imaginary int, bigEndian bool) elementType {
	return elementType{size + imaginary, func(b []byte, _ int) (float64, error) {
		if imaginary > 0 && convert(loadBits(b[size:], bigEndian)) != 0 {
			return 0, errors.New("the array holds a complex number, and the model takes real ones")
		}
		return convert(loadBits(b[:size], bigEndian)), nil
	}}
}

// textType returns the type of NumPy's fixed-width texts.
func textType(width, runeSize int, bigEndian bool, read func(text string, place int) (float64, error)) elementType {
	order := utf32.LittleEndian
	if bigEndian {
		order = utf32.BigEndian
	}
	wide := utf32.UTF32(order, utf32.IgnoreBOM).NewDecoder()
	return elementType{width * runeSize, func(text []byte, place int) (_ float64, err error) {
		if runeSize == 4 {
			if text, err = wide.Bytes(text); err != nil {
				return 0, err
			}
		}
		return read(strings.TrimRight(string(text), "\x00"), place)
	}}
}

// integerIDs returns the type of integers that are read as ids, with all their digits.
func integerIDs(size int, signed, bigEndian bool, id *field) elementType {
	return elementType{size, func(b []byte, _ int) (float64, error) {
		bits, unused := loadBits(b, bigEndian), 64-8*size
		if signed {
			return id.readID(strconv.FormatInt(int64(bits<<unused)>>unused, 10))
		}
		return id.readID(strconv.FormatUint(bits, 10))
	}}
}

// readElements reads count elements. Its memory grows with the bytes that arrive, not with count.
func readElements(r io.Reader, element elementType, count int) (data []float64, _ error) {
	perChunk := max(1, 1<<16/element.size)
	chunk := make([]byte, min(count, perChunk)*element.size)
	for len(data) < count {
		n := min(count-len(data), perChunk)
		if _, err := io.ReadFull(r, chunk[:n*element.size]); err != nil {
			return nil, orTruncated(err)
		}
		if cap(data)-len(data) < n {
			data = append(make([]float64, 0, min(count, 4*len(data)+n)), data...)
		}
		for b := range slices.Chunk(chunk[:n*element.size], element.size) {
			value, err := element.decode(b, len(data))
			if err != nil {
				return nil, err
			}
			data = append(data, value)
		}
	}
	return data, nil
}

var errTruncated = errors.New("the file is cut short")

func orTruncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}
