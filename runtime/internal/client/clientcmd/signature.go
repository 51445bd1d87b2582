package clientcmd

import (
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/signature"
	"github.com/hecc/hecc/runtime/samples"
)

// Signature is clientcmd.Signature.
func Signature(spec runtime.Spec) (inputs, outputs []samples.Tensor) {
	in, out := signature.Of(spec)
	for _, t := range in {
		inputs = append(inputs, samples.Tensor(t))
	}
	for _, t := range out {
		outputs = append(outputs, samples.Tensor(t))
	}
	return inputs, outputs
}
