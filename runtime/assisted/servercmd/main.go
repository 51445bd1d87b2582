// Package servercmd is the body of the command that runs in an assisted program's enclave. It reads
// no sample file, and stores nothing but counts of clients' samples.
package servercmd

import (
	"github.com/hecc/hecc/runtime/assisted"
	inner "github.com/hecc/hecc/runtime/internal/assisted/servercmd"
)

// Main runs the enclave's server of a program on the process's arguments, and exits.
func Main(plan *assisted.Plan) { inner.Main(plan) }
