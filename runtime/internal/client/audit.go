package client

import (
	"errors"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Audit returns one period of each ciphertext of a value, averaged over its repeats. Nothing is rounded.
func Audit(p *program.Program, sk *SecretKey, value []*engine.Ciphertext, period int) ([]float64, error) {
	secret, err := expand(p, sk)
	if err != nil {
		return nil, err
	}
	if value == nil || !program.PowerOfTwo(period) || period > p.Params.Engine.Slots() {
		return nil, errors.New("an audit needs a live value and its period")
	}
	means := make([]float64, len(value)*period)
	for c, ct := range value {
		slots := engine.Decrypt(p.Params.Engine, secret, ct)
		for s, z := range slots {
			means[c*period+s%period] += real(z) / float64(len(slots)/period)
		}
	}
	return means, nil
}
