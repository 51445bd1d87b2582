// Package link opens a connection between an enclave and its host. The host's replies are linear in
// its weights, so whoever could ask for them, or only watch, could solve for those. Each side therefore
// proves that it has the weights file, and the replies are encrypted. docs/internals/assisted.md has the format.
package link

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
)

// An opening is as long as the greeting with which version 1 began, so each version can name the other.
const (
	magic        = "HECCHOST"
	start        = magic + "\x02\x00\x00\x00"
	startOfFirst = magic + "\x01\x00\x00\x00"
	openingSize  = len(start) + 2*sha256.Size
)

// Secret is what only holders of a weights file know.
type Secret []byte

// NewSecretHash returns the hash whose sum of a weights file is its Secret. The plain SHA-256 is public.
func NewSecretHash() hash.Hash { return hmac.New(sha256.New, []byte("hecc assisted link")) }

// Handshake is a connection on which both sides have sent their challenges.
type Handshake struct {
	conn       net.Conn
	secret     Secret
	challenges []byte
}

func (h *Handshake) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, h.secret)
	mac.Write(h.challenges)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// replies needs no tag: the enclave checks each reply as it would a lying host's.
func (h *Handshake) replies() cipher.Stream {
	block, _ := aes.NewCipher(h.derive("replies")) // the key has a valid size
	return cipher.NewCTR(block, make([]byte, aes.BlockSize))
}

func challenge(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // it never fails
	return b
}

// Call has the host prove itself to the enclave. So far the host has set nothing aside.
func Call(host net.Conn, secret Secret) (*Handshake, error) {
	ours, theirs := append([]byte(start), challenge(2*sha256.Size)...), make([]byte, openingSize)
	if _, err := host.Write(ours); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(host, theirs); err != nil {
		return nil, fmt.Errorf("the host sent no greeting: %w", err)
	}
	const proofAt = openingSize - sha256.Size
	h := &Handshake{host, secret, slices.Concat(ours, theirs[:proofAt])}
	switch {
	case !bytes.HasPrefix(theirs, []byte(magic)):
		return nil, hint.Add(errors.New("the host does not speak hecc's assisted protocol"), "check the address")
	case !bytes.HasPrefix(theirs, []byte(start)):
		return nil, errors.New("the host was built with another version of hecc, and must be built again")
	case !hmac.Equal(theirs[proofAt:], h.derive("host")):
		return nil, hint.Add(errors.New("the host runs another program"), "build the enclave and the host from the same compile")
	}
	return h, nil
}

// Join proves the enclave to the host, and waits until that has room for it.
func (h *Handshake) Join() (net.Conn, error) {
	if _, err := h.conn.Write(h.derive("enclave")); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(h.conn, make([]byte, 1)); err != nil {
		return nil, fmt.Errorf("the host made no room for the connection: %w", err)
	}
	return reading{h.conn, cipher.StreamReader{S: h.replies(), R: h.conn}}, nil
}

// ErrUnproven is the error of Answer for a peer that speaks version 1.
var ErrUnproven = errors.New("the peer does not prove that it has the weights, which an enclave built with an older hecc cannot")

// Answer has the enclave prove itself to the host, which calls admit once it has room. If isOpen, a peer
// may speak version 1, which has no proof and no encryption.
func Answer(enclave net.Conn, secret Secret, isOpen bool) (admit func() (net.Conn, error), err error) {
	theirs, ours := make([]byte, openingSize), append([]byte(start), challenge(sha256.Size)...)
	if _, err := io.ReadFull(enclave, theirs); err != nil {
		return nil, err
	}
	switch isFirst := bytes.HasPrefix(theirs, []byte(startOfFirst)); {
	case isFirst && isOpen:
		return func() (net.Conn, error) {
			return reading{enclave, io.MultiReader(bytes.NewReader(theirs), enclave)}, nil
		}, nil
	case isFirst:
		return nil, ErrUnproven
	case !bytes.HasPrefix(theirs, []byte(start)):
		return nil, errors.New("the peer does not speak this version of hecc's assisted protocol")
	}
	h, proof := &Handshake{enclave, secret, slices.Concat(theirs, ours)}, make([]byte, sha256.Size)
	if _, err := enclave.Write(append(ours, h.derive("host")...)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(enclave, proof); err != nil {
		return nil, err
	}
	if !hmac.Equal(proof, h.derive("enclave")) {
		return nil, errors.New("the peer does not have the weights")
	}
	return func() (net.Conn, error) {
		_, err := enclave.Write([]byte{1})
		return &encrypting{enclave, h.replies(), make([]byte, BufferBytes)}, err
	}, nil
}

type reading struct {
	net.Conn
	from io.Reader
}

func (c reading) Read(b []byte) (int, error) { return c.from.Read(b) }

// BufferBytes is the memory that a connection takes in the host once it is admitted.
const BufferBytes = 192 << 10

// encrypting stands in for cipher.StreamWriter, which allocates in each write.
type encrypting struct {
	net.Conn
	stream cipher.Stream
	buffer []byte
}

func (c *encrypting) Write(b []byte) (written int, err error) {
	for chunk := range slices.Chunk(b, len(c.buffer)) {
		c.stream.XORKeyStream(c.buffer, chunk)
		n, err := c.Conn.Write(c.buffer[:len(chunk)])
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
