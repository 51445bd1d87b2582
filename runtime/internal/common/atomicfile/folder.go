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

// Stage writes and flushes a file under a new name, to be published or removed. A failure leaves nothing.
func Stage(dir string, fill func(io.Writer) error) (staged string, err error) {
	f := &File{path: dir}
	if f.file, err = createTemporary(dir, stagedSuffix, private); err != nil {
		return "", err
	}
	if err = fill(f); err == nil {
		err = f.flush()
	}
	if err != nil {
		f.Discard()
		return "", errors.Join(err, Remove(f.file.Name()))
	}
	return f.file.Name(), nil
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
	return errors.Join(dir.Sync(), dir.Close())
}
