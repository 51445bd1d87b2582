// Package wire frames every stored file: a preamble, then records cut into checksummed chunks, then an
// end mark. A file that cryptography protects has only the preamble. docs/internals/formats.md has the layout.
package wire

import (
	"encoding/binary"
	"hash/crc32"
)

const (
	// A chunk is small enough to be checked and consumed while it is in the cache.
	chunkSize = 64 << 10
	headSize  = 8
	tailSize  = 4
)

// The types of chunk.
const (
	chunkMore = iota + 1 // full, and the record goes on
	chunkLast            // ends a record
	chunkEnd             // empty, and ends the file
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// headSum covers the chunk's place in the file too, so that a moved or repeated chunk fails.
func headSum(offset int64, word uint32) uint32 {
	var b [12]byte
	order.PutUint64(b[:], uint64(offset))
	order.PutUint32(b[8:], word)
	return crc32.Checksum(b[:], castagnoli)
}

// RecordSize returns the bytes that a record of n bytes takes in a file.
func RecordSize(n int64) int64 {
	return n + (headSize+tailSize)*max(1, (n+chunkSize-1)/chunkSize)
}
