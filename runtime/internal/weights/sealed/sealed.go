// Package sealed encrypts and authenticates large files, such as secret weights, as they stream.
// Each file has an AES-256-GCM key of its own, and each chunk's nonce is its place in the file, so
// no chunk can be moved, dropped or taken from another file. docs/operate/attestation.md has the layout.
//
// One whole file can still replace another under the same key. Check the content's hash, or use a
// key for one file only.
package sealed

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// Magic begins every encrypted file.
const Magic = string(wire.Encrypted)

const (
	saltSize   = 32
	headerSize = wire.PreambleSize + idSize + saltSize

	// Every chunk but the last is full, and the last is not, so a reader needs no look-ahead.
	chunkSize  = 64 << 10
	tagSize    = 16
	storedSize = chunkSize + tagSize
)

var (
	// ErrWrongKey says that a file names another key.
	ErrWrongKey = errors.New("the file was encrypted with another key")
	// ErrTampered says that a file is not as it was written.
	ErrTampered = errors.New("the encrypted file was altered or cut short")
)

func tampered(format string, args ...any) error {
	return hint.Add(fmt.Errorf("%w: %s", ErrTampered, fmt.Sprintf(format, args...)), "copy the file again from its owner")
}

// Size returns the length of the file that holds n bytes.
func Size(n int64) int64 { return headerSize + n + tagSize*(n/chunkSize+1) }

// fileCipher derives a file's key from its whole header, which thus needs no tag.
func fileCipher(k *Key, header []byte) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, k.secret[:], header, "hecc encrypted file v1", keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

func readHeader(r io.Reader, k *Key) (cipher.AEAD, error) {
	header := make([]byte, headerSize)
	n, err := fill(r, header)
	if err != nil {
		return nil, err
	}
	body, err := wire.Encrypted.Cut(header[:n])
	switch {
	case err != nil:
		return nil, err
	case n < headerSize:
		return nil, tampered("it ends after %d bytes", n)
	case !bytes.Equal(body[:idSize], k.id()):
		return nil, hint.Add(fmt.Errorf("%w: it names key %x, and this is key %x", ErrWrongKey, body[:6], k.id()[:6]),
			"use the key that was made when the file was encrypted")
	}
	return fileCipher(k, header)
}

// fill reads until b is full or r ends. Unlike io.ReadFull, it keeps r's own io.ErrUnexpectedEOF apart from an end.
func fill(r io.Reader, b []byte) (n int, err error) {
	for n < len(b) && err == nil {
		var read int
		read, err = r.Read(b[n:])
		n += read
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func nonce(index int64, last bool) []byte {
	b := make([]byte, 12)
	binary.LittleEndian.PutUint64(b, uint64(index))
	if last {
		b[8] = 1
	}
	return b
}

// openChunk decrypts a chunk in place.
func openChunk(aead cipher.AEAD, index int64, stored []byte) ([]byte, error) {
	offset := headerSize + index*storedSize
	if len(stored) < tagSize {
		return nil, tampered("it ends after %d bytes", offset+int64(len(stored)))
	}
	plain, err := aead.Open(stored[:0], nonce(index, len(stored) < storedSize), stored, nil)
	if err != nil {
		return nil, tampered("the chunk at byte %d fails authentication", offset)
	}
	return plain, nil
}
