package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Sync flushes a file. Tests put a slow disk in its place.
var Sync = (*os.File).Sync

// stagedSuffix marks the temporary files that OpenDir may remove.
const stagedSuffix = ".partial"

// OpenDir makes a folder that one process owns, removes what a crash left staged in it, and lists the
// rest. It takes no lock, because Gramine has none.
func OpenDir(dir string) (names []string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := syncDir(filepath.Dir(dir)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), stagedSuffix) {
			names = append(names, entry.Name())
		} else if err := Remove(filepath.Join(dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Gate runs a piece of work that may block on the disk. Each such call holds a thread, and a server's gate bounds their number.
type Gate func(work func() error) error

// Ungated is the Gate for callers whose own number is bounded.
func Ungated(work func() error) error { return work() }

// Writer passes each write to w through the gate.
func (g Gate) Writer(w io.Writer) io.Writer { return gated{g, w.Write} }

// Reader is Writer for reads.
func (g Gate) Reader(r io.Reader) io.Reader { return gated{g, r.Read} }

type gated struct {
	gate Gate
	move func([]byte) (int, error)
}

func (g gated) Write(b []byte) (int, error) { return g.Read(b) }

func (g gated) Read(b []byte) (n int, err error) {
	err = g.gate(func() (err error) {
		n, err = g.move(b)
		return err
	})
	return n, err
}

// Stage writes and flushes a file under a new name, and has finish publish or remove it. Fill may wait for a client, so only
// its writes pass the gate. A failure before finish leaves nothing.
func Stage(dir string, gate Gate, fill func(io.Writer) error, finish func(staged string) error) error {
	f := &File{path: dir}
	err := gate(func() (err error) {
		f.file, err = createTemporary(dir, stagedSuffix, private)
		return err
	})
	if err != nil {
		return err
	}
	err = fill(gate.Writer(f))
	return gate(func() error {
		if err == nil {
			err = f.flush()
		}
		if err != nil {
			f.Discard()
			return errors.Join(err, Remove(f.file.Name()))
		}
		return finish(f.file.Name())
	})
}

// Publish gives a flushed file its lasting name. A failure leaves it under neither name.
func Publish(staged, path string) error {
	if err := os.Rename(staged, path); err != nil {
		return errors.Join(err, Remove(staged))
	}
	if err := syncDir(filepath.Dir(path)); err != nil {
		return errors.Join(err, Remove(path))
	}
	return nil
}

// Remove deletes a file, if there is one.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" { // which cannot flush a folder
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(Sync(dir), dir.Close())
}
