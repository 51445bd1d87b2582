//go:build unix

package hecc

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestTutorialGivesThePlainModelsAnswers(t *testing.T) {
	python := os.Getenv("HECC_PYTHON")
	if python == "" {
		t.Skip("set HECC_PYTHON to a Python that has what docs/tutorial.md#install lists")
	}
	python, err := filepath.Abs(python)
	if err != nil {
		t.Fatal(err)
	}
	script, err := filepath.Abs("testdata/tutorial_check.py")
	if err != nil {
		t.Fatal(err)
	}
	// Waiting on a pipe would wait for the servers too.
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()

	command := exec.CommandContext(t.Context(), python, script)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = t.TempDir(), bytes.NewReader(tutorialBlocks(t)), log, log
	command.Env = append(os.Environ(), "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"), "HECC_KEYS="+t.TempDir())
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	// The tutorial leaves its servers running, in this group.
	defer func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }()
	err = command.Wait()
	output, _ := os.ReadFile(log.Name())
	t.Logf("%s", output)
	if err != nil {
		t.Error(err)
	}
}

// tutorialBlocks returns, as JSON, the code that follows the installation. Only its ports are changed.
func tutorialBlocks(t *testing.T) []byte {
	t.Helper()
	page, err := os.ReadFile("docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "## Install\n")
	_, text, _ = strings.Cut(text, "\n## ")

	free := map[string]net.Listener{}
	text = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(text, func(address string) string {
		if free[address] == nil {
			if free[address], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
				t.Fatal(err)
			}
		}
		return free[address].Addr().String()
	})
	for _, listener := range free {
		_ = listener.Close()
	}

	var blocks []map[string]string
	for _, match := range regexp.MustCompile("(?ms)^```(python|sh)\n(.*?)^```$").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, map[string]string{"language": match[1], "code": match[2]})
	}
	encoded, err := json.Marshal(blocks)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}
