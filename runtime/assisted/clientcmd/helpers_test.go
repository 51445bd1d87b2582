//go:build unix

package clientcmd_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/client"
	"github.com/hecc/hecc/runtime/assisted/clientcmd"
	"github.com/hecc/hecc/runtime/assisted/hostcmd"
	"github.com/hecc/hecc/runtime/assisted/servercmd"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
	"github.com/hecc/hecc/runtime/samples"
)

// TestMain lets this binary stand in for the generated commands.
func TestMain(m *testing.M) {
	role := os.Getenv(servetest.RoleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	sgxtest.Inherit()
	p := tiny
	role, other := strings.CutPrefix(role, "other-")
	if other {
		p = retrained
	}
	switch role {
	case "server":
		servercmd.Main(&p.Plan)
	case "host":
		hostcmd.Main(&p.Plan)
	default:
		clientcmd.Main(&p.Plan.Spec)
	}
}

var (
	must, run, launch = servetest.Must, servetest.Run, servetest.Launch

	tiny, retrained = twice(1, 2, -1, 1), twice(1, 2, -1, 3)
	spec            = &tiny.Plan.Spec
)

// twice has the host multiply by a matrix, and by the same again. Its fuse blows past 100, and its
// budget holds four connections.
func twice(matrix ...int32) *assisted.Program {
	shape, packing := []int{1, 2}, assisted.Packing{Lanes: 1, Inputs: 2, Outputs: 2}
	p := &assisted.Program{
		Plan: assisted.Plan{
			Spec: assisted.Spec{
				Inputs:  []assisted.Tensor{{Name: "x", Shape: []int{2}, Batched: true}},
				Outputs: []assisted.Tensor{{Name: "y", Shape: []int{2}, Batched: true}},
			},
			LogN: 11, Prime: 70368744067073,
			Ops: []assisted.Op{
				{Kind: "input", Shape: shape},
				{Kind: "host", Args: []int{0}, Shape: shape, Limit: 100},
				{Kind: "host", Args: []int{1}, Shape: shape, Limit: 100},
			},
			Results:  []int{2},
			Products: []assisted.Product{{Batch: 1, Groups: 1, Inputs: 2, Outputs: 2, Packing: packing, WeightBits: 2}},
			Memory:   assisted.Memory{Budget: 128 << 20, Shared: 32 << 20, Connection: 20 << 20},
		},
		Constants: []assisted.Constant{{Floats: []float64{1, 1}}},
		Matrices:  [][]int32{matrix},
	}
	p.Plan.Weights = fmt.Sprintf("%x", sha256.Sum256(weightsOf(p)))
	p.Plan.Spec.ID = p.Plan.Weights
	return p
}

// answer is what tiny computes.
func answer(x []float64) []float64 { return []float64{4*x[1] - x[0], -2*x[0] - x[1]} }

func near(got, want []float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 })
}

func weightsOf(p *assisted.Program) []byte {
	var file bytes.Buffer
	if err := p.WriteWeights(&file); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

// setUp moves to a folder with the weights, a token and three samples, and starts a host.
func setUp(t *testing.T) (host *servetest.Daemon) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "weights.bin", string(weightsOf(tiny)))
	write(t, "token", servetest.Token+"\n")
	write(t, "x.csv", "1,2\n-3,0.5\n0,0\n")
	return launch(t, "host serve --weights weights.bin --listen 127.0.0.1:0")
}

const serve = "server serve --enclave simulated --weights weights.bin --listen 127.0.0.1:0 --host "

func infer(enclave string) string {
	return "client infer --simulated-enclave --input x.csv --server " + enclave
}

// readOutputs returns the rows of y.npy, and removes it.
func readOutputs(t *testing.T) [][][]float64 {
	t.Helper()
	rows, err := samples.Read("y.npy", []samples.Tensor{samples.Tensor(spec.Outputs[0])}, 0)
	must(t, errors.Join(err, os.Remove("y.npy")))
	return rows
}

// wantAnswers runs a client on the samples of setUp.
func wantAnswers(t *testing.T, line string) {
	t.Helper()
	run(t, line+" --output y.npy", 0, "wrote 3 samples")
	got := readOutputs(t)
	for i, x := range [][]float64{{1, 2}, {-3, 0.5}, {0, 0}} {
		if !near(got[i][0], answer(x)) {
			t.Errorf("the answer to %v is %v, want %v", x, got[i][0], answer(x))
		}
	}
}

// wantNothing runs a client that must fail and write no output.
func wantNothing(t *testing.T, line string, status int, pattern string) {
	t.Helper()
	run(t, line+" --output y.npy", status, pattern)
	if _, err := os.Stat("y.npy"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s: wrote an output", line)
	}
}

func dial(t *testing.T, enclave string) (*client.Connection, error) {
	connection, err := client.Dial(t.Context(), spec, client.Config{Server: enclave, Policy: attest.SimulatedPolicy(spec.ID)})
	if err == nil {
		t.Cleanup(connection.Close)
	}
	return connection, err
}

// ask holds the reply to one sample to the model's formula.
func ask(t *testing.T, enclave *client.Connection, x ...float64) error {
	request, err := spec.Request([][]float64{x})
	if err != nil {
		return err
	}
	reply, err := enclave.Exchange(t.Context(), request)
	if err != nil {
		return err
	}
	y, err := spec.Reply(reply)
	if err == nil && !near(y[0], answer(x)) {
		return fmt.Errorf("the answer to %v is %v", x, y[0])
	}
	return err
}

// accept handles connections on loopback until the test ends, and returns its address.
func accept(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var handlers sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		handlers.Wait()
	})
	handlers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handlers.Go(func() {
				defer func() { _ = conn.Close() }()
				handle(conn)
			})
		}
	})
	return listener.Addr().String()
}

// proxy stands between an enclave and its host.
type proxy struct {
	address string
	// fault, if set, is shown each piece that the host sends, with its offset, and returns what goes on.
	fault atomic.Pointer[func(offset int, piece []byte) []byte]
	// sent gets, as each of the first sessions ends, the number of bytes that the enclave sent.
	sent chan int64
	// begun counts the connections, with those that only ask whether the host is up.
	begun atomic.Int64
}

// openingBytes is the size of each side's first message to the other.
const openingBytes = 76

func newProxy(t *testing.T, host string) *proxy {
	t.Helper()
	p := &proxy{sent: make(chan int64, 16)}
	p.address = accept(t, func(enclave net.Conn) {
		conn, err := net.Dial("tcp", host)
		if err != nil {
			t.Error(err)
			return
		}
		p.begun.Add(1)
		go p.relay(enclave, conn)
		sent, _ := io.Copy(conn, enclave)
		_ = conn.Close()
		if sent > openingBytes {
			select {
			case p.sent <- sent:
			default:
			}
		}
	})
	return p
}

func (p *proxy) relay(enclave, host net.Conn) {
	buffer := make([]byte, 1<<16)
	for offset := 0; ; {
		n, err := host.Read(buffer)
		if err != nil {
			return
		}
		piece := buffer[:n]
		if fault := p.fault.Load(); fault != nil {
			piece = (*fault)(offset, piece)
		}
		offset += n
		_, _ = enclave.Write(piece)
	}
}

func (p *proxy) set(fault func(offset int, piece []byte) []byte) { p.fault.Store(&fault) }
