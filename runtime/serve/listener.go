package serve

import (
	"net"
	"sync"
)

// mostConnections stays under the 900 descriptors that Gramine allows. More wait in the kernel's backlog.
const mostConnections = 512

// boundedListener accepts a connection only while fewer than its limit are open.
type boundedListener struct {
	net.Listener
	open   chan struct{}
	closed chan struct{}
	stop   func()
}

func bound(l net.Listener, limit int) *boundedListener {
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
