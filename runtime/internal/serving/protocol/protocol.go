// Package protocol is what a server and its callers agree on. docs/operate/protocol.md describes it.
package protocol

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
)

// The routes. The name of a key set follows Keys and Evaluate.
const (
	Live      = route.Live
	Ready     = route.Ready
	Info      = route.Info
	Keys      = route.Keys
	Evaluate  = "/v1/evaluate/"
	Provision = "/v1/provision"
)

const (
	// ReceiptLength is the header that says how many bytes at the end of a response are its receipt.
	ReceiptLength = route.ReceiptLength
	// Timings is the header that asks for a version of an evaluation's timings.
	Timings = "Hecc-Timings"
	// TimingsLength is the header that says how many bytes at the start of the answer they are.
	TimingsLength = "Hecc-Timings-Length"
	// MaxJSON bounds every other JSON body.
	MaxJSON = route.MaxJSON
	// MaxSecrets bounds that of a request to Provision.
	MaxSecrets = MaxJSON + access.MaxListBytes
)

// Secrets is the body of a request to Provision.
type Secrets struct {
	WeightsKey []byte `json:"weights_key"`
	Token      string `json:"token,omitempty"`
	// Clients is a list for package access.
	Clients json.RawMessage `json:"clients,omitempty"`
}

// Digest is the SHA-256 of a file. That of a key file is its name.
type Digest [sha256.Size]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// ParseDigest reads the one spelling of a digest, which is safe as a file's name.
func ParseDigest(text string) (Digest, error) {
	b, err := hex.DecodeString(text)
	if err != nil || len(b) != sha256.Size || text != strings.ToLower(text) {
		return Digest{}, errors.New("a key set is named by the SHA-256 of its file, in 64 lower-case hexadecimal digits")
	}
	return Digest(b), nil
}

// CheckToken refuses a bearer token that is easy to guess or that a header cannot carry.
func CheckToken(token string) error { return route.CheckToken(token) }

// Encode returns the ciphertext file that holds one message alone. A message has only one such
// file, so its digest names the message in a receipt, whatever file it later travels in.
func Encode(p *runtime.Program, m *runtime.Message) ([]byte, error) {
	if m == nil {
		return nil, errors.New("there is no message")
	}
	var file bytes.Buffer
	w := p.NewMessageWriter(&file)
	if err := w.Write(m); err != nil {
		return nil, err
	}
	err := w.Close()
	return file.Bytes(), err
}

// framing bounds what a file holds besides its ciphertexts or keys.
const framing = 4 << 10

// RequestBytes bounds the file of one request.
func RequestBytes(p *runtime.Program) int64 {
	size := int64(p.Spec().Batch)
	for _, in := range new(p.Spec()).Encrypted() {
		size += 8 + int64(in.Layout.Count)*p.Parameters().CiphertextBytes(in.Level, true)
	}
	return framing + wire.RecordSize(size)
}

// ResponseBytes bounds the file of one response.
func ResponseBytes(p *runtime.Program) int64 {
	size := int64(p.Spec().Batch)
	for _, result := range p.Spec().Results {
		size += 8 + int64(result.Layout.Count)*p.Parameters().CiphertextBytes(result.Level, false)
	}
	return framing + wire.RecordSize(size)
}

// KeyBytes bounds the key file that a program's client writes.
func KeyBytes(p *runtime.Program) int64 {
	const labels = 64
	size := int64(framing)
	for _, key := range p.Spec().Keys {
		size += wire.RecordSize(labels + p.Parameters().KeyBytes(key))
	}
	return size
}
