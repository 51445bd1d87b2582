// Package local runs the client, the enclave and the host of an assisted program in one process. It is
// for measuring and testing a program, and protects nothing.
//
// Deprecated: Only hecc itself needs this.
package local

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
)

// Observer is shown the result of each of a plan's operations, which it must not keep or change.
type Observer func(op int, elements []float64)

// Parties is an enclave and its host.
type Parties struct {
	plan    *assisted.Plan
	enclave *split.Enclave
	host    *split.Host
}

// Start writes the weights file, and has both parties read it. The host works on so many threads, or on
// all cores for 0.
func Start(ctx context.Context, p *assisted.Program, threads int) (*Parties, error) {
	var weights bytes.Buffer
	if err := p.WriteWeights(&weights); err != nil {
		return nil, err
	}
	enclave, err := split.NewEnclave(ctx, &p.Plan, bytes.NewReader(weights.Bytes()))
	if err != nil {
		return nil, err
	}
	host, err := split.NewHost(ctx, &p.Plan, bytes.NewReader(weights.Bytes()), threads)
	if err != nil {
		return nil, err
	}
	return &Parties{&p.Plan, enclave, host}, nil
}

// Traffic is what crossed the enclave's boundary for one sample, in bytes.
type Traffic struct {
	// Messages counts those of both directions, with the client's request and its reply.
	Messages                               int
	ToHost, FromHost, ToClient, FromClient int64
}

// Connection is one client's session, with its own key.
type Connection struct {
	spec    *assisted.Spec
	session *split.Session
	link    *countedLink
	host    *timedLink
	served  chan error
	traffic Traffic
}

type countedLink struct {
	net.Conn
	written, read int64
}

func (l *countedLink) Write(b []byte) (int, error) {
	n, err := l.Conn.Write(b)
	l.written += int64(n)
	return n, err
}

func (l *countedLink) Read(b []byte) (int, error) {
	n, err := l.Conn.Read(b)
	l.read += int64(n)
	return n, err
}

// timedLink adds up the time that the host spends between its calls, which is when it works.
type timedLink struct {
	net.Conn
	resumed time.Time
	worked  atomic.Int64
}

func (l *timedLink) Read(b []byte) (int, error)  { return l.wait(l.Conn.Read, b) }
func (l *timedLink) Write(b []byte) (int, error) { return l.wait(l.Conn.Write, b) }

func (l *timedLink) wait(transfer func([]byte) (int, error), b []byte) (int, error) {
	l.worked.Add(int64(time.Since(l.resumed)))
	n, err := transfer(b)
	l.resumed = time.Now()
	return n, err
}

// Connect sets up a connection, whose messages are serialised and go through a pipe.
func (p *Parties) Connect(ctx context.Context) (*Connection, error) {
	near, far := net.Pipe()
	c := &Connection{spec: &p.plan.Spec, link: &countedLink{Conn: near}, host: &timedLink{Conn: far, resumed: time.Now()}, served: make(chan error, 1)}
	go func() { c.served <- p.host.Serve(context.WithoutCancel(ctx), c.host) }()
	var err error
	if c.session, err = p.enclave.Connect(ctx, c.link); err != nil {
		return nil, err
	}
	return c, nil
}

// Infer returns the outputs for one sample. The observer may be nil.
func (c *Connection) Infer(ctx context.Context, inputs [][]float64, observe Observer) ([][]float64, error) {
	request, err := c.spec.Request(inputs)
	if err != nil {
		return nil, err
	}
	c.link.written, c.link.read, c.session.Observe = 0, 0, observe
	c.host.worked.Store(0)
	before := c.session.Steps()
	reply, err := c.session.Answer(ctx, request)
	if err != nil {
		return nil, err
	}
	c.traffic = Traffic{
		Messages: 2 * (1 + c.session.Steps() - before),
		ToHost:   c.link.written, FromHost: c.link.read, ToClient: int64(len(reply)), FromClient: int64(len(request)),
	}
	return c.spec.Reply(reply)
}

// Traffic returns that of the latest Infer.
func (c *Connection) Traffic() Traffic { return c.traffic }

// HostTime returns how long the host worked in the latest Infer. The enclave may have worked meanwhile.
func (c *Connection) HostTime() time.Duration { return time.Duration(c.host.worked.Load()) }

// Close ends the connection. Call it once.
func (c *Connection) Close() error {
	if err := c.session.Close(); err != nil {
		return err
	}
	return <-c.served
}

// Simulator runs the enclave's own evaluator, with the host's products on plain numbers. It is safe for
// concurrent use.
type Simulator struct {
	spec  *assisted.Spec
	plain *split.Simulator
}

// NewSimulator prepares a program.
func NewSimulator(p *assisted.Program) (*Simulator, error) {
	s, err := split.NewSimulator(p)
	if err != nil {
		return nil, err
	}
	return &Simulator{&p.Plan.Spec, s}, nil
}

// Infer returns the outputs for one sample, with modelled noise. With no source of noise it is the
// plaintext model, as an enclave would run it alone. The observer may be nil.
func (s *Simulator) Infer(ctx context.Context, inputs [][]float64, noise *rand.Rand, observe Observer) ([][]float64, error) {
	if _, err := s.spec.Request(inputs); err != nil {
		return nil, err
	}
	reply, err := s.plain.Answer(ctx, inputs, noise, observe)
	if err != nil {
		return nil, err
	}
	return s.spec.Reply(reply)
}

// Magnitude returns the figure that one of the host's operations compares with its Limit.
func (s *Simulator) Magnitude(op int, argument []float64) float64 {
	return s.plain.Magnitude(op, argument)
}
