package wire

import (
	"hash/crc32"
	"io"
	"math"
)

// Writer writes one file. Its first error sticks, and EndRecord and Close return it.
type Writer struct {
	w      io.Writer
	chunk  []byte // room for the head, then the payload so far
	offset int64
	err    error
}

// NewWriter begins a file.
func NewWriter(w io.Writer, kind Kind) *Writer { return NewWriterOf(w, kind, kind.version()) }

// NewWriterOf begins a file of a given version.
func NewWriterOf(w io.Writer, kind Kind, version uint32) *Writer {
	out := &Writer{w: w, chunk: make([]byte, headSize, headSize+chunkSize+tailSize)}
	out.emit(kind.preamble(version))
	return out
}

func (w *Writer) emit(b []byte) {
	if w.err != nil {
		return
	}
	var n int
	n, w.err = w.w.Write(b)
	w.offset += int64(n)
}

func (w *Writer) flush(chunkType uint32) {
	payload := w.chunk[headSize:]
	word := chunkType<<24 | uint32(len(payload))
	sum := headSum(w.offset, word)
	order.PutUint32(w.chunk, word)
	order.PutUint32(w.chunk[4:], sum)
	w.emit(order.AppendUint32(w.chunk, crc32.Update(sum, castagnoli, payload)))
	w.chunk = w.chunk[:headSize]
}

// Write adds bytes to the current record.
func (w *Writer) Write(b []byte) (int, error) {
	written := 0
	for written < len(b) && w.err == nil {
		room := headSize + chunkSize - len(w.chunk)
		if room == 0 {
			w.flush(chunkMore)
			continue
		}
		n := min(room, len(b)-written)
		w.chunk = append(w.chunk, b[written:written+n]...)
		written += n
	}
	return written, w.err
}

// Bytes adds bytes whose number the reader knows.
func (w *Writer) Bytes(b []byte) { _, _ = w.Write(b) }

// Int adds a number that fits in an int32.
func (w *Writer) Int(x int) {
	var b [4]byte
	w.Bytes(order.AppendUint32(b[:0], uint32(x)))
}

// Uint64 adds a 64-bit number.
func (w *Writer) Uint64(x uint64) {
	var b [8]byte
	w.Bytes(order.AppendUint64(b[:0], x))
}

// Float64 adds a float's 64 bits.
func (w *Writer) Float64(x float64) { w.Uint64(math.Float64bits(x)) }

// Text adds a length, then the text.
func (w *Writer) Text(text string) {
	w.Int(len(text))
	w.Bytes([]byte(text))
}

// WriteList adds a count, then each item by calling write.
func WriteList[T any](w *Writer, items []T, write func(T)) {
	w.Int(len(items))
	for _, item := range items {
		write(item)
	}
}

// EndRecord ends the current record and sends what remains of it.
func (w *Writer) EndRecord() error {
	w.flush(chunkLast)
	return w.err
}

// Close writes the end mark, after the last record has ended. It leaves the underlying writer open.
func (w *Writer) Close() error {
	w.flush(chunkEnd)
	return w.err
}

// Offset returns the number of bytes sent.
func (w *Writer) Offset() int64 { return w.offset }
