package serve

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// quarantine is how long a server is not ready after it could not read its weights. That must end by itself: only an evaluation
// can show that the file has been mended, and a server that is not ready is sent none.
const quarantine = time.Minute

// weightsHealth keeps balancers and workers from a server whose weights have changed on disk.
type weightsHealth struct{ failed atomic.Pointer[time.Time] }

// note takes the outcome of an evaluation.
func (h *weightsHealth) note(err error) {
	if err == nil {
		h.failed.Store(nil)
	} else if errors.As(err, new(weights.DiskError)) {
		h.failed.Store(new(time.Now()))
	}
}

func (h *weightsHealth) check() error {
	if failed := h.failed.Load(); failed != nil && time.Since(*failed) < quarantine {
		return route.Later(unavailable, http.StatusServiceUnavailable, route.Tampered, "the server could not read its weights file")
	}
	return nil
}
