// Package channel is how a client and an enclave begin to talk, once TLS is up. Requests and replies
// follow with no framing, since the program fixes their sizes. docs/operate/assisted-serving.md has the format.
package channel

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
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
	// OverQuota is in no welcome, since older clients do not know it.
	OverQuota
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

// Shown is the hash of a client's token.
type Shown = [sha256.Size]byte

// ReadHello returns what a client shows, if it speaks this version.
func ReadHello(r io.Reader) (shown Shown, isSameVersion bool, err error) {
	if isSameVersion, err = readHeader(r, helloMagic); isSameVersion {
		_, err = io.ReadFull(r, shown[:])
	}
	return shown, isSameVersion, err
}

const (
	statusBytes     = 4
	mostReasonBytes = 512
)

// WriteWelcome answers a hello. Only OverQuota has a reason, which follows Unauthorized in its place.
func WriteWelcome(w io.Writer, status Status, reason string) error {
	if status == OverQuota {
		status = Unauthorized
	}
	_, err := w.Write(append(binary.LittleEndian.AppendUint32(header(welcomeMagic), uint32(status)), reason...))
	return err
}

// ReadWelcome may return a status that this version does not know. Any reason is safe to print.
func ReadWelcome(r io.Reader) (status Status, reason string, err error) {
	if same, err := readHeader(r, welcomeMagic); !same {
		return OtherVersion, "", err
	}
	if err := binary.Read(r, binary.LittleEndian, &status); err != nil || status != Unauthorized {
		return status, "", err
	}
	text, _ := io.ReadAll(io.LimitReader(r, mostReasonBytes)) // the status stands without it
	if reason = strings.Join(strings.FieldsFunc(string(text), func(r rune) bool { return !unicode.IsPrint(r) }), " "); reason != "" {
		status = OverQuota
	}
	return status, reason, nil
}

// Refusal is a status that ends a connection in the place of a reply. It depends on no input.
type Refusal Status

func (r Refusal) Error() string {
	switch Status(r) {
	case Unauthorized:
		return "the token has been revoked"
	case OverQuota:
		return "the token's quota of samples is used up"
	case Busy:
		return "too many requests are waiting"
	default:
		return fmt.Sprintf("the enclave refused the request with status %d", uint32(r))
	}
}

// WriteRefusal tells a client why its connection is about to end, if that is for a Refusal. It is shorter
// than any reply, so an older client sees a connection that has broken, and does not blame the host.
func WriteRefusal(w io.Writer, why error) {
	if refusal, ok := errors.AsType[Refusal](why); ok {
		_ = binary.Write(w, binary.LittleEndian, refusal)
	}
}

// ReadReply fills a reply, or may return a Refusal. It does not look at a whole reply.
func ReadReply(r io.Reader, reply []byte) error {
	n, err := io.ReadFull(r, reply)
	if err != nil && n == statusBytes {
		return Refusal(binary.LittleEndian.Uint32(reply))
	}
	return err
}
