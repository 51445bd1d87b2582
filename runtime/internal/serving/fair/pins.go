package fair

import (
	"context"
	"sync"
)

// Pins is Pin for waits of which there may be any number. Pinned connections make way for no other, so there are only so many,
// and one client may have only a share of them. It is safe for concurrent use.
type Pins struct {
	mu          sync.Mutex
	free, total int
	of          map[string]int
}

// NewPins has room for count connections.
func NewPins(count int) *Pins { return &Pins{free: count, total: count, of: map[string]int{}} }

// Pin keeps a context's connection open until unpin is called, which is nil if the client has its share already.
func (p *Pins) Pin(ctx context.Context, client string) (unpin func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !Admits(p.of[client], p.free, p.total) {
		return nil
	}
	p.of[client]++
	p.free--
	release := Pin(ctx)
	return sync.OnceFunc(func() {
		release()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.free++
		if p.of[client]--; p.of[client] == 0 {
			delete(p.of, client)
		}
	})
}
