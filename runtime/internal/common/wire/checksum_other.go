//go:build !amd64 || purego

package wire

import (
	"hash/crc32"
	"runtime"

	"golang.org/x/sys/cpu"
)

// HidesWeights is for builds in which no real enclave runs. On x86-64 it asks what a real one would, and elsewhere lets
// simulated ones start.
func HidesWeights() bool { return runtime.GOARCH != "amd64" || cpu.X86.HasSSE42 }

func (Kind) sum(head uint32, payload []byte) uint32 { return crc32.Update(head, castagnoli, payload) }
