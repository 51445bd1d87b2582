// Package servercmd is the implementation behind runtime/servercmd.
package servercmd

import (
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/serve"
)

// Main runs the server of a model on the process's arguments, and exits.
func Main(m serve.Model) {
	cli.Tool{
		Name:     "server",
		About:    "The server holds the model's weights. It evaluates the model on encrypted inputs, and can read\nneither them nor the outputs.",
		Commands: []cli.Command{evalCommand(m), serveCommand(m), hostedCommand(m)},
	}.Main()
}
