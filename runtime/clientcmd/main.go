// Package clientcmd is the body of a generated client command: keygen, encrypt, decrypt, infer, and
// submit, status, fetch and cancel for jobs.
package clientcmd

import (
	"github.com/hecc/hecc/runtime"
	inner "github.com/hecc/hecc/runtime/internal/client/clientcmd"
	"github.com/hecc/hecc/runtime/samples"
)

// Main runs the client of a program on the process's arguments, and exits.
func Main(p *runtime.Program) { inner.Main(p) }

// Signature describes a program's inputs and outputs to package samples.
func Signature(spec runtime.Spec) (inputs, outputs []samples.Tensor) { return inner.Signature(spec) }
