package runtime

import (
	"io"

	"github.com/hecc/hecc/runtime/internal/common/program"
)

// Message holds the ciphertexts of one sample or one batch: a request that Encrypt made, or a
// response that Evaluate made. It never changes.
type Message struct{ inner program.Message }

func wrapMessage(m *program.Message) *Message {
	if m == nil {
		return nil
	}
	return &Message{*m}
}

func (m *Message) unwrap() *program.Message {
	if m == nil {
		return nil
	}
	return &m.inner
}

// Samples returns the number of samples that a message stands for, refused ones included.
func (m *Message) Samples() int { return m.inner.Samples() }

// WithStamp returns the request with a mark, which its response will have too. The server sees it. All the
// messages of a file must have the same.
func (m *Message) WithStamp(stamp [16]byte) *Message {
	stamped := *m
	stamped.inner.Stamp = stamp
	return &stamped
}

// Stamp returns what WithStamp gave a request, or the request of a response. It is zeros for none.
func (m *Message) Stamp() [16]byte { return m.inner.Stamp }

// MessageWriter writes a file of any number of requests, or of responses, under one key.
type MessageWriter struct{ inner *program.MessageWriter }

// NewMessageWriter begins a ciphertext file.
func (p *Program) NewMessageWriter(w io.Writer) *MessageWriter {
	return &MessageWriter{p.inner.NewMessageWriter(w)}
}

// Write adds one sample or batch. A nil message marks one sample that the client refused, and keeps
// the others in their rows.
func (w *MessageWriter) Write(m *Message) error { return w.inner.Write(m.unwrap()) }

// Close ends the file, which reads as truncated until then. It leaves the underlying writer open.
func (w *MessageWriter) Close() error { return w.inner.Close() }

// MessageReader reads what a MessageWriter wrote, one sample at a time.
type MessageReader struct{ inner *program.MessageReader }

// NewMessageReader reads the header of a ciphertext file, and checks that it is for this program.
func (p *Program) NewMessageReader(r io.Reader) (*MessageReader, error) {
	inner, err := p.inner.NewMessageReader(r)
	if err != nil {
		return nil, err
	}
	return &MessageReader{inner}, nil
}

// CheckRequests reports a file of responses, as Evaluate would, before a server has loaded anything.
//
// Deprecated: Only hecc itself needs this.
func (r *MessageReader) CheckRequests() error { return r.inner.CheckRequests() }

// CheckKeys reads only the header of a key file, and reports keys that cannot evaluate these requests.
//
// Deprecated: Only hecc itself needs this.
func (r *MessageReader) CheckKeys(keys io.Reader) error { return r.inner.CheckKeys(keys) }

// Next returns the next sample or batch, or nil and no error for a sample that the client refused.
// It returns io.EOF once it has checked the end of the file.
func (r *MessageReader) Next() (*Message, error) {
	m, err := r.inner.Next()
	return wrapMessage(m), err
}
