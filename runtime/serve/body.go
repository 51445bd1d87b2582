package serve

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
)

// body returns a request's body, bounded in size and in how slowly it may come.
func body(w http.ResponseWriter, r *http.Request, limit int64) io.Reader {
	return &pacedBody{r: http.MaxBytesReader(w, r.Body, limit), control: http.NewResponseController(w)}
}

type pacedBody struct {
	r       io.Reader
	control *http.ResponseController
	// unpaid counts the bytes that have come since the deadline was last moved.
	unpaid int
}

func (b *pacedBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	// A connection that takes no deadline is closed, and the next read says so.
	if b.unpaid += n; errors.Is(err, io.EOF) {
		_ = b.control.SetReadDeadline(time.Time{})
	} else if b.unpaid >= stride {
		b.unpaid = 0
		_ = b.control.SetReadDeadline(time.Now().Add(stall))
	}
	return n, err
}

// readAll reads a body to its end, after which the request's context ends if the client goes.
func readAll(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	all := bytes.NewBuffer(make([]byte, 0, limit+bytes.MinRead))
	_, err := all.ReadFrom(body(w, r, limit))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, badRequest(errors.New("the body ends early"))
	}
	return all.Bytes(), err
}

// allowWrite gives the client time to take an answer of some size, however long that took to make.
func allowWrite(w http.ResponseWriter, size int) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stall * time.Duration(1+size/stride)))
}

// linger sends an answer that did not wait for the body, and for a moment discards what still comes.
// Closing with unread bytes would reset the connection, and the client could lose the answer.
func linger(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}
