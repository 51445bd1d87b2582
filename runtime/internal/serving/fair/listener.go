package fair

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// A connection is safe for leastSilence after it has carried a byte, unless a newcomer is from an address that has fewer, or has
// waited for longestWait.
const leastSilence, longestWait = 100 * time.Millisecond, time.Second

// abandoned is longer than any poll. A connection that is silent for so long goes first, whatever its address.
const abandoned = 30 * time.Second

type listener struct {
	net.Listener
	limit int
	// freed has a token once a connection has closed, and closed is closed with the listener.
	freed, closed chan struct{}
	stop          func()

	mu   sync.Mutex
	open map[*conn]struct{}
	from map[netip.Addr]int
	// crowded is since when, after epoch, no newcomer has found a free or a silent place. It is 0 if the last one did.
	crowded int64
}

// Listener keeps at most limit connections open. A new one takes the place of the one that has been silent longest, of those from
// the address that has most. So idle, stalled and trickling connections keep nobody out.
func Listener(l net.Listener, limit int) net.Listener {
	closed := make(chan struct{})
	return &listener{
		Listener: l, limit: limit, freed: make(chan struct{}, 1), closed: closed, stop: sync.OnceFunc(func() { close(closed) }),
		open: map[*conn]struct{}{}, from: map[netip.Addr]int{},
	}
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l, source: SourceOf(accepted.RemoteAddr())}
	for {
		c.touch()
		isIn, silent := l.admit(c)
		if isIn {
			return c, nil
		} else if silent != nil {
			_ = silent.Close()
			continue
		}
		select {
		case <-l.freed:
		case <-time.After(leastSilence / 10):
		case <-l.closed:
			_ = accepted.Close()
			return nil, net.ErrClosed
		}
	}
}

// SourceOf takes all the IPv6 addresses of one network for one.
func SourceOf(address net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(address.String())
	source := parsed.Addr().Unmap()
	if network, err := source.Prefix(64); err == nil {
		return network.Addr()
	}
	return source
}

// admit lets a connection in, or else returns any that should make way.
func (l *listener) admit(c *conn) (isIn bool, silent *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) < l.limit {
		if l.open[c] = struct{}{}; len(l.open) < l.limit {
			l.crowded = 0
		}
		l.from[c.source]++
		return true, nil
	}
	most, since, now := 0, int64(math.MaxInt64), c.active.Load()
	for other := range l.open {
		if other.pins.Load() > 0 {
			continue
		} else if other.active.Load() <= now-int64(abandoned) {
			l.crowded = 0
			return false, other
		}
		most = max(most, l.from[other.source])
	}
	for other := range l.open {
		if active := other.active.Load(); other.pins.Load() == 0 && l.from[other.source] == most && active <= since {
			silent, since = other, active
		}
	}
	if since <= now-int64(leastSilence) {
		l.crowded = 0
		return false, silent
	}
	// The wait is counted for all newcomers together, since they queue behind each other.
	if l.crowded = cmp.Or(l.crowded, now); most < l.from[c.source]+2 && now-l.crowded < int64(longestWait) {
		return false, nil
	}
	return false, silent
}

func (l *listener) Close() error {
	l.stop()
	return l.Listener.Close()
}

func (l *listener) forget(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, isOpen := l.open[c]; !isOpen {
		return
	}
	delete(l.open, c)
	if l.from[c.source]--; l.from[c.source] == 0 {
		delete(l.from, c.source)
	}
	select {
	case l.freed <- struct{}{}:
	default:
	}
}

type conn struct {
	net.Conn
	listener *listener
	source   netip.Addr
	// active is when it last carried a byte, since epoch.
	active atomic.Int64
	pins   atomic.Int32
}

var epoch = time.Now()

func (c *conn) touch() { c.active.Store(int64(time.Since(epoch))) }

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n > 0 {
		c.touch()
	}
	return n, err
}

func (c *conn) Write(b []byte) (int, error) {
	defer c.touch()
	return c.Conn.Write(b)
}

func (c *conn) Close() error {
	defer c.listener.forget(c)
	return c.Conn.Close()
}

type connKey struct{}

// WithConn notes a Listener's connection, or TLS over one, for Pin. It suits http.Server.ConnContext.
func WithConn(ctx context.Context, c net.Conn) context.Context {
	if secured, ok := c.(interface{ NetConn() net.Conn }); ok {
		c = secured.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

// Pin keeps a context's connection open until unpin is called. It is for one that is silent because the server is working for it,
// and so must be called only for work of which there is a bounded amount.
func Pin(ctx context.Context) (unpin func()) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok {
		return func() {}
	}
	c.pins.Add(1)
	return func() {
		c.touch()
		c.pins.Add(-1)
	}
}
