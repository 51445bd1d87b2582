// Package keystore is the format in which the JavaScript client keeps its keys: the secret key's file and then the file of
// evaluation keys. They are one value, so that no crash or second tab can pair a secret key with another's evaluation keys.
package keystore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// Name returns what a value is kept under. No server meets a key that another has seen, nor under a file other than
// the one that it was made for, whichever ID that claims.
func Name(programFile []byte, serverURL string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%x %s", sha256.Sum256(programFile), serverURL)))
}

// Write makes the evaluation keys of a secret key, and returns where in the value they begin.
func Write(ctx context.Context, w io.Writer, p *runtime.Program, secret *runtime.SecretKey) (keysAt int64, err error) {
	if keysAt, err = secret.WriteTo(w); err != nil {
		return 0, err
	}
	return keysAt, p.WriteKeys(ctx, w, secret)
}

// Read checks a value, and returns its secret key and the part of it that is the file of evaluation keys.
func Read(p *runtime.Program, value []byte) (_ *runtime.SecretKey, keys []byte, _ error) {
	first, err := wire.NewReader(bytes.NewReader(value), wire.Secret)
	if err != nil {
		return nil, nil, err
	}
	first.BeginRecord()
	if err := first.SkipRecord(); err != nil {
		return nil, nil, err
	}
	// A secret key has one record, and an end mark is as long as an empty one.
	keysAt := min(first.Offset()+wire.RecordSize(0), int64(len(value)))
	secret, err := p.ReadSecretKey(bytes.NewReader(value[:keysAt]))
	if err == nil {
		err = protocol.CheckKeys(p, bytes.NewReader(value[keysAt:]))
	}
	if err != nil {
		return nil, nil, err
	}
	return secret, value[keysAt:], nil
}
