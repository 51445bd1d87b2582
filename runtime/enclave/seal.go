package enclave

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// ErrCannotUnseal matches every error of Unseal. It is routine after a microcode update, so the
// caller should wait to be given the secret again.
var ErrCannotUnseal = errors.New("the sealed secret cannot be opened")

const (
	saltSize   = 32
	headerSize = wire.PreambleSize + saltSize
)

// secretCipher derives a key for one secret only, which makes a fixed nonce safe.
func (e *Enclave) secretCipher(label string, header []byte) (aead cipher.AEAD, nonce []byte, err error) {
	key, err := hkdf.Key(sha256.New, e.sealingKey, header, "hecc sealed secret v1\x00"+e.program+"\x00"+label, 32)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, nil, err
	}
	aead, err = cipher.NewGCM(block)
	return aead, make([]byte, 12), err
}

// Seal encrypts a small secret for the host to keep. Only the same build of the enclave, with the
// same program, on the same machine, can open it, and only under the same label. The host can lose
// the result or bring back an older one, so it is no more than a cache.
func (e *Enclave) Seal(label string, secret []byte) ([]byte, error) {
	header := append(wire.SealedSecret.Preamble(), make([]byte, saltSize)...)
	rand.Read(header[wire.PreambleSize:])
	aead, nonce, err := e.secretCipher(label, header)
	if err != nil {
		return nil, err
	}
	return aead.Seal(header, nonce, secret, nil), nil
}

// Unseal returns the secret that Seal encrypted under label.
func (e *Enclave) Unseal(label string, sealed []byte) ([]byte, error) {
	if _, err := wire.SealedSecret.Cut(sealed); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotUnseal, err)
	}
	if len(sealed) < headerSize {
		return nil, fmt.Errorf("%w: it is cut short", ErrCannotUnseal)
	}
	aead, nonce, err := e.secretCipher(label, sealed[:headerSize])
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotUnseal, err)
	}
	secret, err := aead.Open(nil, nonce, sealed[headerSize:], nil)
	if err != nil {
		return nil, hint.Add(fmt.Errorf("%w: it was altered, or sealed by another build, on another machine or before a microcode update", ErrCannotUnseal),
			"provision the secret again")
	}
	return secret, nil
}
