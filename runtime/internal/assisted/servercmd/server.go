package servercmd

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/serving/listen"
)

const (
	// Each connection takes two of the 900 descriptors that Gramine allows.
	mostConnections = 256
	// Beyond its connections the server has clients that wait for room, and some that it is greeting
	// or refusing. Any more wait in the kernel's backlog.
	mostWaiting, mostGreeting = 32, 32

	greetingTimeout = 10 * time.Second
	// While the server drains, a client that pauses for this long is taken to be idle.
	drainingIdle = 2 * time.Second
)

type settings struct {
	host, token             string
	connections             int
	wait, idle, hostTimeout time.Duration
}

// server carries requests to sessions, and replies back. It never looks inside either, so nothing
// that it logs or does can tell the host of them.
type server struct {
	settings
	spec    *assisted.Spec
	enclave *split.Enclave
	tls     *tls.Config
	log     *slog.Logger
	// open ends when the server begins to drain.
	open context.Context
	// served holds a token for each connection with a session, and admitted one for each that has or
	// awaits one. A channel serves its senders in order.
	served, admitted chan struct{}
}

func newServer(open context.Context, spec *assisted.Spec, e *split.Enclave, identity *tls.Config, s settings, log *slog.Logger) *server {
	return &server{settings: s, spec: spec, enclave: e, tls: identity, log: log, open: open,
		served: make(chan struct{}, s.connections), admitted: make(chan struct{}, s.connections+mostWaiting)}
}

// handle serves one client. What goes wrong on the client's side is not logged: anyone can cause that.
func (s *server) handle(ctx context.Context, conn net.Conn) {
	client := tls.Server(conn, s.tls)
	defer func() { _ = client.Close() }()
	_ = client.SetDeadline(time.Now().Add(greetingTimeout))
	status, err := channel.ReadHello(client, s.token)
	if err != nil {
		return
	}
	if status == channel.Ready {
		status = s.enter()
	}
	if status != channel.Ready {
		_ = welcome(client, status)
		return
	}
	defer s.leave()
	if err := s.converse(ctx, client); err != nil {
		s.log.Warn("cannot begin with the host", "error", err)
		_ = welcome(client, channel.NoHost)
	}
}

func welcome(client net.Conn, status channel.Status) error {
	_ = client.SetWriteDeadline(time.Now().Add(greetingTimeout))
	return channel.WriteWelcome(client, status)
}

// enter waits for room. If it returns Ready, leave must follow.
func (s *server) enter() channel.Status {
	select {
	case s.admitted <- struct{}{}:
	default:
		return channel.Busy
	}
	refusal := channel.Busy
	select {
	case s.served <- struct{}{}:
		return channel.Ready
	case <-time.After(s.wait):
	case <-s.open.Done():
		refusal = channel.Draining
	}
	<-s.admitted
	return refusal
}

func (s *server) leave() {
	// The budget has no room for this session's memory beside the next one's.
	runtime.GC()
	<-s.served
	<-s.admitted
}

// converse answers a client until it hangs up. It returns an error only if there is no session.
func (s *server) converse(ctx context.Context, client net.Conn) error {
	host, err := (&net.Dialer{Timeout: s.hostTimeout}).DialContext(ctx, "tcp", s.host)
	if err != nil {
		return err
	}
	hangUp := func() { _ = host.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	session, err := s.enclave.Connect(ctx, listen.Impatient(host, s.hostTimeout))
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()

	request := make([]byte, s.spec.RequestBytes())
	defer clear(request)
	var lost sync.Once
	for err := welcome(client, channel.Ready); err == nil && s.receive(client, request); {
		reply, broken := session.Answer(ctx, request)
		if ctx.Err() != nil {
			break // the drain is over, and the reply would blame the host
		}
		if broken != nil {
			lost.Do(func() { s.log.Warn("lost the host", "error", broken) })
		}
		_ = client.SetWriteDeadline(time.Now().Add(s.idle))
		_, err = client.Write(reply)
	}
	return nil
}

// receive says whether another request came in time.
func (s *server) receive(client net.Conn, request []byte) bool {
	within := func(limit time.Duration) { _ = client.SetReadDeadline(time.Now().Add(limit)) }
	within(s.idle)
	stop := context.AfterFunc(s.open, func() { within(min(s.idle, drainingIdle)) })
	n, err := client.Read(request)
	stop()
	if err == nil {
		within(s.idle)
		_, err = io.ReadFull(client, request[n:])
	}
	return err == nil
}
