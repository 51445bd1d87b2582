package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/samples"
)

func gramineShell(t *testing.T, tools ...string) shell {
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("Gramine is not installed: there is no %s on the PATH", tool)
		}
	}
	return newShell(t)
}

// compileTo writes a model's programs to a folder, and returns a shell there.
func (s shell) compileTo(model, dir string) shell {
	s.t.Helper()
	program, err := compiler.Compile(s.t.Context(), model, compiler.Options{})
	s.check(err)
	s.check(program.Write(s.t.Context(), s.path(dir)))
	return s.in(dir)
}

// enclave is the owner's command. With -trimpath it shares the build cache of the server that it builds.
func (s shell) enclave(args ...string) {
	s.t.Helper()
	s.run("go", append([]string{"run", "-trimpath", "./cmd/enclave"}, args...)...)
}

func (s shell) read(name string) []byte {
	s.t.Helper()
	content, err := os.ReadFile(s.path(name))
	s.check(err)
	return content
}

// process is a server that ends with the test.
type process struct {
	shell
	command *exec.Cmd
	address string
}

// start runs a server, and waits until its log says where it listens.
func (s shell) start(logName, name string, args ...string) *process {
	s.t.Helper()
	log, err := os.Create(s.path(logName))
	s.check(err)
	command := exec.CommandContext(s.t.Context(), name, args...)
	command.Dir, command.Stdout, command.Stderr = s.dir, log, log
	s.check(errors.Join(command.Start(), log.Close()))
	s.t.Cleanup(func() { _ = command.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if match := regexp.MustCompile(`address=(\S+) `).FindSubmatch(s.read(logName)); match != nil {
			return &process{s, command, string(match[1])}
		}
	}
	s.t.Fatalf("%s does not listen:\n%s", name, s.read(logName))
	return nil
}

func (p *process) stop() {
	p.t.Helper()
	p.check(errors.Join(p.command.Process.Signal(syscall.SIGTERM), p.command.Wait()))
}

// startEnclave runs the simulated enclave under gramine-direct.
func (s shell) startEnclave() (address string, stop func()) {
	s.t.Helper()
	p := s.in("enclave").start("../log", "gramine-direct", "simulated")
	return p.address, p.stop
}

// measure builds and signs the enclave, and returns the measurement in its policy.
func (s shell) measure(flags ...string) string {
	s.t.Helper()
	s.enclave(append([]string{"build"}, flags...)...)
	s.run("gramine-manifest-check", "enclave/server.manifest.sgx")
	var policy struct{ MREnclave []string }
	var signed struct {
		MREnclave string `json:"mr_enclave"`
		Debug     bool   `json:"debug_enclave"`
	}
	s.check(json.Unmarshal(s.read("enclave/policy.json"), &policy))
	s.check(json.Unmarshal([]byte(s.run("gramine-sgx-sigstruct-view", "--output-format=json", "enclave/server.sig")), &signed))
	if len(policy.MREnclave) != 1 || policy.MREnclave[0] != signed.MREnclave || signed.Debug {
		s.t.Fatalf("the policy has %v, and Gramine signed %+v", policy, signed)
	}
	return signed.MREnclave
}

func TestGramineServesLolaFromEncryptedWeights(t *testing.T) {
	s := gramineShell(t, "gramine-direct", "gramine-manifest")
	if os.Getenv("HECC_SHARED") == "" {
		t.Skip("HECC_SHARED does not name the folder of trained models")
	}
	lola, err := filepath.Abs(filepath.Join(os.Getenv("HECC_SHARED"), "models", "lola"))
	s.check(err)
	s = s.compileTo(filepath.Join(lola, "model.onnx"), "lola")
	s.enclave("build", "--simulated")
	s.enclave("encrypt", "--weights", "weights.bin", "--key", "weights.key", "--output", "enclave/data/weights.enc")
	// A run of the weights shows in neither file that the host gets.
	weights := s.read("weights.bin")
	run := weights[len(weights)/2:]
	for bytes.Count(run[:64], []byte{0}) > 40 {
		run = run[64:]
	}
	if bytes.Contains(s.read("enclave/server"), run[:64]) || bytes.Contains(s.read("enclave/data/weights.enc"), run[:64]) {
		t.Error("the host can read weights")
	}
	s.check(os.Remove(s.path("weights.bin")))
	s.run("go", "build", "-trimpath", "-o", "bin/", "./cmd/client")
	client := s.path("bin/client")
	s.run(client, "keygen", "--secret", "secret", "--keys", "keys")
	s.write("token", "a-token-for-this-test")
	s.write("enclave/data/settings.json", `{"serve": {"listen": "127.0.0.1:0"}}`)

	const count = 5
	logits := []samples.Tensor{{Name: "logits", Shape: []int{10}, Batched: true}}
	want, err := samples.Read(filepath.Join(lola, "expected.npy"), logits, count)
	s.check(err)
	check := func() {
		t.Helper()
		got, err := samples.Read(s.path("y.npy"), logits, 0)
		s.check(errors.Join(err, os.Remove(s.path("y.npy"))))
		var wrong, total float64
		for i, row := range want {
			for j, y := range row[0] {
				off := got[i][0][j] - y
				wrong, total = wrong+off*off, total+y*y
			}
		}
		if relative := math.Sqrt(wrong / total); !(relative < compiler.DefaultTolerance) {
			t.Errorf("the answers are off by %.2g", relative)
		}
	}
	infer := func(address string) (string, int) {
		return s.try(client, "infer", "--server", address, "--simulated-enclave", "--token-file", "token", "--secret", "secret", "--keys", "keys",
			"--input", filepath.Join(lola, "inputs.npy"), "--limit", "5", "--output", "y.npy", "--save", "enclave/data")
	}

	address, stop := s.startEnclave()
	if said, status := infer(address); status != 1 || !strings.Contains(said, "waiting for the key") {
		t.Errorf("before provisioning: status %d\n%s", status, said)
	}
	s.enclave("provision", "--server", address, "--simulated-enclave", "--key", "weights.key", "--token-file", "token")
	for _, when := range []string{"after provisioning", "after a restart"} {
		if when == "after a restart" {
			address, stop = s.startEnclave()
		}
		if said, status := infer(address); status != 0 {
			t.Fatalf("%s: %s\n%s", when, said, s.read("log"))
		}
		check()
		stop()
	}

	// Jobs that a killed enclave has stored are fetched from the next.
	onJobs := func(address string, args ...string) {
		s.run(client, append(args, "--server", address, "--simulated-enclave", "--token-file", "token", "--secret", "secret", "--jobs", "jobs")...)
	}
	killed := s.in("enclave").start("../log", "gramine-direct", "simulated")
	onJobs(killed.address, "submit", "--keys", "keys", "--input", filepath.Join(lola, "inputs.npy"), "--limit", "5")
	s.check(killed.command.Process.Kill())
	_ = killed.command.Wait()
	address, stop = s.startEnclave()
	onJobs(address, "fetch", "--output", "y.npy")
	check()
	stop()

	// The same enclave evaluates a file.
	s.check(errors.Join(os.Link(s.path("keys"), s.path("enclave/data/client.keys")), os.Link(s.path("token"), s.path("enclave/data/token"))))
	s.write("enclave/data/settings.json", `{"eval": {"keys": "client.keys", "input": "requests.ct", "output": "y.ct", "token-file": "token"}}`)
	s.in("enclave").run("gramine-direct", "simulated")
	s.run(client, "decrypt", "--simulated-enclave", "--secret", "secret", "--request", "enclave/data/requests.ct", "--input", "enclave/data/y.ct", "--output", "y.npy")
	check()
}

func TestGramineMeasuresTheSameInAnyFolder(t *testing.T) {
	s := gramineShell(t, "gramine-manifest", "gramine-manifest-check", "gramine-sgx-sign", "gramine-sgx-sigstruct-view")
	model := filepath.Join(checkout, "testmodels", "logreg_cancer", "model.onnx")
	here, there := s.compileTo(model, "here"), s.compileTo(model, "some {{ other }} place/there")
	there.env = append(there.env[:len(there.env):len(there.env)], "GOFLAGS=-ldflags=-s")
	first := here.measure()
	if second := there.measure(); second != first {
		t.Errorf("the measurements are %s and %s", first, second)
	}
	for flags, settings := range map[string][]string{
		"":                       {`enclave_size = "4096M"`, `"1092MiB"`, "max_threads = 112", "use_exinfo = false", "edmm_enable = false"},
		"--size 4GiB --cores 40": {`enclave_size = "4096M"`, `"1084MiB"`, "max_threads = 144", `remote_attestation = "dcap"`},
		"--cores 1024":           {`enclave_size = "4096M"`, `"592MiB"`},
		"--edmm":                 {"use_exinfo = true", "edmm_enable = true"},
	} {
		if flags != "" && here.measure(strings.Fields(flags)...) == first {
			t.Errorf("%s leaves the measurement as it was", flags)
		}
		built := here
		if flags == "" {
			built = there
		}
		for _, setting := range settings {
			if !bytes.Contains(built.read("enclave/server.manifest.sgx"), []byte(setting)) {
				t.Errorf("with %q the manifest lacks %s", flags, setting)
			}
		}
	}
	for size, want := range map[string]string{"2GiB": `warning: --size 2GiB .* 4 GiB(?s:.*)may use 1092 MiB`, "8GiB": `^The enclave has 8 GiB, .* may use 3140 MiB`} {
		said := here.run("sh", "-c", `go run -trimpath ./cmd/enclave build --simulated --size "$0" 2>&1`, size)
		if !regexp.MustCompile(want).MatchString(said) {
			t.Errorf("with --size %s the build said:\n%s", size, said)
		}
	}
}
