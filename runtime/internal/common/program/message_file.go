package program

import (
	"errors"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// The tags of a ciphertext file's records.
const (
	tagSample = iota + 1
	tagRefused
	tagBatch
)

// MessageWriter writes a file of any number of requests, or of responses, under one key.
type MessageWriter struct {
	program *Program
	w       io.Writer
	// The header comes from the first message, so out is nil until then and refusals wait.
	out      *wire.Writer
	envelope Envelope
	refusals int
	closed   bool
}

// NewMessageWriter begins a ciphertext file.
func (p *Program) NewMessageWriter(w io.Writer) *MessageWriter {
	return &MessageWriter{program: p, w: w}
}

// Write adds one sample or batch. A nil message marks one sample that the client refused, and keeps
// the others in their rows.
func (w *MessageWriter) Write(m *Message) error {
	if w.closed {
		return errors.New("the ciphertext file is closed")
	}
	if m == nil {
		w.refusals++
		if w.out == nil {
			return nil
		}
		return w.catchUp()
	}
	if err := w.program.CheckMessage(m); err != nil {
		return err
	}
	if w.out == nil {
		w.envelope = m.Envelope
	} else if m.Envelope != w.envelope {
		return errors.New("a ciphertext file holds only requests or only responses, all under one secret key and stamp")
	}
	if err := w.catchUp(); err != nil {
		return err
	}
	if w.out.Int(w.program.messageTag()); w.program.messageTag() == tagBatch {
		w.rows(m)
	}
	for _, tensor := range m.Tensors {
		w.out.Int(tensor[0].Level())
		w.out.Int(len(tensor))
		for _, ct := range tensor {
			if err := w.program.Params.Engine.WriteCiphertext(w.out, ct, m.Direction.seeded()); err != nil {
				return err
			}
		}
	}
	return w.out.EndRecord()
}

// messageTag leaves a message only one encoding, which receipts rely on.
func (p *Program) messageTag() int {
	if p.Batch > 1 {
		return tagBatch
	}
	return tagSample
}

func (w *MessageWriter) rows(m *Message) {
	marks := make([]byte, m.Samples())
	for b := range marks {
		if m.IsRefused(b) {
			marks[b] = 1
		}
	}
	w.out.Int(len(marks))
	w.out.Bytes(marks)
}

// catchUp writes the header and the refusals that are still due.
func (w *MessageWriter) catchUp() (err error) {
	if w.out == nil {
		version, stamp := uint32(wire.StampedVersion), w.envelope.Stamp[:]
		if w.envelope.Stamp == [16]byte{} {
			version, stamp = 1, nil
		}
		w.out = wire.NewWriterOf(w.w, wire.Ciphertexts, version)
		w.out.Int(int(w.envelope.Direction))
		w.out.Bytes(w.envelope.Owner[:])
		w.out.Int(len(w.program.ID))
		w.out.Bytes([]byte(w.program.ID))
		w.out.Bytes(stamp)
		err = w.out.EndRecord()
	}
	for ; w.refusals > 0 && err == nil; w.refusals-- {
		w.out.Int(tagRefused)
		err = w.out.EndRecord()
	}
	return err
}

// Close ends the file, which reads as truncated until then. It leaves the underlying writer open.
func (w *MessageWriter) Close() error {
	if w.closed {
		return nil
	}
	w.closed = true
	if err := w.catchUp(); err != nil {
		return err
	}
	return w.out.Close()
}

// MessageReader reads what a MessageWriter wrote, one sample at a time.
type MessageReader struct {
	program  *Program
	in       *wire.Reader
	envelope Envelope
}

// NewMessageReader reads the header of a ciphertext file, and checks that it is for this program.
func (p *Program) NewMessageReader(r io.Reader) (*MessageReader, error) {
	in, err := wire.NewReader(r, wire.Ciphertexts)
	if err != nil {
		return nil, err
	}
	in.BeginRecord()
	e := Envelope{Direction: Direction(in.Int())}
	in.Bytes(e.Owner[:])
	id := make([]byte, min(max(in.Int(), 0), maxIDLength))
	in.Bytes(id)
	stamped := in.Version() == wire.StampedVersion
	if stamped {
		in.Bytes(e.Stamp[:])
	}
	// A stamp of zeros would give a message a second encoding.
	if e.Direction < NoDirection || e.Direction > ToClient || !validID(string(id)) || stamped && e.Stamp == [16]byte{} {
		in.Corrupt("its header is malformed")
	}
	if err := in.EndRecord(); err != nil {
		return nil, err
	}
	if string(id) != p.ID {
		return nil, p.errOtherProgram(string(id))
	}
	return &MessageReader{program: p, in: in, envelope: e}, nil
}

// CheckRequests reports a file of responses, as Evaluate would, before a server has loaded anything.
func (r *MessageReader) CheckRequests() error { return r.envelope.Direction.Check(ToServer) }

// CheckKeys reads only the header of a key file, and reports keys that cannot evaluate these requests.
func (r *MessageReader) CheckKeys(keys io.Reader) error {
	_, header, err := r.program.ReadKeysHeader(keys)
	if err != nil {
		return err
	}
	if _, err := r.program.SelectKeys(header.Entries); err != nil {
		return err
	}
	return r.envelope.CheckKeys(header.Owner)
}

// Next returns the next sample or batch, or nil and no error for a sample that the client refused.
// It returns io.EOF once it has checked the end of the file.
func (r *MessageReader) Next() (*Message, error) {
	if !r.in.Next() {
		if err := r.in.Err(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	var m *Message
	switch tag := r.in.Int(); {
	case tag == tagRefused:
	case tag == r.program.messageTag() && r.envelope.Direction != NoDirection:
		m = r.sample()
	default:
		r.in.Corrupt("a sample has the unexpected kind %d", tag)
	}
	if err := r.in.EndRecord(); err != nil {
		return nil, err
	}
	return m, nil
}

func (r *MessageReader) sample() *Message {
	m := &Message{Program: r.program, Envelope: r.envelope}
	if r.program.messageTag() == tagBatch {
		m.Refused = r.rows()
	}
	if m.Direction == ToServer {
		for _, in := range r.program.Inputs {
			m.Tensors = append(m.Tensors, r.tensor(in.Level, in.Count))
		}
		return m
	}
	for _, result := range r.program.Results {
		m.Tensors = append(m.Tensors, r.tensor(result.Level, result.Count))
	}
	return m
}

// rows reads which samples of a batch were refused.
func (r *MessageReader) rows() (refused []bool) {
	count := r.in.Int()
	if count < 1 || count > r.program.Batch {
		r.in.Corrupt("a batch has %d samples, not 1 to %d", count, r.program.Batch)
		return nil
	}
	marks := make([]byte, count)
	if r.in.Bytes(marks); slices.Min(marks) > 0 || slices.Max(marks) > 1 {
		r.in.Corrupt("a batch's list of refused samples is malformed")
	}
	for _, mark := range marks {
		refused = append(refused, mark == 1)
	}
	return refused
}

// tensor takes its sizes from the spec. Those in the file only have to agree.
func (r *MessageReader) tensor(level, count int) []*engine.Ciphertext {
	if gotLevel, gotCount := r.in.Int(), r.in.Int(); gotLevel != level || gotCount != count {
		r.in.Corrupt("a tensor has %d ciphertexts at level %d, not %d at level %d", gotCount, gotLevel, count, level)
	}
	var tensor []*engine.Ciphertext
	for len(tensor) < count && r.in.Err() == nil {
		ct, err := r.program.Params.Engine.ReadCiphertext(r.in, level, r.envelope.Direction.seeded())
		if err != nil {
			r.in.Corrupt("%v", err)
		}
		tensor = append(tensor, ct)
	}
	return tensor
}
