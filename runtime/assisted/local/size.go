package local

import (
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
)

// Footprint counts the bytes that a program's data takes, beyond a process itself.
type Footprint struct {
	// The enclave and the host each have a part for all connections, and a part for each.
	EnclaveShared, EnclaveConnection int64
	HostShared, HostConnection       int64
	// ToHost and FromHost are the messages for one sample.
	ToHost, FromHost int64
}

// Measure works out a footprint, without the program's matrices.
func Measure(p *assisted.Program) (Footprint, error) {
	f, err := split.Measure(p)
	return Footprint(f), err
}

// Work describes a product as it is packed.
type Work struct {
	// Patch counts the input elements of one tile and channel, Tiles the tiles, and Channels the input
	// channels of a group once strides have split them.
	Patch, Tiles, Channels int
	// In each of Passes, every group takes InBlocks ciphertexts to OutBlocks.
	Passes, InBlocks, OutBlocks int
	// WeightLength counts the residues that the host stores for each pair of blocks.
	WeightLength int
}

// Count returns the work of a product in a ring, or false if its packing does not fit.
func Count(p *assisted.Product, logN int) (Work, bool) {
	t, err := tiling.New(p, logN)
	if err != nil {
		return Work{}, false
	}
	return Work{t.Patch, t.Tiles(), t.Channels(), t.Passes, t.InBlocks, t.OutBlocks, t.WeightLength()}, true
}
