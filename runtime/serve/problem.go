package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/hecc/hecc/runtime/internal/keystore"
	"github.com/hecc/hecc/runtime/internal/protocol"
	"github.com/hecc/hecc/runtime/internal/vault"
)

// problem is an error with the answer that it gets.
type problem struct {
	status int
	protocol.Problem
	// retry is set if the same request may succeed after wait.
	retry bool
	wait  time.Duration
}

func (p *problem) Error() string { return p.Message }

func refuse(status int, code, format string, args ...any) *problem {
	return &problem{status: status, Problem: protocol.Problem{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func (p *problem) after(wait time.Duration) *problem {
	p.retry, p.wait = true, wait
	return p
}

func badRequest(err error) *problem {
	return refuse(http.StatusBadRequest, protocol.BadRequest, "%v", err)
}

func tooLarge(limit int64) *problem {
	return refuse(http.StatusRequestEntityTooLarge, protocol.TooLarge, "the body is larger than the limit of %d bytes"+
		"\n  hint: build the client and the server from the same output of hecc compile", limit)
}

// classify chooses the answer to an error. One that it does not know is for the log alone.
func classify(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(limit.Limit)
	}
	if full, ok := errors.AsType[keystore.FullError](err); ok {
		return refuse(http.StatusTooManyRequests, protocol.Busy, "%v\n  hint: its operator can raise --stored-keys", full).after(full.Wait)
	}
	switch {
	case errors.Is(err, keystore.ErrUnknown):
		return refuse(http.StatusNotFound, protocol.UnknownKeys, "%v\n  hint: upload them first", keystore.ErrUnknown)
	case errors.Is(err, keystore.ErrTampered):
		return refuse(http.StatusInternalServerError, protocol.Tampered,
			"%v\n  hint: the server has discarded them; if you still trust its host, upload them again", err)
	case errors.Is(err, vault.ErrNotProvisionable):
		return badRequest(err)
	case errors.Is(err, vault.ErrWrongKey):
		return refuse(http.StatusForbidden, protocol.WrongKey, "%v", err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return refuse(http.StatusInsufficientStorage, protocol.DiskFull, "the server's disk is full, and it has stored nothing of this request")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, protocol.TimedOut, "the body arrived too slowly")
	case errors.Is(err, context.DeadlineExceeded):
		return refuse(http.StatusGatewayTimeout, protocol.TimedOut,
			"the evaluation did not end within the server's time limit\n  hint: its operator can raise --timeout")
	case errors.Is(err, context.Canceled):
		return refuse(http.StatusServiceUnavailable, protocol.Draining, "the request was cancelled")
	case errors.As(err, new(vault.WeightsError)):
		return refuse(http.StatusInternalServerError, protocol.Tampered, "the server's weights file: %v", err)
	case errors.As(err, new(keystore.InvalidError)):
		return badRequest(err)
	}
	return refuse(http.StatusInternalServerError, protocol.Failed, "the server failed, and its log says why")
}

func (p *problem) write(w http.ResponseWriter) {
	// Otherwise net/http would read the rest of the body before it answers.
	w.Header().Set("Connection", "close")
	if p.retry {
		w.Header().Set("Retry-After", strconv.Itoa(int(p.wait/time.Second)+1))
	}
	if p.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, p.status, p.Problem)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	text, _ := json.Marshal(value) // which holds only texts and numbers
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	w.WriteHeader(status)
	// It fails only if the client has gone.
	_, _ = w.Write(append(text, '\n'))
}
