package route

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// Stall is the time that a client has to move each stride of a body, so that a slow one cannot
	// hold a place for long.
	Stall  = 30 * time.Second
	stride = 1 << 20
)

// Body is a request's body, bounded in size and in how slowly it may come. Its errors are refusals.
type Body struct {
	r       io.Reader
	control *http.ResponseController
	// credit counts the bytes that may come before the deadline is moved.
	credit int
	err    error
}

// NewBody refuses at once a body that is said to be over the limit.
func NewBody(w http.ResponseWriter, r *http.Request, limit int64) (*Body, error) {
	if r.ContentLength > limit {
		return nil, Oversized(limit)
	}
	return &Body{r: http.MaxBytesReader(w, r.Body, limit), control: http.NewResponseController(w)}, nil
}

func (b *Body) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	// A connection that takes no deadline is closed, and the read says so.
	if b.credit <= 0 {
		b.credit = stride
		_ = b.control.SetReadDeadline(time.Now().Add(Stall))
	}
	n, b.err = b.r.Read(p)
	if b.credit -= n; errors.Is(b.err, io.EOF) {
		_ = b.control.SetReadDeadline(time.Time{})
	} else if b.err != nil {
		b.err = refuseBody(b.err)
	}
	return n, b.err
}

// Blame returns the body's own fault, if it has one, in place of what a reader made of that.
func (b *Body) Blame(err error) error {
	if err != nil && b.err != nil && !errors.Is(b.err, io.EOF) {
		return b.err
	}
	return err
}

// ReadAll reads a body to its end, after which the request's context ends if the client goes.
func ReadAll(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := NewBody(w, r, limit)
	if err != nil {
		return nil, err
	}
	all := bytes.NewBuffer(make([]byte, 0, limit+bytes.MinRead))
	_, err = all.ReadFrom(body)
	return all.Bytes(), err
}

// AllowWrite gives the client time to take an answer of some size, however long that took to make.
func AllowWrite(w http.ResponseWriter, size int64) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(Stall * time.Duration(1+size/stride)))
}

// Early sends an answer without waiting for the body, and for a moment discards what still comes.
// Closing with unread bytes would reset the connection, and the client could lose the answer.
func Early(w http.ResponseWriter, r *http.Request, answer func(http.ResponseWriter)) {
	if r.ContentLength == 0 {
		answer(w)
		return
	}
	// Otherwise net/http would read the rest of the body before it answers.
	w.Header().Set("Connection", "close")
	answer(w)
	control := http.NewResponseController(w)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}
