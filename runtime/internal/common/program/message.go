package program

import (
	"errors"
	"fmt"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Message holds the ciphertexts of one sample or one batch: a request or a response. It never changes.
type Message struct {
	Program *Program
	Envelope
	// Tensors has an entry for each of the program's Inputs or Results.
	Tensors [][]*engine.Ciphertext
	// Refused has an entry for each sample of a batch.
	Refused []bool
}

// Envelope is what all the messages of a file have in common, besides their program.
type Envelope struct {
	Direction Direction
	Owner     SecretID
	// Stamp is the client's choice, and a response has its request's. Zeros are none.
	Stamp [16]byte
}

// Direction tells requests from responses.
type Direction int

// The directions. Their numbers are stored in ciphertext files.
const (
	// NoDirection is that of a file without ciphertexts, which passes for either of the others.
	NoDirection Direction = iota
	ToServer
	ToClient
)

// seeded holds for requests, whose uniform half is still the expansion of a seed.
func (d Direction) seeded() bool { return d == ToServer }

// Check refuses ciphertexts that go the other way.
func (d Direction) Check(want Direction) error {
	switch d {
	case want, NoDirection:
		return nil
	case ToServer:
		return hint.Add(errors.New("the ciphertexts are requests, which the server has not evaluated"),
			"give them to the server, and decrypt what it returns")
	default:
		return hint.Add(errors.New("the ciphertexts are responses, which the server has already evaluated"), "decrypt them with the client")
	}
}

// CheckKeys refuses evaluation keys that come from another secret key.
func (e Envelope) CheckKeys(owner SecretID) error {
	if e.Direction != NoDirection && e.Owner != owner {
		return hint.Add(fmt.Errorf("the ciphertexts were encrypted under secret key %s, and the evaluation keys come from secret key %s", e.Owner, owner),
			"use the evaluation keys that were made from the secret key that encrypted")
	}
	return nil
}

// Samples returns the number of samples that a message stands for, refused ones included.
func (m *Message) Samples() int { return max(len(m.Refused), 1) }

// IsRefused reports whether the client left a sample of the batch out.
func (m *Message) IsRefused(sample int) bool { return sample < len(m.Refused) && m.Refused[sample] }

func (p *Program) errOtherProgram(id string) error {
	return hint.Add(fmt.Errorf("the ciphertexts were made for another program (%s, and this is %s)", ShortID(id), ShortID(p.ID)),
		"use the client or the program.json of this server's compile; a retrained model keeps its clients only if it is compiled with --like")
}

// CheckMessage refuses a message that is missing, or is another program's.
func (p *Program) CheckMessage(m *Message) error {
	switch {
	case m == nil || m.Program == nil:
		return errors.New("there is no message")
	case !p.Same(m.Program):
		return p.errOtherProgram(m.Program.ID)
	}
	return nil
}
