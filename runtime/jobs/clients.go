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

// OpenClients reads an owner's file of the clients that have tokens of their own, and reads it again while it is in use. The log,
// which may be nil, is told of its changes and faults.
//
// Admits reports whether a token is in the file, and suits NewHandler. Identify notes in each request's context whose token it
// shows, for ClientName and Spend, and refuses nothing.
//
// Deprecated: Only hecc itself needs this.
func OpenClients(path string, log *slog.Logger) (admits func(token string) bool, identify func(http.Handler) http.Handler, err error) {
	file, err := access.OpenFile(path, cmp.Or(log, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, nil, err
	}
	admits = func(token string) bool {
		_, found := file.Find(token)
		return found
	}
	return admits, func(next http.Handler) http.Handler { return access.Identify(file.Find, next) }, nil
}

// ClientName returns the name of a request's client, or "" if that has no token of its own. It has only ASCII letters, digits,
// hyphens and underscores.
//
// Deprecated: Only hecc itself needs this.
func ClientName(ctx context.Context) string { return access.ClientOf(ctx).Name }

// Spend returns the usage of a request's client after some more samples, or an *Error if they are over its quota. A usage is JSON
// for the caller to store, and is empty at first. A negative number of samples is given back.
//
// Deprecated: Only hecc itself needs this.
func Spend(ctx context.Context, usage []byte, samples int) ([]byte, error) {
	var used access.Usage
	if len(usage) > 0 {
		if err := json.Unmarshal(usage, &used); err != nil {
			return nil, fmt.Errorf("a client's usage is malformed: %w", err)
		}
	}
	if samples < 0 {
		used.Samples = max(used.Samples+int64(samples), 0)
		return json.Marshal(used)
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

// FairTurns returns a function that runs one piece of work at a time, unless its ctx ends first. The clients that wait take turns.
//
// Deprecated: Only hecc itself needs this.
func FairTurns() func(ctx context.Context, client string, work func() error) error {
	return fair.NewTurns(1).Do
}
