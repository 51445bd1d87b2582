// Package listen opens the port of a server, and bounds its connections.
package listen

import (
	"net"
	"sync"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// Open listens on the value of a command's --listen.
func Open(address string) (net.Listener, error) {
	// To net.Listen an empty address means every interface.
	if address == "" {
		return nil, cli.UsageError("--listen is empty")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, hint.Add(err, "choose another address with --listen HOST:PORT")
	}
	return listener, nil
}

type boundedListener struct {
	net.Listener
	open   chan struct{}
	closed chan struct{}
	stop   func()
}

// Bound accepts a connection only while fewer than limit are open. More wait in the kernel's backlog.
func Bound(l net.Listener, limit int) net.Listener {
	closed := make(chan struct{})
	return &boundedListener{l, make(chan struct{}, limit), closed, sync.OnceFunc(func() { close(closed) })}
}

func (l *boundedListener) Accept() (net.Conn, error) {
	select {
	case l.open <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.open
		return nil, err
	}
	return boundedConn{conn, sync.OnceFunc(func() { <-l.open })}, nil
}

func (l *boundedListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

type boundedConn struct {
	net.Conn
	release func()
}

func (c boundedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
