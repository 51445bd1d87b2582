package split_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/testmodels"
)

// site is a small network with its enclave and its host.
type site struct {
	*compiler.Program
	plan    *assisted.Plan
	weights []byte
	enclave *split.Enclave
	host    *split.Host
	// sizes holds those of the two messages of each step.
	sizes [][2]int
}

// The sizes that docs/internals/assisted.md gives.
const greetingSize, headerSize = 76, 40

func newSite(t *testing.T, seed uint64) *site {
	t.Helper()
	m := testmodels.New(seed)
	x := m.Input("x", 1, 3, 40, 40).Then("Conv", m.Weights(4, 3, 3, 3), m.Weights(4)).With("strides", []int{2, 1}).Then("Relu")
	x = x.Then("Conv", m.Weights(4, 2, 2, 2)).With("group", 2).Then("Tanh").Then("Flatten")
	return newSiteFor(t, m.Output("y", x.Then("MatMul", m.Weights(4*18*37, 5))), compiler.Options{Calibration: calibration(t)})
}

func newSiteFor(t *testing.T, m *testmodels.Model, options compiler.Options) *site {
	t.Helper()
	path, err := m.Save(t.TempDir())
	must(t, err)
	s := &site{}
	options.Mode = compiler.Assisted
	s.Program, err = compiler.Compile(t.Context(), path, options)
	must(t, err)
	var file bytes.Buffer
	must(t, s.Assisted().WriteWeights(&file))
	s.plan, s.weights = &s.Assisted().Plan, file.Bytes()
	s.start(t)
	return s
}

func (s *site) start(t *testing.T) {
	t.Helper()
	var err error
	s.enclave, err = split.NewEnclave(t.Context(), s.plan, bytes.NewReader(s.weights))
	must(t, err)
	s.host, err = split.NewHost(t.Context(), s.plan, bytes.NewReader(s.weights), 0)
	must(t, err)
	for i, p := range s.plan.Products {
		work, _ := local.Count(&s.plan.Products[i], s.plan.LogN)
		pass := work.Passes * p.Groups * 6 << s.plan.LogN
		s.sizes = append(s.sizes, [2]int{headerSize + pass*work.InBlocks, headerSize + 2*pass*work.OutBlocks})
	}
}

func calibration(t *testing.T) string {
	t.Helper()
	path := t.TempDir() + "/calibration.npy"
	must(t, samples.Write(path, []samples.Tensor{{Name: "x", Shape: []int{3, 40, 40}, Batched: true}}, [][][]float64{sample(101), sample(102), sample(103)}))
	return path
}

func sample(seed uint64) [][]float64 {
	random, x := rand.New(rand.NewPCG(seed, 7)), make([]float64, 3*40*40)
	for i := range x {
		x[i] = 2*random.Float64() - 1
	}
	return [][]float64{x}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cheat returns what a host sends in the place of its honest reply to a step. It may keep the reply.
type cheat func(step int, reply []byte) []byte

// client is a session whose host passes each of its replies through a cheat.
type client struct {
	*site
	session *split.Session
	lock    sync.Mutex
	// requests holds all that the host has been sent.
	requests [][]byte
}

func (s *site) connect(t *testing.T, cheat cheat) *client {
	t.Helper()
	c := &client{site: s}
	enclaveSide, front := net.Pipe()
	back, hostSide := net.Pipe()
	var running sync.WaitGroup
	running.Go(func() { _ = s.host.Serve(t.Context(), hostSide) })
	running.Go(func() {
		c.relay(front, back, cheat)
		_, _ = front.Close(), back.Close()
	})
	var err error
	c.session, err = s.enclave.Connect(t.Context(), enclaveSide)
	must(t, err)
	t.Cleanup(func() {
		_ = c.session.Close()
		running.Wait()
	})
	return c
}

func (c *client) relay(enclave, host net.Conn, cheat cheat) {
	for step := -1; ; step++ {
		sizes := [2]int{greetingSize, greetingSize}
		if step >= 0 {
			sizes = c.sizes[step%len(c.sizes)]
		}
		request, reply := make([]byte, sizes[0]), make([]byte, sizes[1])
		if _, err := io.ReadFull(enclave, request); err != nil {
			return
		}
		c.lock.Lock()
		c.requests = append(c.requests, request)
		c.lock.Unlock()
		go func() { _, _ = host.Write(request) }()
		if _, err := io.ReadFull(host, reply); err != nil {
			return
		}
		if step >= 0 && cheat != nil {
			reply = cheat(step, reply)
		}
		// The enclave may be writing its next request before it has read all of a reply that is too long.
		go func() { _, _ = enclave.Write(reply) }()
	}
}

func (c *client) seen() [][]byte {
	c.lock.Lock()
	defer c.lock.Unlock()
	return append([][]byte(nil), c.requests...)
}

// ask returns the raw reply to a sample, and the error that the host could see.
func (c *client) ask(ctx context.Context, t *testing.T, inputs [][]float64) ([]byte, error) {
	request, err := c.plan.Spec.Request(inputs)
	if err != nil {
		t.Error(err)
	}
	return c.session.Answer(ctx, request)
}

// wantAnswer checks a reply against the reference interpreter.
func (s *site) wantAnswer(t *testing.T, inputs [][]float64, reply []byte) {
	t.Helper()
	got, err := s.plan.Spec.Reply(reply)
	must(t, err)
	want, err := s.Plaintext().Run(inputs)
	must(t, err)
	for i, w := range want[0] {
		if !(math.Abs(got[0][i]-w) < 1e-4) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

// wantRefusal checks that a reply has the usual size, and holds a verdict and nothing else.
func (s *site) wantRefusal(t *testing.T, reply []byte, want error) {
	t.Helper()
	if outputs, err := s.plan.Spec.Reply(reply); !errors.Is(err, want) || outputs != nil {
		t.Fatalf("got %v and the error %v, want %v", outputs, err, want)
	}
	if !bytes.Equal(reply[8:], make([]byte, s.plan.Spec.ReplyBytes()-8)) {
		t.Fatalf("a refusal holds data: %x", reply)
	}
}
