package servercmd

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// loadKeys loads a key file, whose header has been read already, and returns its digest too. The
// file must stay open.
func loadKeys(ctx context.Context, s cli.Streams, p *runtime.Program, header io.Reader, file *os.File) (*runtime.Keys, protocol.Digest, error) {
	progress := cli.StartProgress(s.Stderr, "loading evaluation keys", cli.Size(file))
	defer progress.Stop()
	switch {
	case cli.Size(file) > 0:
		return keystore.OpenKeys(ctx, p, file, progress)
	case len(p.Spec().Memory.OnDisk) > 0:
		return nil, protocol.Digest{}, hint.Add(errors.New("to stay within its memory, this server reads keys from disk as it needs them, which it cannot do from a pipe"),
			"save the keys to a file, or compile with more --memory")
	}
	hash := sha256.New()
	keys, err := p.ReadKeys(ctx, io.TeeReader(io.MultiReader(header, file), io.MultiWriter(hash, progress)))
	return keys, protocol.Digest(hash.Sum(nil)), err
}
