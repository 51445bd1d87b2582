package runtime

import (
	"errors"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Audit decrypts a value in the middle of an evaluation, to measure its error where the client and
// the server are one process. It returns one period of each ciphertext, averaged over its repeats.
//
// Nothing is rounded: together with the ciphertexts, the numbers reveal the secret key. Use a key
// that is made for the audit and then thrown away.
func (p *Program) Audit(sk *SecretKey, v *Value, period int) ([]float64, error) {
	secret, err := p.expand(sk)
	if err != nil {
		return nil, err
	}
	if v == nil || v.ciphertexts == nil || !powerOfTwo(period) || period > p.params.engine.Slots() {
		return nil, errors.New("an audit needs a live value and its period")
	}
	means := make([]float64, len(v.ciphertexts)*period)
	for c, ct := range v.ciphertexts {
		slots := engine.Decrypt(p.params.engine, secret, ct)
		for s, z := range slots {
			means[c*period+s%period] += real(z) / float64(len(slots)/period)
		}
	}
	return means, nil
}
