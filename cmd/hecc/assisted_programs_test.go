//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/testmodels"
)

// deployment is a folder that hecc compile --mode assisted wrote, with its commands built and its host running.
type deployment struct {
	shell
	program *compiler.Program
	spec    *assisted.Spec
	host    *process
	// inputs are the samples of x.npz.
	inputs [][][]float64
}

func sampleTensors(tensors []assisted.Tensor) (converted []samples.Tensor) {
	for _, t := range tensors {
		converted = append(converted, samples.Tensor(t))
	}
	return converted
}

// deploy takes the first samples of a file.
func (s shell) deploy(model, inputs string, count int) *deployment {
	s.t.Helper()
	program, err := compiler.Compile(s.t.Context(), model, compiler.Options{Mode: compiler.Assisted})
	s.check(err)
	s.check(program.Write(s.t.Context(), s.path("out")))
	d := &deployment{shell: s.in("out"), program: program, spec: &program.Assisted().Plan.Spec}
	in := sampleTensors(d.spec.Inputs)
	d.inputs, err = samples.Read(inputs, in, count)
	s.check(err)
	s.check(samples.Write(d.path("x.npz"), in, d.inputs))
	d.run("go", "build", "-trimpath", quickLink, "-o", "bin/", "./cmd/client", "./cmd/server", "./cmd/host")
	d.host = d.start("host.log", d.path("bin/host"), "serve", "--weights", "weights.bin", "--listen", "127.0.0.1:0")
	return d
}

func (s shell) deploySmallModel() *deployment {
	s.t.Helper()
	m := testmodels.New(1)
	features := m.Input("x", testmodels.Dynamic, 2, 6, 6).Then("Conv", m.Weights(4, 2, 3, 3), m.Weights(4)).Named("/conv").Then("Relu").
		Then("MaxPool").With("kernel_shape", []int{2, 2}).With("strides", []int{2, 2}).Then("Flatten")
	m.Output("y", features.Then("MatMul", m.Weights(16, 5)).Then("Softmax"))
	model, err := m.Save(s.dir)
	s.check(err)
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][][]float64, 32)
	for i := range rows {
		rows[i] = [][]float64{make([]float64, 72)}
		for j := range rows[i][0] {
			rows[i][0][j] = random.NormFloat64()
		}
	}
	s.check(samples.Write(s.path("calibration.npy"), []samples.Tensor{{Name: "x", Shape: []int{2, 6, 6}, Batched: true}}, rows))
	return s.deploy(model, s.path("calibration.npy"), 5)
}

func (d *deployment) simulate(flags ...string) *process {
	d.t.Helper()
	return d.start("log", d.path("bin/server"), append([]string{"serve", "--enclave", "simulated", "--weights", "weights.bin", "--listen", "127.0.0.1:0",
		"--host", d.host.address, "--idle", "1h"}, flags...)...)
}

// infer runs the client on x.npz, and holds its output to the reference interpreter's.
func (d *deployment) infer(enclave, output string) error {
	if said, status := d.try(d.path("bin/client"), "infer", "--server", enclave, "--simulated-enclave", "--input", "x.npz", "--output", output); status != 0 {
		return fmt.Errorf("the client's exit status is %d\n%s", status, said)
	}
	got, err := samples.Read(d.path(output), sampleTensors(d.spec.Outputs), 0)
	if err != nil || len(got) != len(d.inputs) {
		return errors.Join(err, fmt.Errorf("the client wrote %d rows", len(got)))
	}
	for i, row := range got {
		err = errors.Join(err, d.compare(i, row...))
	}
	return err
}

func (d *deployment) compare(sample int, got ...[]float64) error {
	want, err := d.program.Plaintext().Run(d.inputs[sample])
	if err != nil {
		return err
	}
	var wrong, total float64
	found := slices.Concat(got...)
	for i, y := range slices.Concat(want...) {
		wrong, total = wrong+(found[i]-y)*(found[i]-y), total+y*y
	}
	if !(math.Sqrt(wrong/total) < compiler.DefaultTolerance) {
		return fmt.Errorf("sample %d is off by %.2g", sample+1, math.Sqrt(wrong/total))
	}
	return nil
}

// usesTheClientPackage answers the sample in its second argument both ways, and then one that is far out of range.
const usesTheClientPackage = `package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"hecc.local/model/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	var in client.Input
	must(0, json.Unmarshal([]byte(os.Args[2]), &in.X))
	var enclave *client.Connection = must(client.Dial(ctx, client.Config{Server: os.Args[1], Policy: must(client.SimulatedPolicy())}))
	first := must(client.Infer(ctx, enclave, in))
	var reply client.Reply = must(client.Send(ctx, enclave, in))
	in.X[0] = 1e12
	far := must(client.Send(ctx, enclave, in))
	enclave.Close()
	if _, err := far.Output(); !errors.Is(err, client.ErrOutOfRange) {
		panic(err)
	}
	must(0, json.NewEncoder(os.Stdout).Encode([]client.Output{first, must(reply.Output())}))
}
`

func TestAssistedProgramsMatchTheInterpreter(t *testing.T) {
	d := newShell(t).deploySmallModel()
	enclave := d.simulate()
	d.check(d.infer(enclave.address, "y.npz"))
	if !bytes.Contains(d.read("internal/plan/plan.go"), []byte(`// "/conv" (Conv)`)) {
		t.Error("the plan does not name its nodes")
	}

	d.write("main.go", usesTheClientPackage)
	sample, err := json.Marshal(d.inputs[0][0])
	d.check(err)
	var outputs [2]struct{ Y []float64 }
	d.check(json.Unmarshal([]byte(d.run("go", "run", "-trimpath", ".", enclave.address, string(sample))), &outputs))
	d.check(errors.Join(d.compare(0, outputs[0].Y), d.compare(0, outputs[1].Y)))
	enclave.stop()
}

func TestGramineRunsTheAssistedEnclave(t *testing.T) {
	d := gramineShell(t, "gramine-direct", "gramine-manifest", "gramine-manifest-check", "gramine-sgx-sign", "gramine-sgx-sigstruct-view").deploySmallModel()
	d.enclave("build", "--simulated")
	d.check(os.Link(d.path("weights.bin"), d.path("enclave/data/weights.bin")))
	d.write("enclave/data/settings.json", fmt.Sprintf(`{"serve": {"listen": "127.0.0.1:0", "host": %q}}`, d.host.address))
	address, stop := d.startEnclave()
	var clients sync.WaitGroup
	for i := range 8 {
		clients.Go(func() {
			if err := d.infer(address, fmt.Sprintf("y%d.npz", i)); err != nil {
				t.Errorf("%v\n%s", err, d.read("log"))
			}
		})
	}
	clients.Wait()
	stop()

	d.measure()
	manifest := string(d.read("enclave/server.manifest.sgx"))
	for _, setting := range []string{`enclave_size = "4096M"`, `"128MiB"`, `"sgx"`, `remote_attestation = "dcap"`} {
		if !strings.Contains(manifest, setting) {
			t.Errorf("the manifest lacks %s", setting)
		}
	}
	if !bytes.Contains(d.read("enclave/policy.json"), []byte(d.spec.ID)) {
		t.Error("the policy does not name the program")
	}
}
