package servercmd

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/cli"
)

// loadKeys loads a key file, whose header has been read already. The file must stay open.
func loadKeys(ctx context.Context, s cli.Streams, p *runtime.Program, header io.Reader, file *os.File) (*runtime.Keys, error) {
	progress := cli.StartProgress(s.Stderr, "loading evaluation keys", cli.Size(file))
	defer progress.Stop()
	switch {
	case cli.Size(file) > 0:
		shown := &shownFile{file, progress}
		keys, err := p.OpenKeys(ctx, shown)
		shown.progress = io.Discard
		return keys, err
	case len(p.Spec().Memory.OnDisk) > 0:
		return nil, errors.New("to stay within its memory, this server reads keys from disk as it needs them, which it cannot do from a pipe" +
			"\n  hint: save the keys to a file, or compile with more --memory")
	}
	return p.ReadKeys(ctx, io.TeeReader(io.MultiReader(header, file), progress))
}

// shownFile copies what is read to a display of progress.
type shownFile struct {
	io.ReaderAt
	progress io.Writer
}

func (f *shownFile) ReadAt(b []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(b, offset)
	_, _ = f.progress.Write(b[:n]) // it only counts
	return n, err
}
