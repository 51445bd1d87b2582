// Package channel is how a client and an enclave begin to talk, once TLS is up. Requests and replies
// follow with no framing, since the program fixes their sizes. docs/operate/assisted-serving.md has the format.
package channel

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"io"
)

const (
	helloMagic   = "HECCHELO"
	welcomeMagic = "HECCWELC"
	version      = 1
)

// Status is the enclave's answer to a hello. After any but Ready it hangs up.
type Status uint32

// The statuses. Their numbers are part of the format.
const (
	Ready Status = iota
	OtherVersion
	Unauthorized
	Busy
	Draining
	NoHost
)

var errStranger = errors.New("the peer does not speak the protocol of assisted mode")

func header(magic string) []byte { return binary.LittleEndian.AppendUint32([]byte(magic), version) }

// readHeader says whether the peer's version is this one.
func readHeader(r io.Reader, magic string) (same bool, err error) {
	b := header(magic)
	if _, err := io.ReadFull(r, b); err != nil {
		return false, err
	}
	if string(b[:len(magic)]) != magic {
		return false, errStranger
	}
	return binary.LittleEndian.Uint32(b[len(magic):]) == version, nil
}

// WriteHello shows a token, or "". It sends the token's hash, whose size tells nothing.
func WriteHello(w io.Writer, token string) error {
	shown := sha256.Sum256([]byte(token))
	_, err := w.Write(append(header(helloMagic), shown[:]...))
	return err
}

// ReadHello judges a client by the token that the enclave wants. With "" it wants none.
func ReadHello(r io.Reader, token string) (Status, error) {
	if same, err := readHeader(r, helloMagic); !same {
		return OtherVersion, err
	}
	var shown [sha256.Size]byte
	_, err := io.ReadFull(r, shown[:])
	if want := sha256.Sum256([]byte(token)); err != nil || token != "" && subtle.ConstantTimeCompare(shown[:], want[:]) != 1 {
		return Unauthorized, err
	}
	return Ready, nil
}

// WriteWelcome answers a hello.
func WriteWelcome(w io.Writer, status Status) error {
	_, err := w.Write(binary.LittleEndian.AppendUint32(header(welcomeMagic), uint32(status)))
	return err
}

// ReadWelcome may return a status that this version does not know.
func ReadWelcome(r io.Reader) (Status, error) {
	if same, err := readHeader(r, welcomeMagic); !same {
		return OtherVersion, err
	}
	var status [4]byte
	_, err := io.ReadFull(r, status[:])
	return Status(binary.LittleEndian.Uint32(status[:])), err
}
