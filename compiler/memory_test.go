package compiler_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"strconv"
	"testing"
	"time"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/testmodels"
)

// orFail returns a value, and ends the test that has met an error.
func orFail[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// budgeted is a network of squares, with one client whose keys and request serve under any budget.
type budgeted struct {
	model   string
	loose   *compiler.Program
	keys    bytes.Buffer
	request *runtime.Message
}

func newBudgeted(t *testing.T, width int) *budgeted {
	t.Helper()
	m := testmodels.New(1)
	x := m.Input("x", testmodels.Dynamic, width)
	for range 2 {
		x = x.Then("MatMul", m.Weights(width, width))
		x = x.Then("Mul", x)
	}
	b := &budgeted{model: orFail(m.Output("y", x.Then("MatMul", m.Weights(width, 8))).Save(t.TempDir()))(t)}
	b.loose = orFail(b.compile(t, 0))(t)
	client := orFail(runtime.NewProgram(b.loose.IR().Spec))(t)
	secret := orFail(client.NewSecretKey())(t)
	orFail(0, client.WriteKeys(t.Context(), &b.keys, secret))(t)
	sample := make([]float64, width)
	for i := range sample {
		sample[i] = math.Sin(float64(i))
	}
	b.request = orFail(client.Encrypt(secret, [][]float64{sample}))(t)
	return b
}

func (b *budgeted) compile(t *testing.T, budget int64) (*compiler.Program, error) {
	return compiler.Compile(t.Context(), b.model, compiler.Options{Memory: budget})
}

// least returns the budget that a refusal recommends.
func (b *budgeted) least(t *testing.T) int64 {
	t.Helper()
	_, err := b.compile(t, 1<<20)
	match := regexp.MustCompile(`\n  hint: pass --memory (\d+)MiB`).FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		t.Fatalf("a budget of 1 MiB gives %v", err)
	}
	return orFail(strconv.ParseInt(match[1], 10, 64))(t) << 20
}

func (b *budgeted) file(t *testing.T, messages ...*runtime.Message) []byte {
	t.Helper()
	var file bytes.Buffer
	w := orFail(runtime.NewProgram(b.loose.IR().Spec))(t).NewMessageWriter(&file)
	for _, m := range messages {
		orFail(0, w.Write(m))(t)
	}
	orFail(0, w.Close())(t)
	return file.Bytes()
}

// respond evaluates the request, and checks that it makes exactly the plan's reads.
func (b *budgeted) respond(t *testing.T, compiled *compiler.Program) []byte {
	t.Helper()
	spec := compiled.IR().Spec
	server := orFail(runtime.NewProgram(spec))(t)
	constants, _ := compiled.IR().Constants()
	weights := orFail(server.NewWeights(t.Context(), constants))(t)
	keys := orFail(server.OpenKeys(t.Context(), bytes.NewReader(b.keys.Bytes())))(t)
	var usage runtime.Usage
	response := orFail(server.Evaluate(t.Context(), compiled.IR().Circuit(nil), weights, keys, b.request, runtime.Options{Usage: &usage}))(t)
	var planned int64
	for _, read := range spec.Memory.Reads {
		key := spec.Keys[read.Key]
		key.Level = read.Level
		planned += server.Parameters().KeyBytes(key)
	}
	if usage.DiskBytes != planned {
		t.Errorf("it read %d bytes of keys from disk, and the plan has %d", usage.DiskBytes, planned)
	}
	return b.file(t, response)
}

func TestEveryBudgetFromTheLeastGivesTheSameCiphertext(t *testing.T) {
	b := newBudgeted(t, 48)
	least, loose := b.least(t), b.loose.Report()
	if _, err := b.compile(t, least-1<<20); err == nil {
		t.Errorf("1 MiB under the least budget of %d bytes is accepted", least)
	}
	want, cost := b.respond(t, b.loose), math.Inf(1)
	for step := range int64(3) {
		budget := least + step*(loose.PredictedPeakBytes-least)/3
		tight := orFail(b.compile(t, budget))(t)
		report, plan := tight.Report(), tight.IR().Spec.Memory
		if report.Program != loose.Program || !bytes.Equal(b.respond(t, tight), want) {
			t.Errorf("a budget of %d changes the program's ID or its response", budget)
		}
		if report.PredictedPeakBytes > budget || plan.Peak(1, 1) > budget || step == 0 && len(plan.OnDisk) == 0 {
			t.Errorf("a budget of %d gives a peak of %d with %d keys on disk", budget, report.PredictedPeakBytes, len(plan.OnDisk))
		}
		extra := report.PredictedSeconds - loose.PredictedSeconds
		if !(0 < extra && extra < cost) {
			t.Errorf("a budget of %d costs %g s, and the one below it %g s", budget, extra, cost)
		}
		cost = extra
	}
}

func TestAServerStaysNearItsPredictedPeak(t *testing.T) {
	if testing.Short() || goruntime.GOOS != "linux" {
		t.Skip("it builds a server, and reads its memory from /proc")
	}
	b, dir := newBudgeted(t, 200), t.TempDir()
	requests := b.file(t, b.request, b.request, b.request, b.request)
	orFail(0, os.WriteFile(filepath.Join(dir, "keys"), b.keys.Bytes(), 0o600))(t)
	orFail(0, os.WriteFile(filepath.Join(dir, "requests"), requests, 0o600))(t)
	for _, budget := range []int64{compiler.DefaultMemory, b.least(t)} {
		program := orFail(b.compile(t, budget))(t)
		orFail(0, program.Write(t.Context(), filepath.Join(dir, "out")))(t)
		// Without the folder's name in it, the runtime's copy is found in the build cache.
		build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", "../server", "./cmd/server")
		build.Dir, build.Env = filepath.Join(dir, "out"), append(os.Environ(), "GOPROXY=off", "GOFLAGS=-buildvcs=false", "GOWORK=off")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		server := exec.CommandContext(t.Context(), filepath.Join(dir, "server"), "eval", "--threads", "2",
			"--weights", "out/weights.bin", "--keys", "keys", "--input", "requests", "--output", "responses")
		server.Dir, server.Env = dir, append(os.Environ(), "GOMEMLIMIT=", "GOGC=")
		measured, predicted := peakOf(t, server), program.Report().PredictedPeakBytes
		t.Logf("budget %d MiB: predicted %d MiB, measured %d MiB", budget>>20, predicted>>20, measured>>20)
		if measured > budget || math.Abs(float64(measured)/float64(predicted)-1) > 0.2 {
			t.Errorf("a budget of %d bytes gives a peak of %d, and %d was predicted", budget, measured, predicted)
		}
	}
}

// peakOf runs a command and returns its peak resident memory. The figure that wait gives would
// include this process's, from before the exec.
func peakOf(t *testing.T, command *exec.Cmd) (peak int64) {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	orFail(0, command.Start())(t)
	done, highWater := make(chan error), regexp.MustCompile(`VmHWM:\s+(\d+) kB`)
	path := fmt.Sprintf("/proc/%d/status", command.Process.Pid)
	go func() { done <- command.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				t.Fatalf("%v\n%s", err, &stderr)
			}
			return peak
		case <-time.After(2 * time.Millisecond):
		}
		status, _ := os.ReadFile(path) // it is gone once the command is
		if match := highWater.FindSubmatch(status); match != nil {
			peak = max(peak, orFail(strconv.ParseInt(string(match[1]), 10, 64))(t)<<10)
		}
	}
}
