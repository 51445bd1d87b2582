// Package servetest is a small model and its clients, for the tests of serving.
package servetest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

// Token is a valid bearer token.
const Token = "0123456789abcdef0123"

// Spec is that of y = (x0 + 2·x1 + 1, x1 - x0). Inputs may lie in [-8, 8], and outputs overflow beyond 12.
func Spec() runtime.Spec {
	all := func(x float64) runtime.Spread { return runtime.Spread{Values: []float64{x}} }
	layout := runtime.Layout{Period: 2, Count: 1, Runs: []runtime.Run{{Length: 2, Stride: 1}}}
	return runtime.Spec{
		ID: "aa",
		Parameters: runtime.ParametersLiteral{
			LogN: 12, Q: []uint64{34359697409, 268460033}, P: []uint64{68719403009}, Special: []int{1, 1}, Scale: 1 << 28,
		},
		Keys: []runtime.Key{{Kind: runtime.Rotation, Step: 1, Level: 1}},
		Inputs: []runtime.Input{{Name: "x", Shape: []int{2}, Batched: true, Level: 1, Layout: layout,
			Shift: all(0), Scale: all(1), Lo: all(-8), Hi: all(8), Calibrated: true}},
		Results: []runtime.Result{{Size: 2, Layout: layout, Limit: 12, Grid: 0x1p-8, Scale: 1}},
		Outputs: []runtime.Output{{Name: "y", Shape: []int{2}, Batched: true}},
	}
}

// BulkySpec is Spec with unused keys, so that a key file has three parts.
func BulkySpec() runtime.Spec {
	spec := Spec()
	for step := 2; step <= 100; step++ {
		spec.Keys = append(spec.Keys, runtime.Key{Kind: runtime.Rotation, Step: step, Level: 1})
	}
	return spec
}

// WriteWeights writes the model's weights, which are its own with a bias of 1, and returns their hash.
func WriteWeights(w io.Writer, bias float64) (string, error) {
	pair := func(a, b float64) runtime.Vector { return runtime.Vector{Values: []float64{a, b}} }
	return runtime.WriteWeights(w, []runtime.Constant{&runtime.LinearMap{
		Level: 1, Width: 2, Period: 2, Count: 1, Bias: []runtime.Vector{pair(bias, 0)},
		Diagonals: []runtime.Diagonal{{Values: pair(1, 1)}, {Baby: 1, Values: pair(2, -1)}},
	}})
}

// Model returns the model under Spec, or a variation of it.
func Model(spec runtime.Spec) serve.Model {
	p, err := runtime.NewProgram(spec)
	hash, hashErr := WriteWeights(io.Discard, 1)
	if err := errors.Join(err, hashErr); err != nil {
		panic(err)
	}
	return serve.Model{Program: p, WeightsSHA256: hash, Circuit: func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		return []*runtime.Value{e.Linear(0, in[0])}
	}}
}

// Endless returns a model whose evaluations keep working until they are released or cancelled.
func Endless() (m serve.Model, release func()) {
	m = Model(Spec())
	circuit, released := m.Circuit, make(chan struct{})
	m.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		for {
			select {
			case <-released:
				return circuit(e, in)
			case <-time.After(5 * time.Millisecond):
			}
			// An evaluator that has failed gives no value.
			if out := circuit(e, in); out[0] == nil {
				return out
			}
		}
	}
	return m, sync.OnceFunc(func() { close(released) })
}

// Must ends a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WeightsFile writes weights with some bias to a temporary file, encrypted unless the key is nil.
func WeightsFile(t testing.TB, bias float64, key *sealed.Key) string {
	t.Helper()
	var plain, encrypted bytes.Buffer
	_, err := WriteWeights(&plain, bias)
	Must(t, err)
	content := plain.Bytes()
	if key != nil {
		w := sealed.NewWriter(&encrypted, key)
		_, err := w.Write(content)
		Must(t, errors.Join(err, w.Close()))
		content = encrypted.Bytes()
	}
	path := filepath.Join(t.TempDir(), "weights")
	Must(t, os.WriteFile(path, content, 0o666))
	return path
}

// Flip changes a bit in the middle of a file, in place.
func Flip(t testing.TB, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	content[len(content)/2] ^= 1
	Must(t, os.WriteFile(path, content, 0o666))
}

// Client has keys of its own.
type Client struct {
	Program *runtime.Program
	Secret  *runtime.SecretKey
	Keys    []byte
	Name    protocol.Digest
}

// NewClient makes fresh keys.
func NewClient(t testing.TB, p *runtime.Program) *Client {
	t.Helper()
	secret, err := p.NewSecretKey()
	Must(t, err)
	var keys bytes.Buffer
	Must(t, p.WriteKeys(t.Context(), &keys, secret))
	return &Client{p, secret, keys.Bytes(), sha256.Sum256(keys.Bytes())}
}

// Connect uploads the client's keys.
func (c *Client) Connect(t testing.TB, config remote.Config) (*remote.Connection, error) {
	config.Credential = cmp.Or(config.Credential, c.Secret.Credential())
	connection, err := remote.Connect(t.Context(), c.Program, config, bytes.NewReader(c.Keys))
	if err == nil {
		t.Cleanup(connection.Close)
	}
	return connection, err
}

// Ask has a server evaluate one sample, and holds the answer to the model's formula.
func (c *Client) Ask(ctx context.Context, server *remote.Connection, x0, x1 float64) error {
	request, err := c.Program.Encrypt(c.Secret, [][]float64{{x0, x1}})
	if err != nil {
		return err
	}
	response, _, err := server.Evaluate(ctx, request)
	if err != nil {
		return err
	}
	return c.Check(response, x0, x1)
}

// Submit leaves one sample with a server.
func (c *Client) Submit(t testing.TB, server *remote.Connection, x0, x1 float64) remote.Job {
	t.Helper()
	job, err := server.Submit(t.Context(), c.Request(t, x0, x1))
	Must(t, err)
	return job
}

// Fetch holds a job's answer to the model's formula.
func (c *Client) Fetch(ctx context.Context, server *remote.Connection, job remote.Job, x0, x1 float64) error {
	response, _, err := server.Fetch(ctx, job)
	if err != nil {
		return err
	}
	return c.Check(response, x0, x1)
}

// Request encrypts one sample.
func (c *Client) Request(t testing.TB, x0, x1 float64) *runtime.Message {
	t.Helper()
	request, err := c.Program.Encrypt(c.Secret, [][]float64{{x0, x1}})
	Must(t, err)
	return request
}

// Check holds a response to the model's formula.
func (c *Client) Check(response *runtime.Message, x0, x1 float64) error {
	y, err := c.Program.Decrypt(c.Secret, response)
	if err == nil && math.Hypot(y[0][0]-(x0+2*x1+1), y[0][1]-(x1-x0)) > 0.01 {
		return fmt.Errorf("the answer to (%v, %v) is %v", x0, x1, y[0])
	}
	return err
}
