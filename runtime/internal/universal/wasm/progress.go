//go:build js

package main

import (
	"context"
	"encoding/hex"
	"net/http"
	"path"
	"strconv"
	"strings"
	"syscall/js"
	"time"

	"github.com/hecc/hecc/runtime/internal/client/promise"
	"github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/jobs"
)

// longestTurn is how long work goes on, where it can stop, before an abort gets a hearing.
const longestTurn = 50 * time.Millisecond

// progress sends one call's events, which clients/js/src/types.ts describes.
type progress struct {
	listener js.Value
	yielded  time.Time
}

func (p *progress) emit(kind string, fields map[string]any) {
	fields["type"] = kind
	p.listener.Invoke(asJSON(fields))
}

func (p *progress) count(stage string, done, total int) {
	p.emit(stage, map[string]any{"done": done, "total": total})
}

// yield lets the event loop turn, and reports an abort. A sleep would not do: it can end before Go is idle.
func (p *progress) yield(ctx context.Context) error {
	if time.Since(p.yielded) > longestTurn {
		_, _ = promise.Await(newPromise(func(resolve js.Value) { js.Global().Call("setTimeout", resolve) })) // which never rejects
		p.yielded = time.Now()
	}
	return ctx.Err()
}

func (p *progress) waiting(why error) {
	p.emit("waiting", map[string]any{"reason": explain(why).Message})
}

// observe reports every request under the context that it returns, and the upload of keys of some size.
func (p *progress) observe(ctx context.Context, keyBytes int) context.Context {
	const shown = 32
	return remote.Observe(ctx, func(x remote.Exchange) {
		// A file begins with a header that is the same every time.
		middle := x.Body[len(x.Body)/2:]
		p.emit("sent", map[string]any{"method": x.Method, "path": x.Path, "bytes": len(x.Body), "excerpt": hex.EncodeToString(middle[:min(shown, len(middle))])})
		if !strings.HasPrefix(x.Path, route.Uploads) || x.Status/100 != 2 {
			return
		}
		switch part, _ := strconv.Atoi(path.Base(x.Path)); x.Method {
		case http.MethodGet:
			p.count("uploading-keys", 0, keyBytes)
		case http.MethodPut:
			p.count("uploading-keys", part*jobs.PartBytes+len(x.Body), keyBytes)
		}
	})
}
