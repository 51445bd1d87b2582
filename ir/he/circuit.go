package he

import "github.com/hecc/hecc/runtime"

// Circuit returns the program's interpreter on ciphertexts. It shows each value to observe, if that
// is not nil, as soon as it is computed.
func (p *Program) Circuit(observe func(*Value, *runtime.Value)) runtime.Circuit {
	return func(e *runtime.Evaluator, inputs []*runtime.Value) []*runtime.Value {
		return interpret(p, e, inputs, observe)
	}
}
