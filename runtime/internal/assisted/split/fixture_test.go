package split_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"io"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/testmodels"
)

var update = flag.Bool("update", false, "write the fixtures of the current formats")

// fixture is a program as a release wrote it, with one sample.
type fixture struct {
	Plan          assisted.Plan
	Input, Output [][]float64
	RepliesSHA256 [sha256.Size]byte
}

const fixtures = "testdata/v1/"

// recording plays back an enclave's messages, and keeps the host's.
type recording struct {
	io.Reader
	bytes.Buffer
}

func (r *recording) Read(b []byte) (int, error) { return r.Reader.Read(b) }
func (r *recording) Close() error               { return nil }

func repliesTo(t *testing.T, host *split.Host, requests []byte) [sha256.Size]byte {
	t.Helper()
	r := &recording{Reader: bytes.NewReader(requests)}
	must(t, host.Serve(t.Context(), r))
	return sha256.Sum256(r.Bytes())
}

func writeFixtures(t *testing.T) {
	m := testmodels.New(1)
	y := m.Input("x", 1, 2, 5, 5).Then("Conv", m.Weights(2, 2, 3, 3), m.Weights(2)).With("strides", []int{2, 1}).Then("Relu")
	s := newSiteFor(t, m.Output("y", y.Then("Transpose").Then("Softmax").With("axis", 0)), compiler.Options{})
	f := fixture{Plan: *s.plan, Input: [][]float64{sample(1)[0][:50]}}
	var err error
	f.Output, err = s.Plaintext().Run(f.Input)
	must(t, err)
	c := s.connect(t, nil)
	_, err = c.ask(t.Context(), t, f.Input)
	must(t, err)
	requests := slices.Concat(c.seen()...)
	f.RepliesSHA256 = repliesTo(t, s.host, requests)
	text, err := json.Marshal(f)
	must(t, err)
	must(t, os.MkdirAll(fixtures, 0o777))
	for name, data := range map[string][]byte{"program.json": text, "weights.bin": s.weights, "requests.bin": requests} {
		must(t, os.WriteFile(fixtures+name, data, 0o666))
	}
}

// A released plan must go on working with its weights, and with an enclave of that release.
func TestFixtures(t *testing.T) {
	if *update {
		writeFixtures(t)
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(fixtures + name)
		must(t, err)
		return data
	}
	var f fixture
	must(t, json.Unmarshal(read("program.json"), &f))
	s := &site{plan: &f.Plan, weights: read("weights.bin")}
	s.start(t)
	if repliesTo(t, s.host, read("requests.bin")) != f.RepliesSHA256 {
		t.Error("the host's replies to the stored requests have changed")
	}
	reply, err := s.connect(t, nil).ask(t.Context(), t, f.Input)
	must(t, err)
	got, err := f.Plan.Spec.Reply(reply)
	if err != nil || !slices.EqualFunc(got[0], f.Output[0], func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("got %v, %v, want %v", got, err, f.Output)
	}
}
