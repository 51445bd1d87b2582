// Package atomicfile writes files that appear whole or not at all: a command's outputs, and the files
// of a store, which also survive a crash.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const private fs.FileMode = 0o600

// Options say how a file is made. The zero value replaces any file at the path.
type Options struct {
	// Private lets only the owner read the file.
	Private bool
	// KeepExisting makes it an error, matching fs.ErrExist, to find a file at the path.
	KeepExisting bool
}

// File is an output in the making: a temporary file beside its target. A device or a pipe cannot
// be replaced, so it is written in place.
type File struct {
	file         *os.File
	path         string // as given, for errors
	target       string // with symbolic links followed
	inPlace      bool
	keepExisting bool
}

// pending holds the temporary files that exist. Its lock keeps Abandon from splitting a Commit.
var pending = struct {
	sync.Mutex
	files map[*File]bool
}{files: map[*File]bool{}}

// Write makes the file at path from what fill writes, unless fill fails.
func Write(path string, o Options, fill func(io.Writer) error) error {
	f, err := Create(path, o)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := fill(f); err != nil {
		return err
	}
	return Commit(f)
}

// Create begins a file. The caller defers Discard, and calls Commit when the file is complete.
func Create(path string, o Options) (*File, error) {
	f := &File{path: path, keepExisting: o.KeepExisting}
	target, err := Target(path)
	if err != nil {
		return nil, f.failed("create", err)
	}
	perm := fs.FileMode(0o666)
	if o.Private {
		perm = private
	}
	switch old, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && target != "":
	case err != nil:
		return nil, f.failed("create", err)
	case old.IsDir():
		return nil, f.failed("create", syscall.EISDIR)
	case target == "" || !old.Mode().IsRegular():
		if f.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
			return nil, err
		}
		f.inPlace = true
		return f, nil
	case o.KeepExisting:
		return nil, f.failed("create", fs.ErrExist)
	default:
		perm &= old.Mode().Perm() | private // no one gains access by a replacement
	}

	pending.Lock()
	defer pending.Unlock()
	f.target = target
	if f.file, err = createTemporary(filepath.Dir(target), ".tmp", perm); err != nil {
		return nil, f.failed("create", err)
	}
	pending.files[f] = true
	return f, nil
}

func createTemporary(dir, suffix string, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, ".hecc-"+rand.Text()[:12]+suffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

// Target returns the absolute path at which a file written to path would lie, following symbolic
// links even if they dangle. It returns "" for a name of an open descriptor, such as /dev/stdout,
// whose owner would not see a replacement.
func Target(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		if !filepath.IsAbs(dir) {
			wd, err := os.Getwd()
			if err != nil {
				return "", err
			}
			// Joining would cancel ".." against a symbolic link.
			dir = wd + string(filepath.Separator) + dir
		}
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", err
		}
		if inProc, _ := filepath.Match("/proc/*/fd", dir); inProc || dir == "/dev/fd" {
			return "", nil
		}
		path = filepath.Join(dir, name)
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link
		}
	}
	return "", syscall.ELOOP
}

// failed names the path that the user gave, not the temporary file.
func (f *File) failed(op string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: op, Path: f.path, Err: err}
}

// Write implements io.Writer.
func (f *File) Write(b []byte) (int, error) {
	n, err := f.file.Write(b)
	if err != nil {
		return n, f.failed("write", err)
	}
	return n, nil
}

// flush closes the file once its content is on the disk.
func (f *File) flush() (err error) {
	if !f.inPlace {
		err = Sync(f.file)
	}
	if err = cmp.Or(err, f.file.Close()); err != nil {
		return f.failed("write", err)
	}
	return nil
}

// Commit puts the files in place, in order. If one fails, it removes those before it.
func Commit(files ...*File) error {
	for _, f := range files {
		if err := f.flush(); err != nil {
			return err
		}
	}
	pending.Lock()
	defer pending.Unlock()
	for i, f := range files {
		if err := f.publish(); err != nil {
			for _, done := range files[:i] {
				if !done.inPlace {
					_ = os.Remove(done.target)
				}
			}
			return f.failed("create", err)
		}
		f.removeTemporary()
	}
	return nil
}

func (f *File) publish() error {
	if f.inPlace {
		return nil
	}
	if f.keepExisting {
		// Linking fails if the target has appeared since Create. Some file systems have no links.
		if err := os.Link(f.file.Name(), f.target); err == nil {
			return nil
		}
		if _, err := os.Lstat(f.target); err == nil {
			return fs.ErrExist
		}
	}
	return os.Rename(f.file.Name(), f.target)
}

// removeTemporary is called with pending locked.
func (f *File) removeTemporary() {
	if pending.files[f] {
		delete(pending.files, f)
		_ = os.Remove(f.file.Name())
	}
}

// Discard removes the file unless it was committed.
func (f *File) Discard() {
	_ = f.file.Close()
	pending.Lock()
	defer pending.Unlock()
	f.removeTemporary()
}

// Abandon removes every uncommitted file of a process that is about to exit, as on an interrupt.
// Any later Create, Commit or Discard blocks for good.
func Abandon() {
	pending.Lock()
	for f := range pending.files {
		_ = f.file.Close()
		f.removeTemporary()
	}
}
