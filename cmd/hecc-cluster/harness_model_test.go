package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/runtime/serve"
	"github.com/hecc/hecc/testmodels"
)

// model is a compiled folder that tests share, with samples and their right answers.
type model struct {
	dir              string
	compiled         *compiler.Program
	program          *runtime.Program
	inputs, expected [][][]float64
	build            func() error
}

func (m *model) path(name string) string { return filepath.Join(m.dir, name) }

// built returns the path of the generated "client" or "server".
func (m *model) built(t testing.TB, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("builds generated code")
	}
	must(t, m.build())
	return m.path(filepath.Join("bin", name))
}

var models sync.Map

// compile makes each model once. Source returns its file, and sets its samples.
func compile(t testing.TB, name string, source func(*model) (string, error)) *model {
	t.Helper()
	once, _ := models.LoadOrStore(name, sync.OnceValues(func() (*model, error) {
		ctx, m := context.Background(), &model{dir: filepath.Join(scratch, name)}
		m.build = sync.OnceValue(func() error {
			return process.Go(ctx, m.dir, []string{"GOWORK=off"}, "build", "-trimpath", "-ldflags=-w", "-o", "bin/", "./cmd/client", "./cmd/server")
		})
		file, err := source(m)
		if err != nil {
			return nil, err
		}
		if m.compiled, err = compiler.Compile(ctx, file, compiler.Options{}); err != nil {
			return nil, err
		}
		m.program, err = runtime.NewProgram(m.compiled.IR().Spec)
		return m, errors.Join(err, m.compiled.Write(ctx, m.dir))
	}))
	m, err := once.(func() (*model, error))()
	must(t, err)
	return m
}

// tiny is y = (x0 + 2·x1, x1 - x0).
func tiny(t testing.TB) *model { return tinyWith(t, 2) }

// tinyWith is y = (x0 + weight·x1, x1 - x0), a program of its own for each weight.
func tinyWith(t testing.TB, weight float64) *model {
	return compile(t, fmt.Sprint("tiny", weight), func(m *model) (string, error) {
		for i := range 9 {
			x0, x1 := float64(i)/4-1, 0.9-float64(i*i)/40
			m.inputs, m.expected = append(m.inputs, [][]float64{{x0, x1}}), append(m.expected, [][]float64{{x0 + weight*x1, x1 - x0}})
		}
		source := testmodels.New(1)
		source.Output("y", source.Input("x", 1, 2).Then("MatMul", source.Floats([]float64{1, -1, weight, 1}, 2, 2)))
		if err := os.MkdirAll(m.dir+"-source", 0o777); err != nil {
			return "", err
		}
		return source.Save(m.dir + "-source")
	})
}

// trained is one of the image classifiers in HECC_SHARED, with onnxruntime's answers.
func trained(t testing.TB, name string) *model {
	shared := os.Getenv("HECC_SHARED")
	if shared == "" || testing.Short() {
		t.Skip("needs HECC_SHARED, and is not short")
	}
	return compile(t, name, func(m *model) (string, error) {
		dir := filepath.Join(shared, "models", name)
		var errs [2]error
		m.inputs, errs[0] = samples.Read(filepath.Join(dir, "inputs.npy"), []samples.Tensor{{Name: "x", Shape: []int{1, 28, 28}, Batched: true}}, 0)
		m.expected, errs[1] = samples.Read(filepath.Join(dir, "expected.npy"), []samples.Tensor{{Name: "y", Shape: []int{10}, Batched: true}}, 0)
		return filepath.Join(dir, "model.onnx"), errors.Join(errs[:]...)
	})
}

var loopback = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxIdleConnsPerHost: 64}

// testServer is a real server, behind a proxy at which a test can interfere.
type testServer struct {
	address, direct, state string
	// evaluations counts the requests for one that have reached the proxy.
	evaluations atomic.Int32
	// held counts those that hold keeps waiting.
	held        atomic.Int32
	interfering atomic.Pointer[interference]
}

// interference returns true if it has answered a request in place of the server.
type interference func(w http.ResponseWriter, r *http.Request) bool

func (s *testServer) interfere(i interference) { s.interfering.Store(&i) }

func isEvaluation(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/v1/evaluate/") }

// server starts one in this process. It runs one evaluation at a time, unless a change says otherwise.
func (c *cluster) server(changes ...func(*serve.Config)) *testServer {
	t, m := c.t, c.model
	t.Helper()
	config := serve.Config{Weights: m.path("weights.bin"), State: t.TempDir(), Limits: serve.Limits{Evaluations: 1}}
	for _, change := range changes {
		change(&config)
	}
	weights, err := os.ReadFile(config.Weights)
	must(t, err)
	service, err := serve.New(t.Context(), serve.Model{Program: m.program, Circuit: m.compiled.IR().Circuit(nil), WeightsSHA256: fmt.Sprintf("%x", sha256.Sum256(weights))}, config)
	must(t, err)
	listener, err := net.Listen("tcp", anyPort)
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = service.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)

	s := proxied(t, listener.Addr().String())
	s.state = config.State
	return s
}

func proxied(t testing.TB, server string) *testServer {
	s := &testServer{direct: server}
	s.interfere(nil)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.direct})
	proxy.Transport, proxy.ErrorLog = loopback, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isEvaluation(r) {
			s.evaluations.Add(1)
		}
		if interfere := *s.interfering.Load(); interfere == nil || !interfere(w, r) {
			// The start of an answer closes the request's body, which the proxy might still be reading.
			rewind(r)
			proxy.ServeHTTP(w, r)
		}
	}))
	front.Config.ErrorLog = proxy.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)
	s.address = front.Listener.Addr().String()
	return s
}

// rewind reads a request's body, and leaves it to be read again.
func rewind(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// hold keeps each evaluation waiting until release, or until its worker hangs up.
func (s *testServer) hold() (release func()) {
	released := make(chan struct{})
	s.interfere(func(_ http.ResponseWriter, r *http.Request) bool {
		if !isEvaluation(r) {
			return false
		}
		rewind(r)
		s.held.Add(1)
		defer s.held.Add(-1)
		select {
		case <-released:
			return false
		case <-r.Context().Done():
			return true
		}
	})
	return func() { close(released) }
}
