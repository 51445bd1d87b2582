package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"syscall"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
	"github.com/hecc/hecc/runtime/internal/serving/vault"
	"github.com/hecc/hecc/runtime/internal/weights"
	"github.com/hecc/hecc/runtime/jobs"
)

func queueFull(wait time.Duration) error { return jobs.Busy("the server's queue is full", wait) }

// explained adds to an error the refusal that it gets, if it has none and is of a known kind.
func explained(err error) error {
	if err == nil || errors.As(err, new(*route.Refusal)) {
		return err
	}
	if refusal := classify(err); refusal != nil {
		return fmt.Errorf("%w (%w)", refusal, err)
	}
	return err
}

func classify(err error) *route.Refusal {
	if full, ok := errors.AsType[keystore.FullError](err); ok {
		return jobs.Busy(full.Error()+"\n  hint: its operator can raise --stored-keys", full.Wait)
	}
	switch {
	case errors.Is(err, keystore.ErrUnknown):
		return jobs.ErrUnknownKeys
	case errors.Is(err, keystore.ErrTampered):
		return route.Refuse(http.StatusInternalServerError, route.Tampered,
			"%v\n  hint: the server has discarded them; if you still trust its host, upload them again", err)
	case errors.Is(err, vault.ErrNotProvisionable):
		return route.Bad(err)
	case errors.Is(err, vault.ErrWrongKey):
		return route.Refuse(http.StatusForbidden, route.WrongKey, "%v", err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return route.Refuse(http.StatusInsufficientStorage, route.DiskFull, "the server's disk is full, and it has stored nothing of this request")
	case errors.Is(err, context.DeadlineExceeded):
		return route.Refuse(http.StatusGatewayTimeout, route.TimedOut,
			"the evaluation did not end within the server's time limit\n  hint: its operator can raise --timeout")
	case errors.As(err, new(vault.WeightsError)), errors.As(err, new(weights.DiskError)):
		return route.Refuse(http.StatusInternalServerError, route.Tampered, "the server's weights file: %v", err)
	case errors.As(err, new(keystore.InvalidError)):
		return route.Bad(err)
	}
	return nil
}
