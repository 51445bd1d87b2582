package servercmd

import (
	"context"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/hecc/hecc/runtime/internal/assisted/link"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/serving/listen"
)

// hostIsFullAfter is how long the host may take to admit a connection before it is given another's room.
const hostIsFullAfter = 100 * time.Millisecond

// sessions keeps those of the connections that were evaluated last. No more evaluations may run at once
// than it has room for, so there is always one to take.
type sessions struct {
	enclave     *split.Enclave
	secret      link.Secret
	host        string
	hostTimeout time.Duration
	// areLarge says that the collector would be too late to keep an old one's memory from lying beside a new one's.
	areLarge bool

	hostIsUp  atomic.Bool
	hostCheck singleflight.Group

	mu   sync.Mutex
	free int
	// idle begins with the one that has been so longest.
	idle []*seat
}

// seat is what a connection has of sessions. While it is idle, their lock guards it.
type seat struct {
	session *split.Session
	past    split.Past
}

// take gives a seat a session, unless it has kept its last. Then rest or leave must follow.
func (s *sessions) take(ctx context.Context, seat *seat) error {
	if s.claim(seat) {
		return nil
	}
	if s.areLarge {
		runtime.GC()
	}
	session, err := s.connect(ctx)
	s.hostIsUp.Store(err == nil)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.free++
		return err
	}
	session.Continue(seat.past)
	seat.session = session
	return nil
}

// claim reports whether a seat has a session. If not, it sets the room for one aside.
func (s *sessions) claim(seat *seat) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seat.session != nil {
		s.wake(seat)
		return true
	}
	if s.free == 0 {
		s.end(s.idle[0])
	}
	s.free--
	return false
}

func (s *sessions) wake(woken *seat) {
	s.idle = slices.DeleteFunc(s.idle, func(other *seat) bool { return other == woken })
}

func (s *sessions) end(seat *seat) {
	s.wake(seat)
	_ = seat.session.Close()
	seat.session, seat.past = nil, seat.session.Past()
	s.free++
}

// rest lets a seat's session be ended for another's sake.
func (s *sessions) rest(seat *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, seat)
}

// leave ends any session that a seat has.
func (s *sessions) leave(seat *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seat.session != nil {
		s.end(seat)
	}
}

func (s *sessions) endIdlest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) > 0 {
		s.end(s.idle[0])
	}
}

func (s *sessions) connect(ctx context.Context) (session *split.Session, err error) {
	conn, handshake, err := s.call(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	stop := every(hostIsFullAfter, s.endIdlest)
	host, err := handshake.Join()
	if stop(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return s.enclave.Connect(ctx, host)
}

func (s *sessions) call(ctx context.Context) (net.Conn, *link.Handshake, error) {
	conn, err := (&net.Dialer{Timeout: s.hostTimeout}).DialContext(ctx, "tcp", s.host)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	handshake, err := link.Call(listen.Impatient(conn, s.hostTimeout), s.secret)
	if err != nil {
		_ = conn.Close()
	}
	return conn, handshake, err
}

// checkHost lets a client hear of a missing host before it sends an input, while it may still go elsewhere.
// It calls only a host that is not known to be up, and once for all who ask meanwhile.
func (s *sessions) checkHost(ctx context.Context) error {
	if s.hostIsUp.Load() {
		return nil
	}
	_, err, _ := s.hostCheck.Do("", func() (any, error) {
		conn, _, err := s.call(ctx)
		if err == nil {
			s.hostIsUp.Store(true)
			_ = conn.Close()
		}
		return nil, err
	})
	return err
}

// every calls a function after each period. Once stop has returned, it is not running and never will be.
func every(period time.Duration, call func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ticks:
				call()
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}
