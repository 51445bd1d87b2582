package codegen

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// install makes a folder hold the files, or leaves it as it was. New files are written to a hidden
// folder inside it and then renamed into place. All access goes through an os.Root, so no path or
// link leads outside.
func install(ctx context.Context, dir string, files map[string]file, previous listing) (err error) {
	made, err := makeFolder(dir)
	defer func() {
		if err != nil {
			for _, folder := range slices.Backward(made) {
				_ = os.Remove(folder)
			}
		}
	}()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	c, err := findChanges(root, files, previous)
	if err != nil || len(c.write)+len(c.remove) == 0 {
		return err
	}
	t := &transaction{root: root, staging: ".hecc-" + rand.Text()[:12] + ".tmp"}
	if err := t.run(ctx, files, c); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("writing into %s: %w", dir, err)
	}
	return nil
}

// makeFolder returns the folders that it had to make, from the outermost.
func makeFolder(dir string) (made []string, err error) {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return nil, err
	}
	if made, err = makeFolder(filepath.Dir(dir)); err != nil {
		return made, err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return made, err
	}
	return append(made, dir), nil
}

// transaction is a series of changes to a folder that can be taken back.
type transaction struct {
	root    *os.Root
	staging string
	undo    []func() error
}

func (t *transaction) run(ctx context.Context, files map[string]file, c changes) error {
	if err := t.root.Mkdir(t.staging, 0o700); err != nil {
		return err
	}
	err := t.apply(ctx, files, c)
	if err != nil {
		for _, undo := range slices.Backward(t.undo) {
			if failure := undo(); failure != nil {
				return fmt.Errorf("%w; the earlier files are in %s, since they could not be put back: %w", err, t.staging, failure)
			}
		}
	}
	_ = t.root.RemoveAll(t.staging)
	return err
}

func (t *transaction) apply(ctx context.Context, files map[string]file, c changes) error {
	staged := func(i int) string { return t.staging + "/new" + strconv.Itoa(i) }
	for i, name := range c.write {
		if err := t.stage(ctx, staged(i), name, files[name]); err != nil {
			return err
		}
	}
	for _, name := range c.remove {
		if err := t.setAside(name); err != nil {
			return err
		}
	}
	for i, name := range c.write {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.place(staged(i), name); err != nil {
			return err
		}
	}
	for _, name := range c.remove {
		for _, folder := range slices.Backward(parents(name)) {
			_ = t.root.Remove(folder) // fails unless it is empty
		}
	}
	return nil
}

// stage writes the file that will replace name. No one gains access by the replacement.
func (t *transaction) stage(ctx context.Context, staged, name string, f file) error {
	perm := fs.FileMode(0o666)
	if old, err := t.root.Lstat(name); err == nil {
		perm &= old.Mode().Perm() | 0o600
	}
	out, err := t.root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	if err = f.write(cancelable{ctx, buffered}); err == nil {
		err = buffered.Flush()
	}
	if closing := out.Close(); err == nil {
		err = closing
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", name, failure.Err)
	}
	return err
}

func (t *transaction) place(staged, name string) error {
	for _, folder := range parents(name) {
		switch err := t.root.Mkdir(folder, 0o777); {
		case err == nil:
			t.undo = append(t.undo, func() error { return t.root.Remove(folder) })
		case !errors.Is(err, fs.ErrExist):
			return err
		}
	}
	if err := t.setAside(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return t.move(staged, name)
}

func (t *transaction) setAside(name string) error {
	return t.move(name, t.staging+"/old"+strconv.Itoa(len(t.undo)))
}

func (t *transaction) move(from, to string) error {
	if err := t.root.Rename(from, to); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return t.root.Rename(to, from) })
	return nil
}
