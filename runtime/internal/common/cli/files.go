package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// Path is a file and the flag that names it.
type Path struct{ Flag, Name string }

// CheckOutput refuses an output that is one of the command's other files, or that holds a secret key.
func CheckOutput(output Path, others ...Path) error {
	for _, other := range others {
		if other.Name != "" && SameFile(output.Name, other.Name) {
			return hint.Add(fmt.Errorf("--%s %s is the same file as --%s %s", output.Flag, output.Name, other.Flag, other.Name),
				"give --%s another path", output.Flag)
		}
	}
	if holdsSecret(output.Name) {
		return hint.Add(fmt.Errorf("--%s %s holds a secret key, which would be lost", output.Flag, output.Name),
			"give --%s another path", output.Flag)
	}
	return nil
}

// SameFile reports whether two paths name one file, which need not exist yet.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	targetA, _ := atomicfile.Target(a)
	targetB, _ := atomicfile.Target(b)
	return targetA != "" && targetA == targetB
}

func holdsSecret(path string) bool {
	// Opening a pipe would block, and reading it would take bytes from its reader.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer Close(f)
	magic := make([]byte, wire.MagicSize)
	_, err = io.ReadFull(f, magic)
	return err == nil && wire.Kind(magic) == wire.Secret
}

// Close closes a file that was only read, where an error loses nothing.
func Close(f *os.File) { _ = f.Close() }

// Size returns the size of a regular file, or 0.
func Size(f *os.File) int64 {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

// InFile makes an error name the file that it is about, unless it names one already.
func InFile(path string, err error) error {
	if err == nil || errors.As(err, new(*fs.PathError)) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
