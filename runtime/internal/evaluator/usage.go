package evaluator

import (
	"sync/atomic"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Usage counts the bytes of keys and of encoded weights that an evaluation reads.
type Usage struct {
	// WeightBytes includes bootstrapping's matrices.
	KeyBytes, WeightBytes int64
	// DiskBytes is the size, as they travel, of the keys that it read from their file.
	DiskBytes int64
}

// countedKeys adds the part of each key that an operation reads to a Usage.
type countedKeys struct {
	engine.KeySource
	params *engine.Params
	usage  *Usage
}

func (c countedKeys) Key(id engine.KeyID) (*engine.Key, error) {
	atomic.AddInt64(&c.usage.KeyBytes, c.params.KeyMemory(id))
	return c.KeySource.Key(id)
}

// Return implements engine.KeyLender.
func (c countedKeys) Return(key *engine.Key) {
	if lender, ok := c.KeySource.(engine.KeyLender); ok {
		lender.Return(key)
	}
}
