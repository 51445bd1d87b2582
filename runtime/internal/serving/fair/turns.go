package fair

import (
	"context"
	"sync"
)

// Turns lets so many pieces of work run at once, and clients take turns at the others. It is safe for concurrent use.
type Turns struct {
	mu      sync.Mutex
	free    int
	waiting Queue[chan struct{}]
}

// NewTurns has room for count pieces at once.
func NewTurns(count int) *Turns { return &Turns{free: count} }

// Do runs work in a client's turn, unless ctx ends first.
func (t *Turns) Do(ctx context.Context, client string, work func() error) error {
	if err := t.take(ctx, client); err != nil {
		return err
	}
	defer t.pass()
	return work()
}

func (t *Turns) take(ctx context.Context, client string) error {
	t.mu.Lock()
	turn := make(chan struct{})
	if t.waiting.Push(client, turn); t.free > 0 {
		t.free--
		t.waiting.Pop()
		t.mu.Unlock()
		return nil
	}
	t.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	wasWaiting := t.waiting.Remove(turn)
	t.mu.Unlock()
	if !wasWaiting {
		t.pass()
	}
	return ctx.Err()
}

func (t *Turns) pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting.Len() > 0 {
		close(t.waiting.Pop())
	} else {
		t.free++
	}
}
