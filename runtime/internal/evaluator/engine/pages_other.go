//go:build !linux

package engine

// NewWords returns a zeroed buffer for keys or diagonals.
func NewWords(count int) []uint64 { return make([]uint64, count) }
