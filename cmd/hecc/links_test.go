package main

import (
	"bytes"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// This reads real binaries, where the root's imports_test.go reads the source.
func TestWhatHeccAndItsServerLink(t *testing.T) {
	libraries := regexp.MustCompile(`nats-io|opentelemetry|prometheus`)
	s := newShell(t)
	root, err := filepath.Abs(checkout)
	s.check(err)
	s.in(root).run("go", "build", quickLink, "-o", s.path("hecc"), "./cmd/hecc")
	s.check(saveModel("square", s.dir))
	s.run(s.path("hecc"), "compile", "model.onnx")
	s.in("model_hecc").run("go", "build", "-trimpath", quickLink, "-o", s.path("server"), "./cmd/server")

	wantNoSecretKeyCode(t, s.path("server"), s.path("hecc"))

	found := map[string]string{}
	for _, name := range []string{"hecc", "server"} {
		info, err := buildinfo.ReadFile(s.path(name))
		s.check(err)
		for _, module := range info.Deps {
			found[name] += module.Path + "\n"
		}
	}
	for _, name := range []string{"model_hecc/go.mod", "model_hecc/go.sum", filepath.Join(root, "go.mod")} {
		text, err := os.ReadFile(s.in(filepath.Dir(name)).path(filepath.Base(name)))
		s.check(err)
		found[name] = string(text)
	}
	for name, modules := range found {
		// Only hecc's own go.mod names them, for cmd/hecc-cluster.
		if library := libraries.FindString(modules); (library != "") != filepath.IsAbs(name) || !strings.Contains(modules, "lattigo") {
			t.Errorf("the modules of %s are:\n%s", name, modules)
		}
	}
}

// A server imports the client, because Encrypt and Evaluate are methods of one released type. The
// linker must leave all of it out. hecc has it, which shows that the patterns match.
func wantNoSecretKeyCode(t *testing.T, server, hecc string) {
	t.Helper()
	for binary, want := range map[string]bool{server: false, hecc: true} {
		symbols, err := exec.CommandContext(t.Context(), "go", "tool", "nm", binary).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"/internal/client.", "/engine.Decrypt", "/engine.AppendKey", "/engine.(*Params).encrypt", "/engine.ternary"} {
			if bytes.Contains(symbols, []byte(name)) != want {
				t.Errorf("%s has %s: %t", binary, name, !want)
			}
		}
	}
}
