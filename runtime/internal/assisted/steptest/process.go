//go:build linux && amd64 && !race

package steptest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// childVariable holds the name of the test that a child is to run.
const childVariable = "HECC_STEPTEST_CHILD"

// The child marks each run with these signals, which never reach it.
const (
	beginSignal = unix.SIGUSR1
	endSignal   = unix.SIGUSR2
)

// anchor is an address in the code, from which the parent learns where the child was loaded.
func anchor() uint64 { return uint64(reflect.ValueOf(Same).Pointer()) }

// compare describes the first difference between the subject's runs, or returns "".
func compare(t *testing.T, s Subject) string {
	t.Helper()
	if s.Secrets < 2 {
		t.Fatal("a comparison needs two secrets or more")
	}
	if os.Getenv(childVariable) == t.Name() {
		perform(t, s)
	}
	var runs [][]event
	done := make(chan error)
	go func() {
		// Only the thread that attached may trace. It ends with this goroutine.
		runtime.LockOSThread()
		var err error
		runs, err = observe(t, s.Secrets)
		done <- err
	}()
	if err := <-done; errors.Is(err, errNotAllowed) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d instructions for each of %d secrets", len(runs[0]), s.Secrets)
	for secret, run := range runs[1:] {
		if difference := firstDifference(runs[0], run); difference != "" {
			return fmt.Sprintf("secrets 0 and %d differ: %s", secret+1, difference)
		}
	}
	return ""
}

// perform is the child's part. It does not return.
func perform(t *testing.T, s Subject) {
	runtime.LockOSThread()
	// A first run grows the stack and fills lazy tables.
	s.Prepare(0)
	s.Run()
	process, thread := unix.Getpid(), unix.Gettid()
	fmt.Fprintln(os.NewFile(3, "parent"), thread, anchor())
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	for secret := range s.Secrets {
		s.Prepare(secret)
		if t.Failed() {
			t.FailNow()
		}
		_ = unix.Tgkill(process, thread, beginSignal)
		s.Run()
		_ = unix.Tgkill(process, thread, endSignal)
	}
	os.Exit(0)
}

var errNotAllowed = errors.New("this system does not allow ptrace")

// observe starts the child, and returns its runs.
func observe(t *testing.T, count int) ([][]event, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), self, "-test.run="+pattern, fmt.Sprint("-test.short=", testing.Short()))
	// The collector would move the stack, another thread could meet a breakpoint, and signals for
	// preemption would interrupt the steps.
	child.Env = append(os.Environ(), childVariable+"="+t.Name(), "GOGC=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1")
	var output bytes.Buffer
	child.Stdout, child.Stderr = &output, &output
	start, err := child.StdinPipe()
	if err != nil {
		return nil, err
	}
	greeting, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = greeting.Close() }()
	child.ExtraFiles = []*os.File{childEnd}
	err = child.Start()
	_ = childEnd.Close()
	if err != nil {
		return nil, err
	}

	var runs [][]event
	tr := &tracer{known: map[uint64]*instruction{}}
	if _, err = fmt.Fscanln(greeting, &tr.thread, &tr.shift); err == nil {
		tr.shift -= anchor()
		runs, err = tr.follow(start, count)
	}
	_ = child.Process.Kill()
	tr.reap()
	_ = child.Wait()
	if err != nil {
		return nil, fmt.Errorf("following the child: %w\n%s", err, &output)
	}
	return runs, nil
}
