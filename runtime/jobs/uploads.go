package jobs

import (
	"errors"
	"io"
	"net/http"

	"github.com/hecc/hecc/runtime/internal/route"
)

const keysName = "the name of a key set, which is the SHA-256 of its file,"

func (h handler) findKeys(w http.ResponseWriter, r *http.Request) error {
	if err := checkHex(keysName, r.PathValue("id"), hashDigits); err != nil {
		return err
	}
	return done(w, http.StatusNoContent, h.backend.FindKeys(r.Context(), r.PathValue("id")))
}

func (h handler) deleteKeys(w http.ResponseWriter, r *http.Request) error {
	if err := checkHex(keysName, r.PathValue("id"), hashDigits); err != nil {
		return err
	}
	return done(w, http.StatusNoContent, h.backend.DeleteKeys(r.Context(), r.PathValue("id")))
}

func (h handler) parts(w http.ResponseWriter, r *http.Request, upload Ref) error {
	parts, err := h.backend.Parts(r.Context(), upload)
	if err == nil {
		route.WriteJSON(w, http.StatusOK, map[string]int{"parts": parts})
	}
	return err
}

func (h handler) putPart(w http.ResponseWriter, r *http.Request, upload Ref) error {
	index, err := parseCount("the part in the path", r.PathValue("part"))
	if err != nil {
		return err
	}
	if r.ContentLength <= 0 {
		return route.Bad(errors.New("a part needs a Content-Length, and at least one byte"))
	}
	body, err := route.NewBody(w, r, PartBytes)
	if err != nil {
		return err
	}
	if err := h.fits(r, int64(index)*PartBytes+r.ContentLength); err != nil {
		return err
	}
	if err := h.backend.PutPart(r.Context(), upload, index, body); err != nil {
		return body.Blame(err)
	}
	// The backend does not read a part that it has.
	_, err = io.Copy(io.Discard, body)
	return done(w, http.StatusNoContent, err)
}

// fits refuses a key file of at least some size, if that is over the limit.
func (h handler) fits(r *http.Request, size int64) error {
	info, err := h.backend.Info(r.Context())
	if err == nil && size > info.Limits.KeyBytes {
		return route.Oversized(info.Limits.KeyBytes)
	}
	return err
}

func (h handler) finishUpload(w http.ResponseWriter, r *http.Request, upload Ref) error {
	parts, err := parseCount("the parameter parts", r.URL.Query().Get("parts"))
	if err != nil {
		return err
	}
	if parts == 0 {
		return route.Bad(errors.New("a key file has at least one part"))
	}
	if err := h.fits(r, int64(parts-1)*PartBytes+1); err != nil {
		return err
	}
	if err := h.backend.FindKeys(r.Context(), upload.ID); !errors.Is(err, ErrUnknownKeys) {
		return done(w, http.StatusNoContent, err)
	}
	return done(w, http.StatusCreated, h.backend.FinishUpload(r.Context(), upload, parts))
}
