// Package route is what all HTTP routes share: refusals, the bearer token, and bodies that are
// bounded in size and time. It uses only the standard library.
//
// It belongs with serving, and lies apart because jobs.Error is an alias of Refusal, whose path is released.
package route

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
)

// The paths. A name or an id follows those that end in a slash.
const (
	Live    = "/healthz"
	Ready   = "/readyz"
	Info    = "/v1/info"
	Program = "/v1/program"
	Keys    = "/v1/keys/"
	Uploads = "/v1/uploads/"
	Jobs    = "/v1/jobs/"
)

const (
	// ReceiptLength is the header that says how many bytes at the end of a result are its receipt.
	ReceiptLength = "Hecc-Receipt-Length"
	// Credential is the header that says whose job or upload a request is about.
	Credential = "Hecc-Credential"
	// Quota is the header that tells a client that a request has cost it some of its quota, and how large that is.
	Quota = "Hecc-Quota"
	// MaxJSON bounds every other JSON body.
	MaxJSON = 16 << 10
	// MaxProgramFile bounds program.json.
	MaxProgramFile = 32 << 20
)

// Func answers a request, unless it returns an error.
type Func func(http.ResponseWriter, *http.Request) error

// Reporting answers errors and panics with refusals, and logs those that are the server's fault.
func Reporting(log *slog.Logger, next Func) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := Contained(func() error { return next(w, r) })
		if err == nil {
			return
		}
		refusal := RefusalFor(err)
		if refusal.Status >= http.StatusInternalServerError && refusal.Status != http.StatusServiceUnavailable {
			log.ErrorContext(r.Context(), "request failed", "route", r.Pattern, "error", err)
		}
		Early(w, r, refusal.write)
	}
}

// Contained turns a panic into an error. Otherwise a stack would be logged, whose arguments an
// enclave's host must not see.
func Contained(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	return work()
}

// Token returns a request's bearer token, or "".
func Token(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// Authorized passes on the requests whose bearer token, or "", is admitted.
func Authorized(admits func(token string) bool, next Func) Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !admits(Token(r)) {
			return Refuse(http.StatusUnauthorized, Unauthorized,
				"the token is missing or wrong\n  hint: ask the model's owner for it, and pass it with --token-file")
		}
		return next(w, r)
	}
}

// CheckToken refuses a bearer token that is easy to guess or that a header cannot carry.
func CheckToken(token string) error {
	const shortest, longest = 16, 1024
	if len(token) < shortest || len(token) > longest || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("a token is %d to %d printable ASCII characters without spaces\n  hint: make one with: openssl rand -hex 32", shortest, longest)
	}
	return nil
}

// IsHex says whether a text is so many lower-case hexadecimal digits, and so safe in a path or a log.
func IsHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}

// WriteJSON answers with a value that holds only texts and numbers.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	text, _ := json.Marshal(value)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	AllowWrite(w, 0)
	w.WriteHeader(status)
	// It fails only if the client has gone.
	_, _ = w.Write(append(text, '\n'))
}

// WriteStatus answers without a body.
func WriteStatus(w http.ResponseWriter, status int) {
	AllowWrite(w, 0)
	w.WriteHeader(status)
}

// BeginResult sets the headers of a response's file and its receipt, which take size bytes in all.
func BeginResult(w http.ResponseWriter, size int64, receiptLength int) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	w.Header().Set(ReceiptLength, strconv.Itoa(receiptLength))
	AllowWrite(w, size)
}
