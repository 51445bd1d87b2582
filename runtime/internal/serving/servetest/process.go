package servetest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// RoleVariable tells a test binary which generated command to stand in for.
const RoleVariable = "HECC_TEST_COMMAND"

// Command starts this binary again, in the role that a line's first word names.
func Command(t *testing.T, line string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	Must(t, err)
	words := strings.Fields(line)
	cmd := exec.CommandContext(t.Context(), self, words[1:]...)
	cmd.Env = append(os.Environ(), RoleVariable+"="+words[0], "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Run checks a command's exit status, and that its standard error matches a pattern. It returns its standard output.
func Run(t *testing.T, line string, status int, pattern string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := Command(t, line)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status || !regexp.MustCompile("(?s)"+pattern).Match(stderr.Bytes()) {
		t.Errorf("%s: %v, want status %d and %q in:\n%s", line, err, status, pattern, &stderr)
	}
	return stdout.String()
}

// Await waits for a condition.
func Await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("there never was", what)
		}
	}
}

// Daemon is a server's process, which ends with the test.
type Daemon struct {
	Cmd     *exec.Cmd
	Address string
	log     string
}

// Launch starts a server, and waits until it listens.
func Launch(t *testing.T, line string) *Daemon {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	Must(t, err)
	d := &Daemon{Cmd: Command(t, line), log: log.Name()}
	d.Cmd.Stderr = log
	Must(t, errors.Join(d.Cmd.Start(), log.Close()))
	t.Cleanup(func() {
		if _ = d.Cmd.Wait(); t.Failed() {
			t.Logf("%s:\n%s", line, d.Log())
		}
	})
	Await(t, "a listening server", func() bool {
		if match := regexp.MustCompile(`address=(\S+) `).FindStringSubmatch(d.Log()); match != nil {
			d.Address = match[1]
		}
		return d.Address != ""
	})
	return d
}

// Log returns what the server has logged so far.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

// Terminate has the server drain, and checks that it ends well.
func (d *Daemon) Terminate(t *testing.T) {
	t.Helper()
	Must(t, errors.Join(d.Cmd.Process.Signal(syscall.SIGTERM), d.Cmd.Wait()))
}
