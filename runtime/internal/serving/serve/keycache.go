package serve

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/reread"
	"github.com/hecc/hecc/runtime/internal/evaluator/timings"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// keyCache holds the key sets that were used last. It has no more users at once than places.
type keyCache struct {
	program *runtime.Program
	store   *keystore.Store
	places  int

	mu sync.Mutex
	// sets is in the order of their last use.
	sets []*keySet
}

type keySet struct {
	name protocol.Digest
	// users and dropped belong to the cache's lock. A dropped set goes with its last user.
	users   int
	dropped bool

	// loading is a lock that a context can interrupt. It guards file.
	loading chan struct{}
	file    *keystore.File
}

// with calls use with a key set. One that is found damaged is deleted, so that its client can
// upload it again.
func (c *keyCache) with(ctx context.Context, name protocol.Digest, use func(*runtime.Keys) error) error {
	set, evicted := c.acquire(name)
	defer c.release(set)
	if evicted {
		// The old keys must be gone before the new ones take their memory.
		goruntime.GC()
	}
	keys, err := c.load(ctx, set)
	if err == nil {
		err = use(keys)
	}
	if errors.Is(err, reread.ErrChanged) {
		err = fmt.Errorf("%w: a key differs from when it was first read", keystore.ErrTampered)
	}
	if errors.Is(err, keystore.ErrTampered) || errors.Is(err, keystore.ErrUnknown) {
		return errors.Join(err, c.remove(name))
	}
	return err
}

func (c *keyCache) acquire(name protocol.Digest) (set *keySet, evicted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.sets, func(s *keySet) bool { return s.name == name && !s.dropped }); i >= 0 {
		set = c.sets[i]
		c.sets = slices.Delete(c.sets, i, i+1)
	} else {
		set = &keySet{name: name, loading: make(chan struct{}, 1)}
	}
	if evicted = len(c.sets) >= c.places; evicted {
		c.sets[slices.IndexFunc(c.sets, func(s *keySet) bool { return s.users == 0 })].dropped = true
		c.sweep()
	}
	set.users++
	c.sets = append(c.sets, set)
	return set, evicted
}

func (c *keyCache) release(set *keySet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if set.users--; set.users == 0 && set.file == nil {
		set.dropped = true
	}
	c.sweep()
}

// sweep is called with the lock held.
func (c *keyCache) sweep() {
	c.sets = slices.DeleteFunc(c.sets, func(s *keySet) bool {
		gone := s.dropped && s.users == 0
		if gone && s.file != nil {
			s.file.Close()
		}
		return gone
	})
}

func (c *keyCache) load(ctx context.Context, set *keySet) (*runtime.Keys, error) {
	select {
	case set.loading <- struct{}{}:
		defer func() { <-set.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if set.file == nil {
		defer timings.From(ctx).Operation("load keys")()
		file, err := c.store.Get(ctx, c.program, set.name)
		if err != nil {
			return nil, err
		}
		set.file = file
	}
	return set.file.Keys, nil
}

// remove deletes a key set from the disk, and from memory once its evaluations are over.
func (c *keyCache) remove(name protocol.Digest) error {
	c.drop(func(s *keySet) bool { return s.name == name })
	return c.store.Remove(name)
}

func (c *keyCache) drop(which func(*keySet) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sets {
		s.dropped = s.dropped || which(s)
	}
	c.sweep()
}

func (c *keyCache) len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.sets)
}
