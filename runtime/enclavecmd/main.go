// Package enclavecmd is the body of a generated command for a model's owner: it builds the enclave,
// encrypts the weights, and releases their key. None of it runs in the enclave.
package enclavecmd

import (
	"github.com/hecc/hecc/runtime"
	inner "github.com/hecc/hecc/runtime/internal/sgx/enclavecmd"
)

// Main runs the owner's command of a program on the process's arguments, and exits.
func Main(p *runtime.Program, weightsSHA256 string) { inner.Main(p, weightsSHA256) }
