package compact

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// The forms of a list of numbers. The last two list the distinct numbers, and then each number's place among those.
const (
	plain = iota
	packedPlaces
	tabledPlaces
)

// mostDistinct bounds the time and the memory spent on finding that numbers do not repeat. A longer list is given up
// if hardly any of its first few repeat.
const mostDistinct, firstFew = 1 << 20, 1 << 16

// AppendNumbers appends a list of floats, bit for bit, in the shortest of the forms.
func AppendNumbers(b []byte, numbers []float64) []byte {
	if distinct, places := dictionary(numbers); distinct != nil {
		form, coded := tabledPlaces, AppendTable(nil, places)
		if width := placeBits(len(distinct)); len(places)*width/8 < len(coded) {
			form, coded = packedPlaces, appendPacked(coded[:0], places, width)
		}
		if size := floatBytes(distinct); size*len(distinct)+len(coded) < size*len(numbers) {
			return append(appendFloats(AppendInt(b, form), distinct), coded...)
		}
	}
	return appendFloats(AppendInt(b, plain), numbers)
}

// ReadNumbers reads what AppendNumbers wrote.
func ReadNumbers(r *Reader) []float64 {
	form, listed := r.Between(plain, tabledPlaces), readFloats(r)
	var numbers []float64
	switch form {
	case plain:
		return listed
	case packedPlaces:
		numbers = readPacked(r, placeBits(len(listed)))
	case tabledPlaces:
		numbers = ReadTable[float64](r)
	}
	for i, place := range numbers {
		if place < 0 || place >= float64(len(listed)) {
			r.Corrupt("a list uses number %g of %d", place, len(listed))
			return nil
		}
		numbers[i] = listed[int(place)]
	}
	return numbers
}

// dictionary returns the distinct numbers in the order of their first use, which makes the places as
// regular as the layout. It returns nil if they are too many.
func dictionary(numbers []float64) (distinct []float64, places []int32) {
	known := map[uint64]int32{}
	places = make([]int32, min(len(numbers), firstFew))
	for i, x := range numbers {
		if i == firstFew {
			if len(numbers) > mostDistinct && len(distinct) > firstFew*15/16 {
				return nil, nil
			}
			places = append(places, make([]int32, len(numbers)-i)...)
		}
		key := math.Float64bits(x)
		if i > 0 && key == math.Float64bits(numbers[i-1]) {
			places[i] = places[i-1]
			continue
		}
		place, found := known[key]
		if !found {
			if len(distinct) >= min(len(numbers)/2, mostDistinct) {
				return nil, nil
			}
			place, distinct = int32(len(distinct)), append(distinct, x)
			known[key] = place
		}
		places[i] = place
	}
	return distinct, places
}

// floatBytes is 4 if every number is a float32, and else 8.
func floatBytes(numbers []float64) int {
	if slices.ContainsFunc(numbers, func(x float64) bool { return float64(float32(x)) != x }) {
		return 8
	}
	return 4
}

func appendFloats(b []byte, numbers []float64) []byte {
	size := floatBytes(numbers)
	b = slices.Grow(AppendInt(AppendInt(b, size), len(numbers)), size*len(numbers))
	for _, x := range numbers {
		if size == 4 {
			b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(x)))
		} else {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
		}
	}
	return b
}

func readFloats(r *Reader) []float64 {
	size := r.Int()
	if size != 4 && size != 8 {
		r.Corrupt("a float has %d bytes", size)
	}
	numbers := Make[float64](r, r.Count())
	var buffer [4096]byte
	for part := range slices.Chunk(numbers, len(buffer)/8) {
		if r.Bytes(buffer[:size*len(part)]); r.Err() != nil {
			return nil
		}
		for i := range part {
			if size == 4 {
				part[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(buffer[4*i:])))
			} else {
				part[i] = math.Float64frombits(binary.LittleEndian.Uint64(buffer[8*i:]))
			}
		}
	}
	return numbers
}

func placeBits(distinct int) int { return bits.Len(uint(max(distinct, 1) - 1)) }

func appendPacked(b []byte, places []int32, width int) []byte {
	b = AppendInt(b, len(places))
	pending, held := uint64(0), 0
	for _, place := range places {
		for pending, held = pending|uint64(place)<<held, held+width; held >= 8; pending, held = pending>>8, held-8 {
			b = append(b, byte(pending))
		}
	}
	if held > 0 {
		b = append(b, byte(pending))
	}
	return b
}

func readPacked(r *Reader, width int) []float64 {
	places := Make[float64](r, r.Count())
	pending, held := uint64(0), 0
	for i := range places {
		for ; held < width; held += 8 {
			next, err := r.ReadByte()
			if err != nil {
				return nil
			}
			pending |= uint64(next) << held
		}
		places[i], pending, held = float64(pending&(1<<width-1)), pending>>width, held-width
	}
	return places
}
