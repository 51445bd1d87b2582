package route

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The codes of a Refusal.
const (
	BadRequest    = "bad_request"
	Unauthorized  = "unauthorized"
	WrongKey      = "wrong_weights_key"
	NoKey         = "no_weights_key"
	UnknownKeys   = "unknown_keys"
	UnknownJob    = "unknown_job"
	NoProgram     = "no_program"
	Conflict      = "conflict"
	BadUpload     = "bad_upload"
	TooLarge      = "too_large"
	Busy          = "busy"
	OverQuota     = "over_quota"
	Tampered      = "tampered"
	Failed        = "failed"
	GaveUp        = "gave_up"
	Unprovisioned = "unprovisioned"
	Draining      = "draining"
	Unavailable   = "unavailable"
	TimedOut      = "timed_out"
	DiskFull      = "disk_full"
)

// Refusal is an error with the answer that it gets.
type Refusal struct {
	// Status is the HTTP status, and Code one of those in docs/operate/protocol.md.
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
	// RetryAfter, unless 0, is when the same request may succeed.
	RetryAfter time.Duration `json:"-"`
}

func (r *Refusal) Error() string { return r.Message }

// Is matches any refusal with the same code.
func (r *Refusal) Is(target error) bool {
	other, ok := target.(*Refusal)
	return ok && other.Code == r.Code
}

// Refuse returns a refusal for good.
func Refuse(status int, code, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Later returns a refusal of a request that may succeed after a wait.
func Later(wait time.Duration, status int, code, format string, args ...any) *Refusal {
	r := Refuse(status, code, format, args...)
	r.RetryAfter = max(wait, time.Second)
	return r
}

// Bad refuses a request for a fault of its own.
func Bad(err error) *Refusal { return Refuse(http.StatusBadRequest, BadRequest, "%v", err) }

// Oversized refuses a body.
func Oversized(limit int64) *Refusal {
	return Refuse(http.StatusRequestEntityTooLarge, TooLarge, "the body is larger than the limit of %d bytes"+
		"\n  hint: build the client and the server from the same output of hecc compile", limit)
}

// RefusalFor chooses the answer to an error. One that it does not know is for the log alone.
func RefusalFor(err error) *Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r
	}
	if errors.Is(err, context.Canceled) {
		return Refuse(http.StatusServiceUnavailable, Draining, "the request was cancelled")
	}
	return Refuse(http.StatusInternalServerError, Failed, "the server failed, and its log says why")
}

// refuseBody explains why a body could not be read.
func refuseBody(err error) *Refusal {
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return Oversized(limit.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Refuse(http.StatusRequestTimeout, TimedOut, "the body arrived too slowly")
	}
	return Bad(errors.New("the body ends early"))
}

func (r *Refusal) write(w http.ResponseWriter) {
	if r.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((r.RetryAfter-1)/time.Second)+1))
	}
	if r.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	status := r.Status
	if status < http.StatusBadRequest {
		status = http.StatusInternalServerError
	}
	WriteJSON(w, status, r)
}

// ReadRefusal reads a response that is no success.
func ReadRefusal(response *http.Response) *Refusal {
	r := &Refusal{Status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, MaxJSON)).Decode(r) != nil || r.Message == "" {
		r.Message = fmt.Sprintf("the server answered %d %s\n  hint: check that it is a server that hecc compiled",
			response.StatusCode, http.StatusText(response.StatusCode))
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 24)
	r.Message, r.RetryAfter = Printable(r.Message), time.Duration(seconds)*time.Second
	return r
}

// Printable makes a stranger's text safe for a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
