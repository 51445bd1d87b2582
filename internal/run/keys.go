package run

import (
	"context"
	"fmt"
	"io"

	"github.com/hecc/hecc/internal/scratch"
	"github.com/hecc/hecc/runtime/hint"
)

// makeKeys generates the evaluation keys and loads them, through a file if some stay on disk.
func (p *Parties) makeKeys(ctx context.Context, display Progress) (err error) {
	spec := p.Program.Spec()
	var size int64
	for _, key := range spec.Keys {
		size += p.Program.Parameters().KeyBytes(key)
	}
	display.Step(fmt.Sprintf("making %d MiB of keys", (size+1<<20-1)>>20), size)
	if len(spec.Memory.OnDisk) == 0 {
		reader, writer := io.Pipe()
		go func() {
			writer.CloseWithError(p.Program.WriteKeys(ctx, io.MultiWriter(writer, byteCounter{display}), p.Secret))
		}()
		p.Keys, err = p.Program.ReadKeys(ctx, reader)
		reader.CloseWithError(err)
		return err
	}

	if p.keyFile, err = scratch.Create("hecc-keys-"); err == nil {
		err = p.Program.WriteKeys(ctx, io.MultiWriter(p.keyFile, byteCounter{display}), p.Secret)
	}
	if err != nil && ctx.Err() == nil {
		return hint.Add(fmt.Errorf("writing the keys that do not fit in memory: %w", err),
			"set TMPDIR to a folder with %d MiB free, or pass more --memory", size>>20+1)
	} else if err != nil {
		return err
	}
	display.Step("loading keys", 0)
	p.Keys, err = p.Program.OpenKeys(ctx, p.keyFile.File)
	return err
}

// Close removes the file of keys, if there is one.
func (p *Parties) Close() { p.keyFile.Discard() }
