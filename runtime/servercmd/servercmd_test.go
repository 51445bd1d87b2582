package servercmd

import (
	"os/exec"
	"strings"
	"testing"
)

// The tests in clientcmd run the server and the client together.

func TestLinksNoClientCode(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "/runtime/internal/evaluator/engine\n") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for _, banned := range []string{"/runtime/samples\n", "/runtime/clientcmd\n"} {
		if strings.Contains(string(out), banned) {
			t.Errorf("the server links %s", banned)
		}
	}
}
