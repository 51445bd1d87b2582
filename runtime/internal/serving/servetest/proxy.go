package servetest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Direction is that of bytes through a Proxy.
type Direction int

// The directions.
const (
	ToServer Direction = iota
	ToClient
)

// Proxy passes connections on loopback to a server, and cuts them when told to.
type Proxy struct {
	// Address stays the same, whichever server is behind it.
	Address string

	mu     sync.Mutex
	target string
	passed [2]int64
	// cuts holds the values of passed at which to cut, in order.
	cuts [2][]int64
}

// NewProxy listens until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{Address: listener.Addr().String(), target: target}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.join(client)
		}
	}()
	return p
}

// Retarget sends new connections to another server, or for "" drops them.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Cut ends a connection after each of some ascending numbers of bytes from now.
func (p *Proxy) Cut(d Direction, after ...int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, n := range after {
		p.cuts[d] = append(p.cuts[d], p.passed[d]+n)
	}
}

// Passed counts the bytes so far, and the cuts that are still to come.
func (p *Proxy) Passed(d Direction) (bytes int64, cutsLeft int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.passed[d], len(p.cuts[d])
}

func (p *Proxy) join(client net.Conn) {
	defer func() { _ = client.Close() }()
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	if target == "" {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	ended := make(chan bool, 2)
	pass := func(d Direction, to io.Writer, from io.Reader) {
		_, _ = io.Copy(cutting{p, d, to}, from)
		ended <- true
	}
	go pass(ToServer, server, client)
	go pass(ToClient, client, server)
	<-ended
}

type cutting struct {
	proxy     *Proxy
	direction Direction
	to        io.Writer
}

// Write is short at a cut, which ends the copy.
func (c cutting) Write(b []byte) (int, error) {
	p, d := c.proxy, c.direction
	p.mu.Lock()
	if len(p.cuts[d]) > 0 && p.passed[d]+int64(len(b)) > p.cuts[d][0] {
		b, p.cuts[d] = b[:p.cuts[d][0]-p.passed[d]], p.cuts[d][1:]
	}
	p.passed[d] += int64(len(b))
	p.mu.Unlock()
	return c.to.Write(b)
}
