package sealed

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

const (
	keySize = 32
	idSize  = 16
)

// KeyFileSize is the length of a key's file.
const KeyFileSize = wire.PreambleSize + keySize + idSize

// Key encrypts any number of files.
type Key struct {
	// A pointer, so that printing a struct that holds a Key in a private field shows no secret.
	secret *[keySize]byte
}

// NewKey returns a random key.
func NewKey() *Key {
	k := &Key{secret: new([keySize]byte)}
	rand.Read(k.secret[:])
	return k
}

// id is public. It tells a wrong key from a damaged file.
func (k *Key) id() []byte {
	sum := sha256.Sum256(slices.Concat([]byte("hecc key id v1\x00"), k.secret[:]))
	return sum[:idSize]
}

// Bytes returns the key's file.
func (k *Key) Bytes() []byte { return slices.Concat(wire.WeightsKey.Preamble(), k.secret[:], k.id()) }

// ParseKey reads what Bytes returned.
func ParseKey(file []byte) (*Key, error) {
	body, err := wire.WeightsKey.Cut(file)
	if err != nil {
		return nil, err
	}
	if len(file) == KeyFileSize {
		secret := [keySize]byte(body)
		if k := (&Key{secret: &secret}); bytes.Equal(k.id(), body[keySize:]) {
			return k, nil
		}
	}
	return nil, hint.Add(errors.New("the weights key is damaged"), "copy the file again")
}

// LoadKey reads the key at path.
func LoadKey(path string) (*Key, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	file, err := io.ReadAll(io.LimitReader(f, KeyFileSize+1))
	if err != nil {
		return nil, err
	}
	k, err := ParseKey(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return k, nil
}

// Save writes the key to a file that only its owner can read.
func (k *Key) Save(path string, overwrite bool) error {
	err := atomicfile.Write(path, atomicfile.Options{Private: true, KeepExisting: !overwrite}, func(w io.Writer) error {
		_, err := w.Write(k.Bytes())
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return hint.Add(err, "what an old key encrypted is lost with it, so choose another path or ask to overwrite")
	}
	return err
}

// Format implements fmt.Formatter. Every verb prints the same text, with nothing secret in it.
func (k Key) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "Key(%x)", k.id()[:6]) }
