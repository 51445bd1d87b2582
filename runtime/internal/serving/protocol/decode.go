package protocol

import (
	"bytes"
	"errors"
	"io"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// DecodeRequest reads what Encode made of a request.
func DecodeRequest(p *runtime.Program, file []byte) (*runtime.Message, error) {
	r, err := p.NewMessageReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if err := r.CheckRequests(); err != nil {
		return nil, err
	}
	return only(r)
}

// Decode reads what Encode made of any message.
func Decode(p *runtime.Program, file []byte) (*runtime.Message, error) {
	r, err := p.NewMessageReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return only(r)
}

func only(r *runtime.MessageReader) (*runtime.Message, error) {
	m, err := r.Next()
	if m != nil {
		if _, err = r.Next(); errors.Is(err, io.EOF) {
			return m, nil
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = errors.New("the ciphertext file must hold exactly one sample or batch")
	}
	return nil, err
}

// CheckKeysHeader reads the start of a key file, and reports keys that cannot serve a program.
func CheckKeysHeader(p *runtime.Program, keys io.Reader) error {
	// A file without samples goes with any secret key, so only the program decides.
	var empty bytes.Buffer
	if err := p.NewMessageWriter(&empty).Close(); err != nil {
		return err
	}
	r, err := p.NewMessageReader(&empty)
	if err != nil {
		return err
	}
	return r.CheckKeys(keys)
}

// CheckKeys reads a key file to its end, and checks its header and checksums. It holds no key.
func CheckKeys(p *runtime.Program, keys io.Reader) error {
	var header bytes.Buffer
	if err := CheckKeysHeader(p, io.TeeReader(keys, &header)); err != nil {
		return err
	}
	in, err := wire.NewReader(io.MultiReader(&header, keys), wire.Keys)
	if err != nil {
		return err
	}
	for in.Next() && in.SkipRecord() == nil {
		continue
	}
	return in.Err()
}
