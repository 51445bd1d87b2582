package runtime

import (
	"errors"
	"fmt"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Message holds the ciphertexts of one sample or one batch: a request that Encrypt made, or a
// response that Evaluate made. It never changes.
type Message struct {
	program *Program
	envelope
	// tensors has an entry for each of the spec's Inputs or Results.
	tensors [][]*engine.Ciphertext
	// refused has an entry for each sample of a batch.
	refused []bool
}

// envelope is what all the messages of a file have in common, besides their program.
type envelope struct {
	direction direction
	owner     secretID
}

type direction int

const (
	// noDirection is that of a file without ciphertexts, which passes for either of the others.
	noDirection direction = iota
	toServer
	toClient
)

// seeded holds for requests, whose uniform half is still the expansion of a seed.
func (d direction) seeded() bool { return d == toServer }

func (d direction) check(want direction) error {
	switch d {
	case want, noDirection:
		return nil
	case toServer:
		return errors.New("the ciphertexts are requests, which the server has not evaluated" +
			"\n  hint: give them to the server, and decrypt what it returns")
	default:
		return errors.New("the ciphertexts are responses, which the server has already evaluated" +
			"\n  hint: decrypt them with the client")
	}
}

func (e envelope) checkKeys(owner secretID) error {
	if e.direction != noDirection && e.owner != owner {
		return fmt.Errorf("the ciphertexts were encrypted under secret key %s, and the evaluation keys come from secret key %s"+
			"\n  hint: use the evaluation keys that were made from the secret key that encrypted", e.owner, owner)
	}
	return nil
}

func (p *Program) errOtherProgram(id string) error {
	return fmt.Errorf("the ciphertexts were made for another program (%s, and this is %s)"+
		"\n  hint: build the client and the server from the same output of hecc compile", shortID(id), shortID(p.spec.ID))
}

func (p *Program) checkMessage(m *Message) error {
	switch {
	case m == nil || m.program == nil:
		return errors.New("there is no message")
	case !p.same(m.program):
		return p.errOtherProgram(m.program.spec.ID)
	}
	return nil
}

// Encrypt makes a request from one sample, given as the elements of each input in row-major order.
// An input outside its calibrated range is an error that matches ErrOutOfRange.
func (p *Program) Encrypt(sk *SecretKey, inputs [][]float64) (*Message, error) {
	request, _, err := p.EncryptBatch(sk, [][][]float64{inputs})
	return request, err
}

// Decrypt returns the elements of each of the model's outputs. Labels are whole numbers. A response
// whose evaluation overflowed is an error that matches ErrOutOfRange.
//
// The outputs are rounded, because a raw decryption together with its ciphertext reveals the secret key.
func (p *Program) Decrypt(sk *SecretKey, response *Message) ([][]float64, error) {
	if response != nil && response.Samples() > 1 {
		return nil, fmt.Errorf("the message holds %d samples\n  hint: decrypt it with DecryptBatch", response.Samples())
	}
	outputs, flags, err := p.DecryptBatch(sk, response)
	if err != nil {
		return nil, err
	}
	return outputs[0], flags[0]
}

func (p *Program) checkResponse(sk *SecretKey, response *Message) error {
	if err := p.checkMessage(response); err != nil {
		return err
	}
	if err := response.direction.check(toClient); err != nil {
		return err
	}
	if response.owner != sk.id {
		return fmt.Errorf("the ciphertexts were encrypted under secret key %s, and this is secret key %s"+
			"\n  hint: decrypt with the secret key that encrypted the inputs", response.owner, sk.id)
	}
	return nil
}

// fold averages the replicas of a period. It checks every slot first, since garbage averages out too.
func (r *Result) fold(slots []complex128, lanes int) ([]float64, error) {
	period := make([]float64, r.Layout.Period*lanes)
	replicas := float64(len(slots) / len(period))
	for s, z := range slots {
		if r.overflows(real(z)) || r.overflows(imag(z)) {
			return nil, errOverflow
		}
		period[s%len(period)] += real(z) / replicas
	}
	return period, nil
}
