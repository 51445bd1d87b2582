// Package hostcmd is the body of an assisted program's host command. It sees only ciphertexts.
package hostcmd

import (
	"github.com/hecc/hecc/runtime/assisted"
	inner "github.com/hecc/hecc/runtime/internal/assisted/hostcmd"
)

// Main runs the host of a program on the process's arguments, and exits.
func Main(plan *assisted.Plan) { inner.Main(plan) }
