package sealed

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

var errClosed = errors.New("the encrypted file is already complete")

type writer struct {
	w       io.Writer
	aead    cipher.AEAD
	index   int64
	pending []byte
	err     error
}

// NewWriter encrypts to w. The file is complete only after Close, which leaves w open.
// The first error sticks.
func NewWriter(w io.Writer, k *Key) io.WriteCloser {
	salt := make([]byte, saltSize)
	rand.Read(salt)
	header := slices.Concat(wire.Encrypted.Preamble(), k.id(), salt)
	out := &writer{w: w, pending: make([]byte, 0, storedSize)}
	if out.aead, out.err = fileCipher(k, header); out.err == nil {
		_, out.err = w.Write(header)
	}
	return out
}

func (w *writer) flush() {
	_, w.err = w.w.Write(w.aead.Seal(w.pending[:0], nonce(w.index, len(w.pending) < chunkSize), w.pending, nil))
	w.pending = w.pending[:0]
	w.index++
}

func (w *writer) Write(b []byte) (int, error) {
	written := 0
	for written < len(b) && w.err == nil {
		n := min(len(b)-written, chunkSize-len(w.pending))
		w.pending = append(w.pending, b[written:written+n]...)
		written += n
		if len(w.pending) == chunkSize {
			w.flush()
		}
	}
	return written, w.err
}

func (w *writer) Close() error {
	if w.err == nil {
		if w.flush(); w.err == nil {
			w.err = errClosed
		}
	}
	if errors.Is(w.err, errClosed) {
		return nil
	}
	return w.err
}
