// Package compact stores long lists of numbers that are regular, or have few distinct values. The same list
// gives the same bytes under every version of Go. docs/internals/formats.md has the layout.
package compact

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// Reader expands the lists in a file's records. After an error it gives zeros and empty lists.
type Reader struct {
	*wire.Reader
	// Room is how many more bytes the lists may take.
	Room int64
}

// ReadByte implements io.ByteReader.
func (r *Reader) ReadByte() (byte, error) {
	var b [1]byte
	r.Bytes(b[:])
	return b[0], r.Err()
}

// AppendInt appends a number in as few bytes as it needs.
func AppendInt[T int | int32 | int64](b []byte, x T) []byte { return binary.AppendVarint(b, int64(x)) }

func (r *Reader) varint() int64 {
	x, err := binary.ReadVarint(r)
	if err != nil {
		r.Corrupt("a number has more than 64 bits")
		return 0
	}
	return x
}

// Int reads what AppendInt wrote.
func (r *Reader) Int() int { return int(r.varint()) }

// Between reads a number that must lie in [least, most].
func (r *Reader) Between(least, most int) int {
	x := r.varint()
	if x < int64(least) || x > int64(most) {
		r.Corrupt("a count or a place is %d, and not from %d to %d", x, least, most)
	}
	if r.Err() != nil {
		return 0
	}
	return int(x)
}

// Make returns a list of zeros, or nil if it is empty or there is no room for it.
func Make[T any](r *Reader, count int) []T {
	size := int64(count) * int64(unsafe.Sizeof(*new(T)))
	if size > r.Room {
		r.Corrupt("a list of %d items exceeds the server's memory", count)
	}
	if count == 0 || r.Err() != nil {
		return nil
	}
	r.Room -= size
	return make([]T, count)
}

// Count reads the length of a list.
func (r *Reader) Count() int { return r.Between(0, math.MaxInt32) }
