package engine

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// NewWords returns a zeroed buffer for keys or diagonals. It asks for huge pages, which take fewer
// faults to fill and fewer misses of the TLB to read. It asks only for those that lie wholly inside
// the buffer, so that the resident memory stays what the plan predicts.
func NewWords(count int) []uint64 {
	words := make([]uint64, count)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*count)
	if skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(words))) % hugePage); len(bytes) >= skip+hugePage {
		_ = unix.Madvise(bytes[skip:][:(len(bytes)-skip)&^(hugePage-1)], unix.MADV_HUGEPAGE) // a refusal only costs time
	}
	return words
}
