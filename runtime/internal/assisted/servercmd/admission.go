package servercmd

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
)

// tokens says who may be served, and how much.
type tokens struct {
	shared string
	// clients and ledger are nil without a list.
	clients *access.File
	ledger  *access.Ledger
}

// admit returns the client that has shown a token. If that may not send a sample, there may be a reason to tell it.
func (t tokens) admit(shown channel.Shown) (client access.Client, status channel.Status, reason string) {
	if client, isListed := t.clients.FindHash(shown); isListed {
		if err := t.ledger.Allows(client, 1); err != nil {
			return client, channel.OverQuota, err.Error()
		}
		return client, channel.Ready, ""
	}
	want := sha256.Sum256([]byte(t.shared))
	if t.shared == "" && t.clients == nil || t.shared != "" && subtle.ConstantTimeCompare(shown[:], want[:]) == 1 {
		return client, channel.Ready, ""
	}
	return client, channel.Unauthorized, ""
}

// spend counts a sample, and reports whether it is within a client's quota.
func (t tokens) spend(client access.Client) bool {
	return t.ledger == nil || t.ledger.Spend(client, 1) == nil
}

// keepCounts saves the ledger every second, and once more in stop.
func (t tokens) keepCounts(log *slog.Logger) (stop func() error) {
	if t.ledger == nil {
		return func() error { return nil }
	}
	hasFailed := false
	stopSaving := every(time.Second, func() {
		err := t.ledger.Save()
		if err != nil && !hasFailed {
			log.Error("cannot save what clients have used", "error", err)
		}
		hasFailed = err != nil
	})
	return func() error {
		stopSaving()
		return t.ledger.Save()
	}
}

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
