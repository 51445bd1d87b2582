package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
)

const (
	modulePath = "github.com/hecc/hecc"
	checkout   = "../.."
	// quickLink leaves out the debugging information, which takes much of the linker's time.
	quickLink = "-ldflags=-w"
)

// shell runs commands as a user would, in one folder.
type shell struct {
	t   testing.TB
	dir string
	env []string
}

func newShell(t testing.TB, env ...string) shell {
	if testing.Short() {
		t.Skip("builds hecc and its output")
	}
	return shell{t, t.TempDir(), append(os.Environ(), append(env, "GOWORK=off")...)}
}

func (s shell) in(dir string) shell {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.dir, dir)
	}
	return shell{s.t, dir, s.env}
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) try(name string, args ...string) (output string, status int) {
	s.t.Helper()
	command := exec.Command(name, args...)
	command.Dir, command.Env = s.dir, s.env
	text, err := command.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		s.t.Fatal(err)
	}
	return string(text), command.ProcessState.ExitCode()
}

func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	output, status := s.try(name, args...)
	if status != 0 {
		s.t.Fatalf("%s %s: exit status %d\n%s", name, strings.Join(args, " "), status, output)
	}
	return output
}

func (s shell) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s shell) write(name, text string) { s.check(os.WriteFile(s.path(name), []byte(text), 0o666)) }

// evaluateOutput builds the generated commands, and has them evaluate one sample to y.ct. With -trimpath,
// the copies of the runtime in different folders are built only once.
func (s shell) evaluateOutput(dir string) {
	s.t.Helper()
	s.in(dir).run("go", "vet", "-trimpath", "./...")
	s.in(dir).run("go", "build", "-trimpath", quickLink, "-o", s.path("bin")+string(filepath.Separator), "./cmd/client", "./cmd/server")
	client, server := s.path("bin/client"), s.path("bin/server")
	s.write("x.csv", "0.5,-0.25,0.75\n")
	s.run(client, "keygen", "--secret", "secret", "--keys", "keys", "--force")
	s.run(client, "encrypt", "--secret", "secret", "--input", "x.csv", "--output", "x.ct")
	s.run(server, "eval", "--weights", dir+"/weights.bin", "--keys", "keys", "--input", "x.ct", "--output", "y.ct")
}

// compareWithTheInterpreter evaluates the same request in this process, on one thread.
func (s shell) compareWithTheInterpreter() {
	ctx := s.t.Context()
	compiled, err := compiler.Compile(ctx, s.path("model.onnx"), compiler.Options{})
	s.check(err)
	program, err := runtime.NewProgram(compiled.IR().Spec)
	s.check(err)
	read := func(name string) []byte {
		data, err := os.ReadFile(s.path(name))
		s.check(err)
		return data
	}
	constants, _ := compiled.IR().Constants()
	weights, err := program.NewWeights(ctx, constants)
	s.check(err)
	keys, err := program.ReadKeys(ctx, bytes.NewReader(read("keys")))
	s.check(err)
	requests, err := program.NewMessageReader(bytes.NewReader(read("x.ct")))
	s.check(err)
	request, err := requests.Next()
	s.check(err)
	response, err := program.Evaluate(ctx, compiled.IR().Circuit(nil), weights, keys, request, runtime.Options{Threads: 1})
	s.check(err)
	var file bytes.Buffer
	responses := program.NewMessageWriter(&file)
	s.check(errors.Join(responses.Write(response), responses.Close()))
	if !bytes.Equal(file.Bytes(), read("y.ct")) {
		s.t.Error("the generated server and the interpreter give different ciphertexts")
	}
}

// useOutput has the generated commands for the model "square" answer one sample, and refuse another.
func (s shell) useOutput(dir string) {
	s.t.Helper()
	s.evaluateOutput(dir)
	client := s.path("bin/client")
	s.run(client, "decrypt", "--secret", "secret", "--input", "y.ct", "--output", "y.npy")
	rows, err := samples.Read(s.path("y.npy"), []samples.Tensor{{Name: "y", Shape: []int{2}, Batched: true}}, 0)
	s.check(err)
	if y := rows[0][0]; math.Abs(y[0]-2.25*2.25) > 0.03 || math.Abs(y[1]+0.25) > 0.03 {
		s.t.Errorf("the answer is %v, want [5.0625 -0.25]", y)
	}

	s.write("large.csv", "0,2,0\n")
	said, status := s.try(client, "encrypt", "--secret", "secret", "--input", "large.csv", "--output", "large.ct")
	if _, err := os.Stat(s.path("large.ct")); status != 1 || !strings.Contains(said, "--input-range") || err == nil {
		s.t.Errorf("an input outside the assumed range gives exit status %d and %q", status, said)
	}
}

func (s shell) compileAlone(hecc string) {
	s.t.Helper()
	s.check(saveModel("square", s.dir))
	if said := s.run(hecc, "compile", "model.onnx"); !strings.Contains(said, "warning") {
		s.t.Errorf("no warning about the assumed range:\n%s", said)
	}
	s.useOutput("model_hecc")
}

func TestInstalledFromTheCheckout(t *testing.T) {
	bin := t.TempDir()
	s := newShell(t, "GOBIN="+bin)
	root, err := filepath.Abs(checkout)
	s.check(err)
	s.in(root).run("go", "install", quickLink, "./cmd/hecc")
	hecc := filepath.Join(bin, "hecc")
	s.compileAlone(hecc)

	s.check(saveModel("every-operation", s.dir))
	s.run(hecc, "compile", "model.onnx")
	s.evaluateOutput("model_hecc")
	s.compareWithTheInterpreter()

	s.check(saveModel("odd-names", s.dir))
	s.run(hecc, "compile", "model.onnx")
	s.in("model_hecc").run("go", "vet", "-trimpath", "./...")
	s.in("model_hecc").run("go", "generate", "./...")
}

// published returns the environment in which the go command fetches hecc from a local git
// repository that holds this checkout's files, into a module cache of its own.
func published(t *testing.T) []string {
	// The same files then have the same version, and the build cache serves them.
	const date = "2026-01-01T00:00:00Z"
	repository := newShell(t, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	repository.check(fs.WalkDir(os.DirFS(checkout), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(repository.path(path), 0o777)
		case entry.Name() == ".git" || !entry.Type().IsRegular():
			return nil
		}
		data, err := os.ReadFile(filepath.Join(checkout, path))
		return errors.Join(err, os.WriteFile(repository.path(path), data, 0o666))
	}))
	repository.run("git", "init", "--quiet")
	repository.run("git", "add", ".")
	repository.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "All")
	setting := func(name string) string { return strings.TrimSpace(repository.run("go", "env", name)) }
	return []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		"GOPRIVATE=" + modulePath, "GOSUMDB=off", "GOMODCACHE=" + repository.emptyModuleCache(), "GOFLAGS=-modcacherw -trimpath -buildvcs=false",
		"GOPROXY=file://" + filepath.ToSlash(setting("GOMODCACHE")) + "/cache/download," + setting("GOPROXY"),
	}
}

// emptyModuleCache has the same path from run to run. The command go tool ignores -trimpath, so under
// a new path it would compile every dependency again.
func (s shell) emptyModuleCache() string {
	parent, err := os.UserCacheDir()
	s.check(err)
	s.check(os.MkdirAll(filepath.Join(parent, "hecc"), 0o777))
	for n := 0; ; n++ {
		dir := filepath.Join(parent, "hecc", fmt.Sprint("test-modules-", n))
		// One that exists is another run's.
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			s.check(err)
			s.t.Cleanup(func() { s.check(os.RemoveAll(dir)) })
			return dir
		}
	}
}

func TestInstalledFromGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	env := published(t)
	t.Run("alone", func(t *testing.T) {
		bin := t.TempDir()
		s := newShell(t, append(env, "GOBIN="+bin)...)
		s.run("go", "install", quickLink, modulePath+"/cmd/hecc@HEAD")
		s.compileAlone(filepath.Join(bin, "hecc"))
	})
	t.Run("by go generate", func(t *testing.T) {
		s := newShell(t, env...)
		s.check(saveModel("square", s.dir))
		s.write("app.go", "package app\n\n//go:generate go tool hecc compile model.onnx -o encrypted\n")
		s.run("go", "mod", "init", "example.com/app")
		s.run("go", "get", "-tool", modulePath+"/cmd/hecc@HEAD")
		s.run("go", "generate", "./...")
		if imports := s.run("go", "list", "-deps", "./encrypted/server"); !strings.Contains(imports, modulePath+"/runtime\n") {
			t.Errorf("the server does not import the runtime from the module:\n%s", imports)
		}
		s.useOutput("encrypted")
	})
}
