package jobs

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
)

// The lengths of names, in hexadecimal digits.
const (
	hashDigits = 2 * sha256.Size
	idDigits   = 32
)

type handler struct {
	backend Backend
	log     *slog.Logger
}

// NewHandler answers /healthz, /readyz, /v1/info, /v1/program, GET and DELETE of /v1/keys/, /v1/uploads/ and
// /v1/jobs/. All but the first two need a bearer token that admits accepts, unless that is nil. The
// log, which may be nil, is told of failures, and never of a credential or a body.
//
// The handler sets its own deadlines for bodies, so a ResponseWriter's wrapper needs an Unwrap method.
func NewHandler(backend Backend, admits func(token string) bool, log *slog.Logger) http.Handler {
	h := handler{backend, cmp.Or(log, slog.New(slog.DiscardHandler))}
	mux := http.NewServeMux()
	mux.Handle("GET "+route.Live, route.Reporting(h.log, healthy))
	mux.Handle("GET "+route.Ready, route.Reporting(h.log, h.ready(healthy)))
	const keys, upload, job = route.Keys + "{id}", route.Uploads + "{id}", route.Jobs + "{id}"
	for pattern, answer := range map[string]route.Func{
		"GET " + route.Info:         h.info,
		"GET " + route.Program:      h.program,
		"GET " + keys:               h.findKeys,
		"DELETE " + keys:            h.deleteKeys,
		"GET " + upload:             owned(hashDigits, h.parts),
		"PUT " + upload + "/{part}": h.ready(owned(hashDigits, h.putPart)),
		"POST " + upload:            h.ready(owned(hashDigits, h.finishUpload)),
		"PUT " + job:                h.ready(owned(idDigits, h.submit)),
		"GET " + job:                owned(idDigits, h.status),
		"GET " + job + "/result":    owned(idDigits, h.result),
		"DELETE " + job:             owned(idDigits, h.cancel),
	} {
		if admits != nil {
			answer = route.Authorized(admits, answer)
		}
		mux.Handle(pattern, route.Reporting(h.log, answer))
	}
	return mux
}

// RequireToken returns, for NewHandler, a check that admits one token alone, in constant time. It
// refuses a token that is easy to guess.
func RequireToken(token string) (func(string) bool, error) {
	want := sha256.Sum256([]byte(token))
	return func(shown string) bool {
		got := sha256.Sum256([]byte(shown))
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}, route.CheckToken(token)
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	route.WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	return nil
}

func (h handler) ready(next route.Func) route.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := h.backend.Ready(r.Context()); err != nil {
			return err
		}
		return next(w, r)
	}
}

func (h handler) info(w http.ResponseWriter, r *http.Request) error {
	info, err := h.backend.Info(r.Context())
	if err == nil {
		route.WriteJSON(w, http.StatusOK, info)
	}
	return err
}

func (h handler) program(w http.ResponseWriter, _ *http.Request) error {
	var file string
	if publisher, ok := h.backend.(Publisher); ok {
		file = publisher.ProgramFile()
	}
	if file == "" {
		return route.Refuse(http.StatusNotFound, route.NoProgram, "this server was compiled without a program file")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(file)))
	route.AllowWrite(w, int64(len(file)))
	// It fails only if the client has gone.
	_, _ = io.WriteString(w, file)
	return nil
}

// owned names the job or upload in the path within its client's own space.
func owned(digits int, next func(http.ResponseWriter, *http.Request, Ref) error) route.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		id, credential := r.PathValue("id"), r.Header.Get(route.Credential)
		if err := cmp.Or(checkHex("the name in the path", id, digits), checkHex("the header "+route.Credential, credential, hashDigits)); err != nil {
			return err
		}
		// The backend may take long, and each answer sets a deadline of its own.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		owner := sha256.Sum256([]byte("hecc owner v1\x00" + credential))
		return next(w, r, Ref{Owner: hex.EncodeToString(owner[:idDigits/2]), ID: id})
	}
}

func checkHex(what, text string, digits int) error {
	if !route.IsHex(text, digits) {
		return route.Bad(fmt.Errorf("%s must be %d lower-case hexadecimal digits", what, digits))
	}
	return nil
}

func parseCount(what, text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, route.Bad(fmt.Errorf("%s must be a whole number", what))
	}
	return int(n), nil
}

// done answers with a status alone, unless there is an error.
func done(w http.ResponseWriter, status int, err error) error {
	if err == nil {
		route.WriteStatus(w, status)
	}
	return err
}
