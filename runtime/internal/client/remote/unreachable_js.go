package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall/js"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/route"
)

// The reasons why a fetch got no answer.
var (
	ErrUnreachable = errors.New("the server cannot be reached")
	ErrOrigin      = errors.New("the server does not allow this page's origin")
)

type unreachable struct{ reason string }

func (e unreachable) Error() string { return fmt.Sprintf("%v (%s)", ErrUnreachable, e.reason) }
func (e unreachable) Unwrap() error { return ErrUnreachable }

// explain says what can be known of a failed fetch. A server that has never answered is not waited for, since
// a certificate or an origin that is refused looks like a restart.
func (f *fetcher) explain(ctx context.Context, err error) error {
	err = unreachable{reasonFor(ctx, err)}
	const checkServer = "check the address, and that the server is running"
	origin, live := js.Global().Get("origin"), f.base.String()+route.Live
	switch {
	case f.answered.Load():
		return hint.Add(err, checkServer)
	case ctx.Err() != nil:
		return distrust{hint.Add(err, checkServer)}
	case origin.IsUndefined():
		return distrust{hint.Add(hint.Add(err, checkServer), "Node trusts a server's own tls.crt if NODE_EXTRA_CA_CERTS names it")}
	case answersBlindly(ctx, live):
		return distrust{hint.Add(hint.Add(ErrOrigin, "start it with --allow-origin %s", origin.String()),
			"a proxy that answers for a server that is down looks the same")}
	}
	return distrust{hint.Add(hint.Add(err, checkServer),
		"a browser fails in the same way if it does not trust the server's certificate: open %s to see", live)}
}

// answersBlindly makes the kind of request that any origin may, whose answer it cannot read.
func answersBlindly(ctx context.Context, address string) bool {
	_, err := fetch(ctx, address, map[string]any{"mode": "no-cors"})
	return err == nil
}

// reasonFor prefers an error's cause, which Node gives and browsers do not.
func reasonFor(ctx context.Context, err error) string {
	rejection, ok := errors.AsType[js.Error](err)
	if ctx.Err() != nil || !ok {
		return cmp.Or(context.Cause(ctx), err).Error()
	}
	if cause := rejection.Get("cause"); cause.Type() == js.TypeObject && cause.Get("message").Truthy() {
		return cause.Get("message").String()
	}
	return rejection.Get("message").String()
}
