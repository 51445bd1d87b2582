// Package clientcmd is the body of an assisted program's client command.
package clientcmd

import (
	"github.com/hecc/hecc/runtime/assisted"
	inner "github.com/hecc/hecc/runtime/internal/assisted/clientcmd"
)

// Main runs the client of a program on the process's arguments, and exits.
func Main(spec *assisted.Spec) { inner.Main(spec) }
