package fair

import (
	"context"
	"sync"
)

// Holds is Turns for work whose length a client decides, such as sending a request. No client has the last quarter of them.
type Holds struct {
	// Each is how many one client may have.
	Each int
	all  *Turns

	mu sync.Mutex
	of map[string]*share
}

type share struct {
	*Turns
	users int
}

// NewHolds has room for count pieces at once.
func NewHolds(count int) *Holds {
	return &Holds{all: NewTurns(count), Each: max(count*3/4, 1), of: map[string]*share{}}
}

// Do is Turns.Do.
func (h *Holds) Do(ctx context.Context, client string, work func() error) error {
	own := h.use(client, 1)
	defer h.use(client, -1)
	return own.Do(ctx, client, func() error { return h.all.Do(ctx, client, work) })
}

func (h *Holds) use(client string, change int) *Turns {
	h.mu.Lock()
	defer h.mu.Unlock()
	own := h.of[client]
	if own == nil {
		own = &share{Turns: NewTurns(h.Each)}
		h.of[client] = own
	}
	if own.users += change; own.users == 0 {
		delete(h.of, client)
	}
	return own.Turns
}
