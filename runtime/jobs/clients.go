package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
)

// Clients is an owner's file of the clients that have tokens of their own. It is read again while it is in use.
//
// Deprecated: Only hecc itself needs this.
type Clients struct{ file *access.File }

// OpenClients reads such a file. The log, which may be nil, is told of its changes and faults.
//
// Deprecated: Only hecc itself needs this.
func OpenClients(path string, log *slog.Logger) (*Clients, error) {
	file, err := access.OpenFile(path, cmp.Or(log, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	return &Clients{file}, nil
}

// Admits reports whether a token is in the file. It suits NewHandler.
func (c *Clients) Admits(token string) bool {
	_, found := c.file.Find(token)
	return found
}

// Identify notes in each request's context whose token it shows, for ClientName and Spend. It refuses nothing.
func (c *Clients) Identify(next http.Handler) http.Handler { return access.Identify(c.file.Find, next) }

// ClientName returns the name of a request's client, or "" if that has no token of its own. It has only ASCII letters, digits,
// hyphens and underscores.
//
// Deprecated: Only hecc itself needs this.
func ClientName(ctx context.Context) string { return access.ClientOf(ctx).Name }

// Spend returns the usage of a request's client after some more samples, or an *Error if they are over its quota. A usage is JSON
// for the caller to store, and is empty at first.
//
// Deprecated: Only hecc itself needs this.
func Spend(ctx context.Context, usage []byte, samples int) ([]byte, error) {
	var used access.Usage
	if len(usage) > 0 {
		if err := json.Unmarshal(usage, &used); err != nil {
			return nil, fmt.Errorf("a client's usage is malformed: %w", err)
		}
	}
	used, err := access.ClientOf(ctx).Spend(used, samples, time.Now())
	if err != nil {
		return nil, err
	}
	return json.Marshal(used)
}

// FairListener keeps at most limit connections open. A silent one is closed to make way for a new one.
//
// Deprecated: Only hecc itself needs this.
func FairListener(l net.Listener, limit int) net.Listener { return fair.Listener(l, limit) }

// FairShare reports whether a client that holds some of a number of places may take one of those that are free.
//
// Deprecated: Only hecc itself needs this.
func FairShare(held, free, total int) bool { return fair.Admits(held, free, total) }

// FairTurns returns a function that runs one piece of work at a time, unless its ctx ends first. The clients that wait take turns.
//
// Deprecated: Only hecc itself needs this.
func FairTurns() func(ctx context.Context, client string, work func() error) error {
	return fair.NewTurns(1).Do
}
