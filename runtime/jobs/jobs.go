package jobs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
)

// longestWait, in seconds, is under the time after which proxies commonly drop a silent connection.
const longestWait = 25

func (h handler) submit(w http.ResponseWriter, r *http.Request, job Ref) error {
	keys, input := r.URL.Query().Get("keys"), r.URL.Query().Get("input")
	if err := cmp.Or(checkHex("the parameter keys", keys, hashDigits), checkHex("the parameter input", input, hashDigits)); err != nil {
		return err
	}
	info, err := h.backend.Info(r.Context())
	if err != nil {
		return err
	}
	body, err := route.NewBody(w, r, info.Limits.RequestBytes)
	if err != nil {
		return err
	}
	request := &hashed{r: body, hash: sha256.New(), want: input}
	status, err := h.backend.Submit(r.Context(), job, keys, input, request)
	if err != nil {
		return body.Blame(cmp.Or(request.mismatch, err))
	}
	if status.Keys != keys || status.Input != input {
		return route.Refuse(http.StatusConflict, route.Conflict, "a job with this id has another request\n  hint: choose each id at random")
	}
	// The backend does not read the request of a job that it has.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return err
	}
	access.ClientOf(r.Context()).TellQuota(w.Header())
	route.WriteJSON(w, http.StatusAccepted, status)
	return nil
}

// hashed fails at its end unless what it gave has some SHA-256.
type hashed struct {
	r        io.Reader
	hash     hash.Hash
	want     string
	mismatch error
}

func (h *hashed) Read(b []byte) (int, error) {
	n, err := h.r.Read(b)
	h.hash.Write(b[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(h.hash.Sum(nil)) != h.want {
		h.mismatch = route.Bad(errors.New("the parameter input is not the SHA-256 of the body"))
		// Callers such as io.ReadFull drop an error that comes with all the bytes that they asked for.
		return 0, h.mismatch
	}
	return n, err
}

// await returns a job's status, after as long a wait for its end as the request asks for.
func (h handler) await(r *http.Request, job Ref) (Status, error) {
	seconds, err := parseCount("the parameter wait", cmp.Or(r.URL.Query().Get("wait"), "0"))
	if err != nil {
		return Status{}, err
	}
	return h.backend.Status(r.Context(), job, time.Duration(min(seconds, longestWait))*time.Second)
}

func (h handler) status(w http.ResponseWriter, r *http.Request, job Ref) error {
	status, err := h.await(r, job)
	if err == nil {
		route.WriteJSON(w, http.StatusOK, status)
	}
	return err
}

func (h handler) result(w http.ResponseWriter, r *http.Request, job Ref) error {
	status, err := h.await(r, job)
	switch {
	case err != nil:
		return err
	case status.State == Failed:
		// The job's own status, such as 504, would tell a client or a proxy to ask again.
		why := cmp.Or(status.Error, route.RefusalFor(nil))
		return route.Refuse(http.StatusUnprocessableEntity, why.Code, "%s", why.Message)
	case status.State != Done:
		route.WriteJSON(w, http.StatusAccepted, status)
		return nil
	}
	result, err := h.backend.Result(r.Context(), job)
	if err != nil {
		return err
	}
	defer func() { _ = result.Body.Close() }()
	route.BeginResult(w, result.Bytes, result.ReceiptBytes)
	// A body that falls short of its length ends the connection, and the client asks again.
	if _, err := io.CopyN(w, result.Body, result.Bytes); err != nil {
		h.log.WarnContext(r.Context(), "a result was cut short", "job", job.ID, "error", err)
	}
	return nil
}

func (h handler) cancel(w http.ResponseWriter, r *http.Request, job Ref) error {
	return done(w, http.StatusNoContent, h.backend.Cancel(r.Context(), job))
}
