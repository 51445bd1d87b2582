package compiler_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/programfile"
	"github.com/hecc/hecc/testmodels"
)

// dataOwner has made its keys from a program file, and knows nothing else of any compile.
type dataOwner struct {
	*runtime.Program
	secret *runtime.SecretKey
	keys   bytes.Buffer
}

func newDataOwner(t *testing.T, dir string) *dataOwner {
	t.Helper()
	c := &dataOwner{Program: orFail(programfile.Read(filepath.Join(dir, "program.json"), programfile.Pin{}))(t).Program()}
	c.secret = orFail(c.NewSecretKey())(t)
	orFail(0, c.WriteKeys(t.Context(), &c.keys, c.secret))(t)
	return c
}

// serverOf loads a program's weights from their file, and a client's keys. Its function passes messages through their files too.
func (c *dataOwner) serverOf(t *testing.T, compiled *compiler.Program) func(batch ...[][]float64) ([][][]float64, []error) {
	t.Helper()
	server := orFail(runtime.NewProgram(compiled.CompactIR().Spec))(t)
	constants, _ := compiled.CompactIR().Constants()
	var file bytes.Buffer
	hash := orFail(runtime.WriteWeights(&file, constants))(t)
	weights := orFail(server.OpenWeights(t.Context(), bytes.NewReader(file.Bytes()), hash))(t)
	keys := orFail(server.OpenKeys(t.Context(), bytes.NewReader(c.keys.Bytes())))(t)
	send := func(from, to *runtime.Program, m *runtime.Message) *runtime.Message {
		var file bytes.Buffer
		w := from.NewMessageWriter(&file)
		orFail(0, w.Write(m))(t)
		orFail(0, w.Close())(t)
		return orFail(orFail(to.NewMessageReader(&file))(t).Next())(t)
	}
	return func(batch ...[][]float64) ([][][]float64, []error) {
		request, _, err := c.EncryptBatch(c.secret, batch)
		orFail(0, err)(t)
		response := orFail(server.Evaluate(t.Context(), compiled.CompactIR().Circuit(nil), weights, keys, send(c.Program, server, request), runtime.Options{}))(t)
		outputs, flags, err := c.DecryptBatch(c.secret, send(server, c.Program, response))
		orFail(0, err)(t)
		return outputs, flags
	}
}

// wantAnswers holds a client's first output for some samples to the plaintext model's, within a share of how much that varies.
func (c *dataOwner) wantAnswers(t *testing.T, compiled *compiler.Program, samples [][][]float64) {
	t.Helper()
	lo, hi := math.Inf(1), math.Inf(-1)
	var want [][]float64
	for _, sample := range samples {
		want = append(want, orFail(compiled.Plaintext().Run(sample))(t)[0])
		for _, y := range want[len(want)-1] {
			lo, hi = min(lo, y), max(hi, y)
		}
	}
	ask, size := c.serverOf(t, compiled), new(c.Spec()).BatchSize()
	for first := 0; first < 2*size; first += size {
		got, flags := ask(samples[first : first+size]...)
		for s := range size {
			orFail(0, flags[s])(t)
			for e, y := range want[first+s] {
				if !(math.Abs(got[s][0][e]-y) <= compiler.DefaultTolerance*(hi-lo)) {
					t.Fatalf("sample %d gives %v, want %v", first+s, got[s][0], want[first+s])
				}
			}
		}
	}
}

// trained is a model in a folder, beside its calibration samples.
type trained struct {
	path    string
	samples [][][]float64
}

// train draws the samples of a model whose one input is x from lo to hi.
func train(t *testing.T, m *testmodels.Model, width int, lo, hi float64) trained {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(width), math.Float64bits(hi)))
	var samples [][][]float64
	for range 200 {
		x := make([]float64, width)
		for i := range x {
			x[i] = float64(float32(lo + (hi-lo)*random.Float64()))
		}
		samples = append(samples, [][]float64{x})
	}
	return saveTrained(t, m, samples)
}

func saveTrained(t *testing.T, m *testmodels.Model, samples [][][]float64) trained {
	t.Helper()
	dir := t.TempDir()
	var text []byte
	for _, sample := range samples {
		text = fmt.Appendf(text, "%s\n", bytes.ReplaceAll(bytes.Trim(fmt.Append(nil, sample[0]), "[]"), []byte(" "), []byte(",")))
	}
	orFail(0, os.WriteFile(filepath.Join(dir, "calibration.csv"), text, 0o666))(t)
	return trained{orFail(m.Save(dir))(t), samples}
}

func (m trained) compile(t *testing.T, options compiler.Options) (*compiler.Program, error) {
	return compiler.Compile(t.Context(), m.path, options)
}

// publish returns the folder of a compile.
func (m trained) publish(t *testing.T, options compiler.Options) string {
	t.Helper()
	dir := t.TempDir()
	orFail(0, orFail(m.compile(t, options))(t).Write(t.Context(), dir))(t)
	return dir
}

// network has a layer of each width, with an activation after all but the last.
func network(seed uint64, activation string, widths ...int) *testmodels.Model {
	m := testmodels.New(seed)
	x := m.Input("x", testmodels.Dynamic, widths[0])
	for i, width := range widths[1:] {
		if x = x.Then("MatMul", m.Weights(widths[i], width)); i == len(widths)-2 {
			break
		}
		if activation == "Mul" {
			x = x.Then(activation, x)
		} else {
			x = x.Then(activation)
		}
	}
	return m.Output("y", x)
}

func TestAProgramsIDIsTheHashOfItsFile(t *testing.T) {
	for _, mode := range []compiler.Mode{compiler.FHE, compiler.Assisted} {
		dir := train(t, network(1, "Tanh", 4, 3), 4, -1, 1).publish(t, compiler.Options{Mode: mode})
		hashOf := func(name string) string {
			return fmt.Sprintf("%x", sha256.Sum256(orFail(os.ReadFile(filepath.Join(dir, name)))(t)))
		}
		var report compiler.Report
		orFail(0, json.Unmarshal(orFail(os.ReadFile(filepath.Join(dir, "plan.json")))(t), &report))(t)
		if report.Program != hashOf("program.json") || report.Revision != hashOf("weights.bin") {
			t.Errorf("in %s mode the program is %s and the revision %s", mode, report.Program, report.Revision)
		}
	}
}
