package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
)

// The pause after a failure doubles from the first of these to the second.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = 4 * time.Second
)

// do repeats a call while the server is busy or away, for up to Config.Patience from the first
// failure. That depends on nothing that the client has decrypted.
func (c *caller) do(ctx context.Context, what call) (reply, error) {
	var giveUp time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		first := giveUp.IsZero()
		r, err := c.once(ctx, what, !first || !what.welcome)
		what.poll = ""
		again, asked := passing(err)
		now := time.Now()
		if first {
			giveUp = now.Add(c.config.Patience)
		}
		left := giveUp.Sub(now)
		if !again || left <= asked {
			return r, c.blameProgram(ctx, err)
		}
		if first && c.config.Waiting != nil {
			c.config.Waiting(err)
		}
		// Clients that were refused together do not come back together.
		wait := max(asked, pause)
		select {
		case <-time.After(min(wait+rand.N(wait/4), left)):
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
}

// passing says whether an error may pass by itself, and how long the server has asked to be left alone.
func passing(err error) (again bool, asked time.Duration) {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return errors.As(err, new(dropped)), 0
	}
	switch refusal.Status {
	case http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusBadGateway:
		return true, refusal.RetryAfter
	case http.StatusGatewayTimeout:
		// Only a proxy's has no code.
		return refusal.Code == "", refusal.RetryAfter
	case http.StatusServiceUnavailable:
		// An enclave that waits for its owner will not be ready soon.
		return refusal.Code != route.Unprovisioned, refusal.RetryAfter
	}
	return false, 0
}

// send is do for a call whose answer has no body.
func (c *caller) send(ctx context.Context, what call) error {
	_, err := c.do(ctx, what)
	return err
}
