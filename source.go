// Package hecc compiles ONNX models to Go programs that evaluate them on encrypted inputs. The
// command is cmd/hecc, and package compiler offers the same from Go.
//
// This package holds only the runtime's source, since a file can be embedded only from a folder
// above it.
package hecc

import (
	"embed"
	"io/fs"
)

// The folder is embedded whole: patterns cannot leave out tests and still match every future file.
//
//go:embed go.mod go.sum runtime
var source embed.FS

// Source returns this module's go.mod, its go.sum and the folder runtime, from which generated
// programs take their copy of the runtime.
//
// Deprecated: Only hecc itself needs this.
func Source() fs.FS { return source }
