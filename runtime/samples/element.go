package samples

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// elementType says how a binary file stores one element.
type elementType struct {
	size   int
	decode func([]byte) (float64, error)
}

// numericType returns the type that NumPy names by a kind and a size in bytes.
func numericType(kind byte, size int, order binary.ByteOrder) (elementType, bool) {
	if kind == 'c' {
		part, ok := numericType('f', size/2, order)
		return elementType{size, func(b []byte) (float64, error) {
			if imaginary, _ := part.decode(b[part.size:]); imaginary != 0 {
				return 0, errors.New("the array holds a complex number, and the model takes real ones")
			}
			return part.decode(b)
		}}, ok && size%2 == 0
	}
	load, convert := loadBits(size, order), fromBits(kind, size)
	return elementType{size, func(b []byte) (float64, error) { return convert(load(b)), nil }}, load != nil && convert != nil
}

// loadBits returns the function that reads an element's bits, or nil if there is none of that size.
func loadBits(size int, order binary.ByteOrder) func([]byte) uint64 {
	switch size {
	case 1:
		return func(b []byte) uint64 { return uint64(b[0]) }
	case 2:
		return func(b []byte) uint64 { return uint64(order.Uint16(b)) }
	case 4:
		return func(b []byte) uint64 { return uint64(order.Uint32(b)) }
	case 8:
		return order.Uint64
	}
	return nil
}

// fromBits returns the function that gives the value of an element's bits, or nil if there is none.
func fromBits(kind byte, size int) func(uint64) float64 {
	switch {
	case kind == 'b' && size == 1:
		return func(bits uint64) float64 { return float64(min(bits, 1)) }
	case kind == 'u':
		return func(bits uint64) float64 { return float64(bits) }
	case kind == 'i':
		spare := 64 - 8*size
		return func(bits uint64) float64 { return float64(int64(bits) << spare >> spare) }
	case kind == 'f' && size == 2:
		return fromHalf
	case kind == 'f' && size == 4:
		return func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }
	case kind == 'f' && size == 8:
		return math.Float64frombits
	}
	return nil
}

func fromHalf(bits uint64) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	var magnitude float64
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent < 31:
		magnitude = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		magnitude = math.Inf(1)
	default:
		return math.NaN()
	}
	if bits>>15&1 == 1 {
		return -magnitude
	}
	return magnitude
}

// labelType returns the type of NumPy's fixed-width texts, which are read as the labels of t.
func labelType(width, runeSize int, order binary.ByteOrder, t Tensor) elementType {
	return elementType{width * runeSize, func(b []byte) (float64, error) {
		text := string(b)
		if runeSize == 4 {
			runes := make([]rune, width)
			for i := range runes {
				runes[i] = rune(order.Uint32(b[4*i:]))
			}
			text = string(runes)
		}
		return labelIndex(strings.TrimRight(text, "\x00"), t)
	}}
}

func labelIndex(text string, t Tensor) (float64, error) {
	index := slices.Index(t.Names, text)
	if index < 0 {
		return 0, fmt.Errorf("%s is not one of the labels of %q: %s", quote(text), t.Name, quotedList(t.Names))
	}
	return float64(index), nil
}

// readElements reads count elements. Its memory grows with the bytes that arrive, not with count.
func readElements(r io.Reader, element elementType, count int) ([]float64, error) {
	perChunk := max(1, 1<<16/element.size)
	chunk := make([]byte, min(count, perChunk)*element.size)
	var data []float64
	for len(data) < count {
		n := min(count-len(data), perChunk)
		if _, err := io.ReadFull(r, chunk[:n*element.size]); err != nil {
			return nil, orTruncated(err)
		}
		if cap(data)-len(data) < n {
			data = append(make([]float64, 0, min(count, 4*len(data)+n)), data...)
		}
		for b := range slices.Chunk(chunk[:n*element.size], element.size) {
			value, err := element.decode(b)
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
