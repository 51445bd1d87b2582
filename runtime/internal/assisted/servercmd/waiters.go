package servercmd

import (
	"context"
	"sync"

	"github.com/hecc/hecc/runtime/internal/serving/fair"
)

// waiters counts the connections that the enclave keeps waiting. Those make way for no other, so one
// client may have only a share of them.
type waiters struct {
	mu          sync.Mutex
	free, total int
	of          map[string]int
}

// enter pins a context's connection until leave is called, which is nil if the client has its share already.
func (w *waiters) enter(ctx context.Context, client string) (leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !fair.Admits(w.of[client], w.free, w.total) {
		return nil
	}
	w.of[client]++
	w.free--
	unpin := fair.Pin(ctx)
	return sync.OnceFunc(func() {
		unpin()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.free++
		if w.of[client]--; w.of[client] == 0 {
			delete(w.of, client)
		}
	})
}
