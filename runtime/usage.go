package runtime

import (
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Usage counts the bytes of keys and of encoded weights that an evaluation reads.
type Usage struct {
	// WeightBytes includes bootstrapping's matrices.
	KeyBytes, WeightBytes int64
	// DiskBytes is the size, as they travel, of the keys that it read from their file.
	DiskBytes int64
}

// Transforms calls f, and returns how many number-theoretic transforms of one prime's residues were done
// under these parameters meanwhile, by any goroutine. It also measures how long they take on one thread
// with nothing else to do and their data in the cache, which is a floor under the time of that work.
func (p *Parameters) Transforms(f func()) (count int64, alone time.Duration) {
	return p.engine.Transforms(f)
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
