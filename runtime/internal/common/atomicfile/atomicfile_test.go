//go:build unix

package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(path string, o Options, text string) error {
	return Write(path, o, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func wantFiles(t *testing.T, want ...string) {
	t.Helper()
	if got, _ := filepath.Glob("*"); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func mode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info.Mode()
}

func TestReplacesOnlyOnSuccess(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, put("out", Options{}, "old"))
	failure := errors.New("failure")
	for _, path := range []string{"out", "other"} {
		err := Write(path, Options{}, func(w io.Writer) error {
			fmt.Fprint(w, "half")
			wantText(t, "out", "old")
			return failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
	}
	wantText(t, "out", "old")
	must(t, put("out", Options{}, "new"))
	wantText(t, "out", "new")
	wantFiles(t, "out")
}

func TestPrivateFilesStayPrivate(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("out", nil, 0o644))
	for _, o := range []Options{{Private: true}, {}} {
		must(t, put("out", o, "x"))
		if got := mode(t, "out"); got != 0o600 {
			t.Errorf("mode %v after %+v", got, o)
		}
	}
}

func TestKeepExistingHoldsUntilCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := Create("first", Options{})
	must(t, err)
	second, err := Create("second", Options{KeepExisting: true})
	must(t, err)
	must(t, put("second", Options{KeepExisting: true}, "theirs"))
	if err := Commit(first, second); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Commit gave %v", err)
	}
	first.Discard()
	second.Discard()
	if _, err := Create("second", Options{KeepExisting: true}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Create gave %v", err)
	}
	wantText(t, "second", "theirs")
	wantFiles(t, "second")
}

func TestSymbolicLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o755))
	must(t, os.Symlink("a/b", "short"))
	must(t, os.Symlink("../real", "a/b/link"))
	for _, text := range []string{"dangling", "existing"} {
		must(t, put("short/link", Options{}, text))
		wantText(t, "a/real", text)
	}
	if mode(t, "a/b/link")&fs.ModeSymlink == 0 {
		t.Error("the link was replaced")
	}
}

func TestPipeIsWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o600))
	done := make(chan error)
	go func() { done <- put("pipe", Options{}, "through") }()
	wantText(t, "pipe", "through")
	must(t, <-done)
	if mode(t, "pipe")&fs.ModeNamedPipe == 0 {
		t.Error("the pipe was replaced")
	}
}

// This is what /dev/stdout is when a shell redirects it to a file.
func TestOpenDescriptorIsWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	f, err := os.Create("redirected")
	must(t, err)
	fmt.Fprint(f, "before ")
	must(t, os.Symlink(fmt.Sprintf("/dev/fd/%d", f.Fd()), "stdout"))
	must(t, put("stdout", Options{}, "after"))
	must(t, f.Close())
	wantText(t, "redirected", "before after")
}

func TestErrorsNameTheGivenPath(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("folder", 0o755))
	must(t, os.Symlink("loop", "loop"))
	for _, path := range []string{"missing/out", "folder", "loop"} {
		if err := put(path, Options{}, "x"); err == nil || !strings.HasPrefix(err.Error(), "create "+path+": ") {
			t.Errorf("%s gave %v", path, err)
		}
	}
	wantFiles(t, "folder", "loop")
}
