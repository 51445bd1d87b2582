package onnx

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/internal/room"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/hint"
)

// The limits keep a faulty file from exhausting memory or time. Qwen3-0.6B has 596 million weights,
// of which 156 million are in one tensor.
const (
	maxFileBytes = 1<<31 - 1 // what protobuf allows
	maxRecords   = 1 << 20
	maxNesting   = 64
	maxNodes     = 1 << 17
	maxUnrolled  = 1 << 18
	maxSteps     = 1 << 10
	maxRank      = 16
	maxElements  = 1 << 26
	maxInWeight  = 1 << 28
	maxStored    = 1 << 30
	maxFolding   = 1 << 31
)

// checkShape makes sure that a tensor is within the limits. An empty axis counts as 1, so that no
// product of sizes overflows.
func checkShape(shape tensor.Shape) error { return checkShapeWithin(shape, maxElements) }

func checkShapeWithin(shape tensor.Shape, most int) error {
	if len(shape) > maxRank {
		return fmt.Errorf("its %d axes are over the limit of %d", len(shape), maxRank)
	}
	if len(shape) > 0 && slices.Min(shape) < 0 {
		return fmt.Errorf("shape %v has a negative size", shape)
	}
	size := 1
	for _, n := range shape {
		if n > most/size {
			return fmt.Errorf("shape %v is over the limit of %d elements in one tensor", shape, most)
		}
		size *= max(n, 1)
	}
	return nil
}

// budget counts what reading a model has cost so far. All long work asks it first, so it is also where
// an interrupt is noticed.
type budget struct {
	interrupted     func() error
	stored, folding int64
	unrolled        int
	// memory is the budget for the compiler, or 0 if there is none.
	memory int64
}

// store accounts for the weights, constants or indices of a tensor, before they are allocated.
func (b *budget) store(shape tensor.Shape) error { return b.storeWithin(shape, maxElements) }

func (b *budget) storeWithin(shape tensor.Shape, most int) error {
	if err := checkShapeWithin(shape, most); err != nil {
		return err
	}
	if b.stored += int64(shape.Size()); b.stored > maxStored {
		return fmt.Errorf("it takes the model over the limit of %d weights, constants and indices", maxStored)
	}
	return b.borrow(0)
}

// borrow accounts for bytes that are needed only for a while.
func (b *budget) borrow(bytes int64) error {
	// A number takes 8 bytes, beside its 4 in the file or in an index.
	if needed := 12*b.stored + bytes; b.memory > 0 && needed > room.Within(b.memory) {
		return hint.Add(fmt.Errorf("reading the model this far needs %d MiB of memory, and --memory %dMiB leaves it %d MiB", needed>>20, b.memory>>20, room.Within(b.memory)>>20),
			"raise --memory, or use a smaller input or a narrower model")
	}
	return b.interrupted()
}

// spend accounts for arithmetic on constants, before it is done.
func (b *budget) spend(operations int64) error {
	if b.folding += operations; b.folding > maxFolding {
		return fmt.Errorf("it takes the model over the limit of %d operations on constants", int64(maxFolding))
	}
	return b.interrupted()
}

// unroll accounts for one run of a subgraph's nodes.
func (b *budget) unroll(nodes int) error {
	if b.unrolled += nodes; b.unrolled > maxUnrolled {
		return hint.Add(fmt.Errorf("it takes the model over the limit of %d nodes in unrolled loops", maxUnrolled),
			"take fewer steps, or write the loop as operations on whole tensors")
	}
	return b.interrupted()
}
