package client

import (
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Cipher encrypts and decrypts one program's messages under one secret key.
type Cipher struct {
	program *program.Program
	owner   program.SecretID
	secret  *engine.SecretKey
}

// NewCipher refuses a secret key that is missing, or is for another ring.
func NewCipher(p *program.Program, sk *SecretKey) (*Cipher, error) {
	secret, err := expand(p, sk)
	if err != nil {
		return nil, err
	}
	return &Cipher{p, sk.id, secret}, nil
}

// Encrypt makes a request from the slots of each input of each sample. A nil sample was refused, and at
// least one was not.
func (c *Cipher) Encrypt(samples [][][]float64) *program.Message {
	p := c.program
	request := &program.Message{Program: p, Envelope: program.Envelope{Direction: program.ToServer, Owner: c.owner}}
	for _, sample := range samples {
		request.Refused = append(request.Refused, sample == nil)
	}
	// Spare lanes repeat a real sample. Any made-up one, even zeros, could take a polynomial off its interval.
	spare := samples[slices.Index(request.Refused, false)]
	lanes := slices.Repeat([][][]float64{spare}, program.Lanes(p.Batch))
	for b, sample := range samples {
		if sample != nil {
			lanes[b] = sample
		}
	}
	for i, in := range p.Inputs {
		tensor, slots := make([]*engine.Ciphertext, in.Count), make([]float64, in.Period*len(lanes))
		for t := range tensor {
			for b, lane := range lanes {
				for s, x := range lane[i][t*in.Period:][:in.Period] {
					slots[s*len(lanes)+b] = x
				}
			}
			tensor[t] = engine.Encrypt(p.Params.Engine, c.secret, slots, in.Level)
		}
		request.Tensors = append(request.Tensors, tensor)
	}
	return request
}

// Decrypt returns the slots of each result of each sample, with nil for a sample that was refused. They
// are raw, and so reveal the key until they are rounded. If a slot of result i is over limits[i], the
// evaluation overflowed and they mean nothing.
func (c *Cipher) Decrypt(response *program.Message, limits []float64) (samples [][][]float64, overflowed bool, err error) {
	if err := c.checkResponse(response); err != nil {
		return nil, false, err
	}
	p, lanes := c.program, program.Lanes(c.program.Batch)
	samples = make([][][]float64, response.Samples())
	for b := range samples {
		if !response.IsRefused(b) {
			samples[b] = make([][]float64, len(p.Results))
		}
	}
	for i, result := range p.Results {
		for _, ct := range response.Tensors[i] {
			period, within := fold(engine.Decrypt(p.Params.Engine, c.secret, ct), result.Period*lanes, limits[i])
			if !within {
				return samples, true, nil
			}
			for b, sample := range samples {
				for s := b; sample != nil && s < len(period); s += lanes {
					sample[i] = append(sample[i], period[s])
				}
			}
		}
	}
	return samples, false, nil
}

func (c *Cipher) checkResponse(response *program.Message) error {
	if err := c.program.CheckMessage(response); err != nil {
		return err
	}
	if err := response.Direction.Check(program.ToClient); err != nil {
		return err
	}
	if response.Owner != c.owner {
		return hint.Add(fmt.Errorf("the ciphertexts were encrypted under secret key %s, and this is secret key %s", response.Owner, c.owner),
			"decrypt with the secret key that encrypted the inputs")
	}
	return nil
}

// fold averages the replicas of a period. It checks every slot first, since garbage averages out too.
func fold(slots []complex128, period int, limit float64) (means []float64, within bool) {
	means = make([]float64, period)
	replicas := float64(len(slots) / period)
	for s, z := range slots {
		if !(math.Abs(real(z)) <= limit && math.Abs(imag(z)) <= limit) {
			return nil, false
		}
		means[s%period] += real(z) / replicas
	}
	return means, true
}
