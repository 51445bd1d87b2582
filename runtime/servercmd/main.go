// Package servercmd is the body of a generated server command. It reads no secret key and no sample file.
package servercmd

import (
	inner "github.com/hecc/hecc/runtime/internal/serving/servercmd"
	"github.com/hecc/hecc/runtime/serve"
)

// Main runs the server of a model on the process's arguments, and exits.
func Main(m serve.Model) { inner.Main(m) }
