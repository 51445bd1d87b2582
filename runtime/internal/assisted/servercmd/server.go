package servercmd

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
)

const (
	greetingTimeout = 10 * time.Second
	// While the server drains, a client that pauses for this long is taken to be idle.
	drainingIdle = 2 * time.Second
	// A client that has its share of the waiters asks again after this long, and meanwhile makes way.
	askAgainAfter = 250 * time.Millisecond
)

type settings struct {
	tokens     tokens
	room       room
	wait, idle time.Duration
}

// server carries requests to sessions, and replies back. It never looks inside either, so nothing
// that it logs or does can tell the host of them.
type server struct {
	settings
	spec     *assisted.Spec
	sessions *sessions
	tls      *tls.Config
	log      *slog.Logger
	// open ends when the server begins to drain.
	open    context.Context
	waiters *fair.Pins
	// A turn at exchanges is the memory for a request and its reply. wanted counts those who have or await one.
	exchanges   *fair.Holds
	evaluations *fair.Turns
	wanted      atomic.Int64
}

func newServer(open context.Context, spec *assisted.Spec, sessions *sessions, identity *tls.Config, s settings, log *slog.Logger) *server {
	return &server{
		settings: s, spec: spec, sessions: sessions, tls: identity, log: log, open: open,
		waiters:   fair.NewPins(s.room.connections),
		exchanges: fair.NewHolds(s.room.exchanges),
		// With two, one can go on while the other waits for the host.
		evaluations: fair.NewTurns(min(s.room.sessions, max(2, runtime.GOMAXPROCS(0)))),
	}
}

// visit is one client's connection.
type visit struct {
	*server
	client *tls.Conn
	shown  channel.Shown
	// name is whose turns it takes, and laterName whose it does after its first request.
	name, laterName string
	seat            seat
	hasLostHost     bool
}

// handle serves one client. What goes wrong on the client's side is not logged: anyone can cause that.
func (s *server) handle(ctx context.Context, conn net.Conn) {
	ctx = fair.WithConn(ctx, conn)
	v := &visit{server: s, client: tls.Server(conn, s.tls)}
	defer func() { _ = v.client.Close() }()
	_ = v.client.SetDeadline(time.Now().Add(greetingTimeout))
	shown, isSameVersion, err := channel.ReadHello(v.client)
	if err != nil {
		return
	}
	status, reason := channel.OtherVersion, ""
	if v.shown = shown; isSameVersion {
		status, reason = v.greet(ctx)
	}
	_ = v.client.SetWriteDeadline(time.Now().Add(greetingTimeout))
	if channel.WriteWelcome(v.client, status, reason) != nil || status != channel.Ready {
		return
	}
	defer s.sessions.leave(&v.seat)
	for first := make([]byte, 1); s.awaitRequest(v.client, first); v.name = v.laterName {
		if err := v.exchange(ctx, first[0]); err != nil {
			_ = v.client.SetWriteDeadline(time.Now().Add(greetingTimeout))
			channel.WriteRefusal(v.client, err)
			return
		}
	}
}

func (v *visit) greet(ctx context.Context) (channel.Status, string) {
	client, status, reason := v.tokens.admit(v.shown)
	if status != channel.Ready {
		return status, reason
	}
	if v.name, v.laterName = client.Name, client.Name; client.Name == "" {
		// Many may be behind one address, so a new connection does not queue behind its older ones.
		v.laterName = "@" + fair.SourceOf(v.client.RemoteAddr()).String()
		v.name = v.laterName + " new"
	}
	leave := v.awaitShare(ctx)
	if leave != nil {
		defer leave()
	}
	switch {
	case v.open.Err() != nil:
		return channel.Draining, ""
	case leave == nil:
		return channel.Busy, ""
	}
	if err := v.sessions.checkHost(ctx); err != nil {
		v.log.Warn("cannot begin with the host", "error", err)
		return channel.NoHost, ""
	}
	return channel.Ready, ""
}

// awaitShare enters the waiters. It returns nil if the client has had its share of them for too long.
func (v *visit) awaitShare(ctx context.Context) (leave func()) {
	for deadline := time.Now().Add(v.wait); ; time.Sleep(min(askAgainAfter, time.Until(deadline))) {
		// Only a closed connection refuses a deadline.
		if v.client.SetDeadline(time.Time{}) != nil {
			return nil
		}
		if leave = v.waiters.Pin(ctx, v.name); leave != nil || !time.Now().Before(deadline) || v.open.Err() != nil {
			return leave
		}
	}
}

// awaitRequest says whether the first byte of another request came in time.
func (s *server) awaitRequest(client net.Conn, first []byte) bool {
	within := func(limit time.Duration) { _ = client.SetReadDeadline(time.Now().Add(limit)) }
	within(s.idle)
	shortened := make(chan struct{})
	stop := context.AfterFunc(s.open, func() {
		within(min(s.idle, drainingIdle))
		close(shortened)
	})
	n, _ := client.Read(first)
	if !stop() {
		<-shortened // or it could cut the rest of the request short
	}
	return n > 0
}
