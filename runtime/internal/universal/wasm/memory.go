//go:build js

package main

import (
	"fmt"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/universal/description"
)

// WebAssembly addresses 4 GiB. Keys take their size, and more while they are made. A message is held in several forms.
const (
	mostMemory        = 3 << 30
	mostKeyBytes      = 1 << 30
	mostMessageBytes  = 128 << 20
	mostResponseBytes = 512 << 20
)

func checkProgramFits(d description.Program) error {
	tooLarge := func(what string, bytes, limit int64, remedy string) error {
		return coded{outOfMemory, hint.Add(
			fmt.Errorf("the program needs %d MiB for %s, and WebAssembly has room for %d MiB", bytes>>20, what, limit>>20),
			"use hecc-client, or ask the model's owner to compile it with %s", remedy)}
	}
	if d.KeyBytes > mostKeyBytes {
		return tooLarge("its keys", d.KeyBytes, mostKeyBytes, "--max-keys")
	}
	if message := max(d.RequestBytes, d.ResponseBytes); message > mostMessageBytes {
		return tooLarge("one request or response", message, mostMessageBytes, "a smaller --batch")
	}
	return nil
}

// checkRowsFit bounds the responses of one call, which are all held until the last has come.
func checkRowsFit(p *runtime.Program, rows int) error {
	if most := int(mostResponseBytes/protocol.ResponseBytes(p)) * new(p.Spec()).BatchSize(); rows > most {
		return coded{outOfMemory, hint.Add(fmt.Errorf("there are %d rows, and WebAssembly has room for the responses to %d", rows, most),
			"make several calls")}
	}
	return nil
}
