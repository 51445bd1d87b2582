// Package enclavecmd is the body of the command that builds an assisted program's enclave. None of
// it runs in the enclave.
package enclavecmd

import (
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/sgx/enclavebuild"
)

// Main runs the owner's command of a program on the process's arguments, and exits.
func Main(spec *assisted.Spec) {
	cli.Tool{
		Name:     "enclave",
		About:    "This builds the SGX enclave that holds the secret key, and the policy by which clients know it.",
		Commands: []cli.Command{enclavebuild.Command(spec.ID)},
	}.Main()
}
