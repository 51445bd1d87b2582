// Package durable keeps files in a folder that one process owns, so that after a crash each is whole
// or absent. It takes no lock, because Gramine has none.
package durable

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const stagedSuffix = ".partial"

// OpenDir makes a folder if need be, removes what a crash left staged, and lists the rest.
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
	staged = filepath.Join(dir, rand.Text()+stagedSuffix)
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, Remove(staged))
	}
	return staged, nil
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
