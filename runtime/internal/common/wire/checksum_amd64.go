//go:build !purego

package wire

import (
	"hash/crc32"

	"golang.org/x/sys/cpu"
)

// HidesWeights says whether the checksum of weights reads no table by their bytes. Go's own does unless it saw SSE4.2 at
// its start, and an enclave can neither tell whether it did nor trust its host to answer the same twice.
func HidesWeights() bool { return cpu.X86.HasSSE42 }

func (k Kind) sum(head uint32, payload []byte) uint32 {
	if k == Weights && HidesWeights() {
		return ^crc32Instruction(^head, payload)
	}
	return crc32.Update(head, castagnoli, payload)
}

//go:noescape
func crc32Instruction(state uint32, b []byte) uint32
