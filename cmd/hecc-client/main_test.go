package main

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/samples"
)

// asCommand makes the test binary run as hecc-client.
const asCommand = "HECC_CLIENT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compiled is the folder of a test model, with its generated commands in bin.
type compiled struct {
	t           *testing.T
	dir, source string
	outputs     []samples.Tensor
}

func testModel(name string) string { return filepath.Join("..", "..", "testmodels", name) }

func compile(t *testing.T, source string, options compiler.Options, commands ...string) compiled {
	if testing.Short() {
		t.Skip("builds generated code")
	}
	source, err := filepath.Abs(source)
	must(t, err)
	c := compiled{t: t, dir: t.TempDir(), source: source}
	options.Signature = func(_, outputs []samples.Tensor) error { c.outputs = outputs; return nil }
	p, err := compiler.Compile(t.Context(), filepath.Join(source, "model.onnx"), options)
	must(t, err)
	must(t, p.Write(t.Context(), c.dir))
	c.run("go build -trimpath -ldflags=-w -o bin/ ./cmd/" + strings.Join(commands, " ./cmd/"))
	return c
}

func (c compiled) command(line string, more ...string) *exec.Cmd {
	words := append(strings.Fields(line), more...)
	if words[0] == "hecc-client" {
		self, err := os.Executable()
		must(c.t, err)
		if words[0] = self; words[1] != "download" {
			words = append(words, "--program", "program.json")
		}
	}
	cmd := exec.CommandContext(c.t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), asCommand+"=1", "GOWORK=off")
	return cmd
}

func (c compiled) run(line string, more ...string) {
	c.t.Helper()
	if printed, err := c.command(line, more...).CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", line, err, printed)
	}
}

// launch returns the address of a server, which ends with the test.
func (c compiled) launch(line string) string {
	c.t.Helper()
	cmd := c.command(line + " --weights weights.bin --listen 127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	must(c.t, err)
	must(c.t, cmd.Start())
	c.t.Cleanup(func() { _ = cmd.Wait() })
	var log bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(stderr, &log)); lines.Scan(); {
		if match := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(lines.Text()); match != nil {
			return match[1]
		}
	}
	c.t.Fatalf("%s does not listen:\n%s", line, &log)
	return ""
}

func (c compiled) inputs() []string {
	return []string{"--limit", "2", "--input", filepath.Join(c.source, "inputs.npy")}
}

// answers runs a command, and holds what it writes to onnxruntime's answers.
func (c compiled) answers(line string, more ...string) {
	c.t.Helper()
	expected, err := filepath.Glob(filepath.Join(c.source, "expected.*"))
	must(c.t, err)
	output := filepath.Join(c.t.TempDir(), filepath.Base(expected[0]))
	c.run(line, append(more, "--output", output)...)
	want, err := samples.Read(expected[0], c.outputs, 2)
	must(c.t, err)
	got, err := samples.Read(output, c.outputs, 0)
	must(c.t, err)
	for s := range want {
		for o := range want[s] {
			for e, x := range want[s][o] {
				if math.Abs(got[s][o][e]-x) > 0.02*max(math.Abs(x), 1) {
					c.t.Fatalf("%s gives %v, want %v", line, got, want)
				}
			}
		}
	}
}

func TestItsFilesAreThoseOfEachGeneratedClient(t *testing.T) {
	for model, clients := range map[string][2]string{"logreg_cancer": {"hecc-client", "bin/client"}, "mlp_diabetes": {"bin/client", "hecc-client"}} {
		t.Run(model, func(t *testing.T) {
			c := compile(t, testModel(model), compiler.Options{}, "client", "server")
			c.run(clients[0] + " keygen --secret secret --keys keys")
			c.run(clients[1]+" encrypt --secret secret --output x.ct", c.inputs()...)
			c.run("bin/server eval --weights weights.bin --keys keys --input x.ct --output y.ct")
			for _, client := range clients {
				c.answers(client + " decrypt --secret secret --input y.ct")
			}

			server := " --not-attested --server " + c.launch("bin/server serve --state state")
			must(t, os.Remove(filepath.Join(c.dir, "program.json")))
			c.run("hecc-client download --output program.json" + server)
			c.run(clients[0]+" submit --secret secret --keys keys --jobs jobs"+server, c.inputs()...)
			c.answers(clients[1] + " fetch --secret secret --jobs jobs" + server)
		})
	}
}

func (c compiled) callEnclave() {
	c.t.Helper()
	enclave := c.launch("bin/server serve --enclave simulated --host " + c.launch("bin/host serve"))
	c.answers("hecc-client infer --simulated-enclave --server "+enclave, c.inputs()...)
}

func TestItCallsAnAssistedEnclave(t *testing.T) {
	compile(t, testModel("mlp_diabetes"), compiler.Options{Mode: compiler.Assisted}, "host", "server").callEnclave()
}
