//go:build !amd64 || purego

package wire

import "hash/crc32"

// HidesWeights is true where no real enclave runs, so that simulated ones start.
func HidesWeights() bool { return true }

func (Kind) sum(head uint32, payload []byte) uint32 { return crc32.Update(head, castagnoli, payload) }
