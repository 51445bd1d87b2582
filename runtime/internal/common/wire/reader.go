package wire

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/hecc/hecc/runtime/hint"
)

const copyAgain = "copy the file again, or make it afresh"

// Reader reads one file. It hands out no byte before its checksum has passed, and reads no further
// than the current chunk. Its first error sticks: later reads give zeros, and Err returns it.
type Reader struct {
	r       io.Reader
	kind    Kind
	version uint32
	offset  int64
	buffer  []byte
	unread  []byte // the rest of the current chunk
	more    bool   // the current record has another chunk
	ended   bool
	err     error
}

// NewReader reads the preamble of a file that should be of the given kind.
func NewReader(r io.Reader, kind Kind) (*Reader, error) {
	in := &Reader{r: r, kind: kind}
	var preamble [PreambleSize]byte
	n, err := io.ReadFull(r, preamble[:])
	if err != nil && !isEOF(err) {
		return nil, err
	}
	in.offset = int64(n)
	if err := checkMagic(preamble[:n], kind); err != nil {
		return nil, err
	}
	switch in.version = order.Uint32(preamble[MagicSize:]); {
	case n < PreambleSize:
		in.truncated()
	case order.Uint32(preamble[MagicSize+4:]) != crc32.Checksum(preamble[:MagicSize+4], castagnoli), in.version == 0:
		in.Corrupt("its preamble is damaged")
	case in.version > kind.newest():
		in.err = hint.Add(fmt.Errorf("the file has format version %d, and this program reads up to version %d", in.version, kind.newest()),
			"upgrade hecc and compile the model again")
	}
	if in.err != nil {
		return nil, in.err
	}
	return in, nil
}

// NewReaderAt reads a file from the record that begins at offset. The caller has checked the preamble.
func NewReaderAt(r io.ReaderAt, kind Kind, offset int64) *Reader {
	return &Reader{r: io.NewSectionReader(r, offset, math.MaxInt64-offset), kind: kind, offset: offset}
}

func isEOF(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (r *Reader) truncated() {
	r.err = hint.Add(fmt.Errorf("the file of %s is truncated after %d bytes", contents[r.kind], r.offset), copyAgain)
}

// Corrupt records that the file breaks its format, unless there is an error already.
func (r *Reader) Corrupt(format string, args ...any) {
	if r.err == nil {
		r.err = hint.Add(fmt.Errorf("the file of %s is corrupt: %s", contents[r.kind], fmt.Sprintf(format, args...)), copyAgain)
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Version returns the version of the format that NewReader found.
func (r *Reader) Version() int { return int(r.version) }

// Offset returns the place in the file after the current chunk.
func (r *Reader) Offset() int64 { return r.offset }

func (r *Reader) fill(b []byte) bool {
	n, err := io.ReadFull(r.r, b)
	r.offset += int64(n)
	if isEOF(err) {
		r.truncated()
	} else {
		r.err = err
	}
	return r.err == nil
}

// nextChunk returns the type of the chunk that it loads, or 0 after an error.
func (r *Reader) nextChunk() uint32 {
	r.unread, r.more = nil, false
	start := r.offset
	var head [headSize]byte
	if r.err != nil || !r.fill(head[:]) {
		return 0
	}
	word, sum := order.Uint32(head[:]), order.Uint32(head[4:])
	chunkType, size := word>>24, int(word&(1<<24-1))
	wellFormed := chunkType == chunkMore && size == chunkSize ||
		chunkType == chunkLast && size <= chunkSize ||
		chunkType == chunkEnd && size == 0
	if sum != headSum(start, word) || !wellFormed {
		r.Corrupt("the chunk at byte %d has a damaged head", start)
		return 0
	}
	if len(r.buffer) < size+tailSize {
		r.buffer = make([]byte, size+tailSize)
	}
	if !r.fill(r.buffer[:size+tailSize]) {
		return 0
	}
	if order.Uint32(r.buffer[size:]) != r.kind.sum(sum, r.buffer[:size]) {
		r.Corrupt("the chunk at byte %d fails its checksum", start)
		return 0
	}
	r.unread, r.more = r.buffer[:size], chunkType == chunkMore
	return chunkType
}

// continueRecord loads the next chunk of the current record.
func (r *Reader) continueRecord() {
	if !r.more || r.nextChunk() == chunkEnd {
		r.Corrupt("a record ends early")
	}
}

// Next begins the next record. It returns false after an error, or at an end mark that nothing follows.
func (r *Reader) Next() bool {
	if r.ended || r.EndRecord() != nil {
		return false
	}
	if r.nextChunk() != chunkEnd {
		return r.err == nil
	}
	r.ended = true
	if n, err := io.ReadFull(r.r, make([]byte, 1)); n > 0 {
		r.Corrupt("bytes follow its end")
	} else if !isEOF(err) {
		r.err = err
	}
	return false
}

// BeginRecord begins a record that the format requires.
func (r *Reader) BeginRecord() {
	if !r.Next() {
		r.Corrupt("a record is missing")
	}
}

// EndRecord checks that all of the current record has been read, and returns the first error.
func (r *Reader) EndRecord() error {
	if len(r.unread) > 0 || r.more {
		r.Corrupt("a record is too long")
	}
	return r.err
}

// SkipRecord checks and discards the rest of the current record, and returns the first error.
func (r *Reader) SkipRecord() error {
	for r.more && r.err == nil {
		r.continueRecord()
	}
	r.unread = nil
	return r.err
}

// Close checks that the file ends here, and returns the first error.
func (r *Reader) Close() error {
	if r.Next() {
		r.Corrupt("it has too many records")
	}
	return r.err
}

// Read reads from the current record. Reading past its end is an error in the file, never io.EOF.
func (r *Reader) Read(b []byte) (int, error) {
	read := 0
	for read < len(b) && r.err == nil {
		if len(r.unread) == 0 {
			r.continueRecord()
			continue
		}
		n := copy(b[read:], r.unread)
		r.unread = r.unread[n:]
		read += n
	}
	return read, r.err
}

// Bytes fills b from the current record.
func (r *Reader) Bytes(b []byte) {
	if _, err := r.Read(b); err != nil {
		clear(b)
	}
}

// Int reads an int32.
func (r *Reader) Int() int {
	var b [4]byte
	r.Bytes(b[:])
	return int(int32(order.Uint32(b[:])))
}

// Uint64 reads a 64-bit number.
func (r *Reader) Uint64() uint64 {
	var b [8]byte
	r.Bytes(b[:])
	return order.Uint64(b[:])
}

// Float64 reads a float's 64 bits.
func (r *Reader) Float64() float64 { return math.Float64frombits(r.Uint64()) }

// Text reads a text of up to limit bytes.
func (r *Reader) Text(limit int) string {
	size := r.Int()
	if size < 0 || size > limit {
		r.Corrupt("a text has %d bytes", size)
		return ""
	}
	text := make([]byte, size)
	r.Bytes(text)
	return string(text)
}

// ReadList reads a count, then each item by calling read, which must consume some of the record.
// The list grows as its items arrive, so a false count allocates little.
func ReadList[T any](r *Reader, read func() T) []T {
	count := r.Int()
	if count < 0 {
		r.Corrupt("a list has %d items", count)
	}
	var items []T
	for len(items) < count && r.err == nil {
		if len(items) == cap(items) {
			items = append(make([]T, 0, min(count, max(256, 4*len(items)))), items...)
		}
		items = append(items, read())
	}
	return items
}
