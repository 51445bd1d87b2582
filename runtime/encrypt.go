package runtime

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client"
)

// Encrypt makes a request from one sample, given as the elements of each input in row-major order.
// An input outside its calibrated range is an error that matches ErrOutOfRange.
func (p *Program) Encrypt(sk *SecretKey, inputs [][]float64) (*Message, error) {
	request, _, err := p.EncryptBatch(sk, [][][]float64{inputs})
	return request, err
}

// EncryptBatch makes one request from 1 to BatchSize samples. A sample outside its calibrated range
// keeps its place but is not encrypted, and has an entry in flags that matches ErrOutOfRange. If that
// is so of every sample there is no request, and err is the first flag.
func (p *Program) EncryptBatch(sk *SecretKey, samples [][][]float64) (request *Message, flags []error, err error) {
	cipher, err := client.NewCipher(p.inner, sk.inner())
	if err != nil {
		return nil, nil, err
	}
	if len(samples) < 1 || len(samples) > p.spec.BatchSize() {
		return nil, nil, hint.Add(fmt.Errorf("there are %d samples, and this program takes from 1 to %d at once", len(samples), p.spec.BatchSize()),
			"make several requests, or compile the model again with a greater --batch")
	}
	slots, flags := make([][][]float64, len(samples)), make([]error, len(samples))
	for b, sample := range samples {
		if slots[b], flags[b] = p.spec.pack(sample); flags[b] != nil && !errors.Is(flags[b], ErrOutOfRange) {
			if len(samples) == 1 {
				return nil, nil, flags[b]
			}
			return nil, nil, fmt.Errorf("sample %d of the batch: %w", b+1, flags[b])
		}
	}
	if !slices.Contains(flags, nil) {
		return nil, flags, flags[0]
	}
	return wrapMessage(cipher.Encrypt(slots)), flags, nil
}

// Decrypt returns the elements of each of the model's outputs. Labels are whole numbers. A response
// whose evaluation overflowed is an error that matches ErrOutOfRange.
//
// The outputs are rounded, because a raw decryption together with its ciphertext reveals the secret key.
func (p *Program) Decrypt(sk *SecretKey, response *Message) ([][]float64, error) {
	if response != nil && response.Samples() > 1 {
		return nil, hint.Add(fmt.Errorf("the message holds %d samples", response.Samples()), "decrypt it with DecryptBatch")
	}
	outputs, flags, err := p.DecryptBatch(sk, response)
	if err != nil {
		return nil, err
	}
	return outputs[0], flags[0]
}

// DecryptBatch returns the outputs of each sample of a response, as Decrypt does for one. A sample
// without an answer has no outputs, and an entry in flags that matches ErrOutOfRange. An overflow
// in one sample flags them all.
func (p *Program) DecryptBatch(sk *SecretKey, response *Message) (outputs [][][]float64, flags []error, err error) {
	cipher, err := client.NewCipher(p.inner, sk.inner())
	if err != nil {
		return nil, nil, err
	}
	samples, overflowed, err := cipher.Decrypt(response.unwrap(), each(p.spec.Results, func(r Result) float64 { return r.Limit }))
	if err != nil {
		return nil, nil, err
	}
	if overflowed {
		return make([][][]float64, len(samples)), flagOverflow(samples), nil
	}
	return p.spec.UnpackBatch(samples)
}
