package gateway

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/jobs"
)

const (
	// longestWait is how long a file waits for memory. One that would keep it waiting longer must make way.
	longestWait = time.Second
	// leastLag is how long any file may wait for its client.
	leastLag = longestWait / 10
	// stride is the least that counts as progress, so that a trickle is a stall.
	stride = 16 << 10
)

var errNoBuffer = jobs.Busy("the gateway is moving as many files as its memory allows", time.Second)

// buffers shares the memory for the pieces of files that are on their way through. Clients take turns at it, and a slow one
// has it only while nobody else wants it.
type buffers struct {
	inTurn func(ctx context.Context, client string, work func() error) error
	// freed has a token once a transfer has ended.
	freed chan struct{}

	// mu also guards the transfers.
	mu          sync.Mutex
	total, free int64
	held        map[string]int64
	transfers   map[*transfer]struct{}
}

func newBuffers(bytes int64) *buffers {
	return &buffers{inTurn: jobs.FairTurns(), freed: make(chan struct{}, 1), total: bytes, free: bytes, held: map[string]int64{}, transfers: map[*transfer]struct{}{}}
}

// transfer is a file that holds memory.
type transfer struct {
	buffers     *buffers
	client      string
	conn        io.Closer
	memory      int64
	size, moved int64
	// waited is the time that its client has taken, and strode was that at the last stride.
	waited, strode time.Duration
	// since, unless zero, is when it began the wait for its client that it is in.
	since     time.Time
	isLeaving bool
}

type connKey struct{}

// withConn notes the connection under TLS, whose Close does not wait for the client.
func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c.(*tls.Conn).NetConn())
}

// reserve takes the memory for one piece of a file of at most some size.
func (b *buffers) reserve(ctx context.Context, client string, size int64) (*transfer, error) {
	t := &transfer{buffers: b, client: client, conn: ctx.Value(connKey{}).(io.Closer), memory: min(size, jobs.PartBytes) + chunkBytes, size: size}
	if b.take(t, false) {
		return t, nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	err := b.inTurn(ctx, client, func() error {
		for !b.take(t, true) {
			b.makeWay()
			select {
			case <-b.freed:
			case <-time.After(leastLag / 10):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	if err != nil {
		return nil, errNoBuffer
	}
	return t, nil
}

// take gives a transfer its memory, if its client may have that. The last quarter is kept for clients that hold little, and
// one that holds none need not wait for its turn behind those that are kept from it.
func (b *buffers) take(t *transfer, isInTurn bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if held := b.held[t.client]; held > 0 && !isInTurn || b.free-t.memory < min(held, b.total/4) {
		return false
	}
	b.free -= t.memory
	b.held[t.client] += t.memory
	b.transfers[t] = struct{}{}
	return true
}

// makeWay hangs up on the transfer that is furthest from its end, of the clients that hold most. So a slow client is safe from one
// that holds more, and of equally slow transfers the older always finish.
func (b *buffers) makeWay() {
	b.mu.Lock()
	defer b.mu.Unlock()
	var most int64
	for _, held := range b.held {
		most = max(most, held)
	}
	var slowest *transfer
	longest := longestWait.Seconds()
	for t := range b.transfers {
		if t.isLeaving {
			return
		} else if left := t.secondsLeft(); b.held[t.client] == most && left > longest {
			slowest, longest = t, left
		}
	}
	if slowest != nil {
		slowest.isLeaving = true
		_ = slowest.conn.Close()
	}
}

// secondsLeft guesses how much longer the client will take. It is 0 while the gateway is the one at work.
func (t *transfer) secondsLeft() float64 {
	waited := t.waited + time.Since(t.since)
	if t.since.IsZero() || waited < leastLag {
		return 0
	}
	stalled := (waited - t.strode) * (longestWait / leastLag)
	return max(stalled.Seconds(), waited.Seconds()*float64(t.size-t.moved)/float64(t.moved+1))
}

// note counts some bytes, and says whether it is now the client's move.
func (t *transfer) note(bytes int, isWaiting bool) {
	t.buffers.mu.Lock()
	defer t.buffers.mu.Unlock()
	if !t.since.IsZero() {
		t.waited += time.Since(t.since)
	}
	if t.moved%stride+int64(bytes) >= stride {
		t.strode = t.waited
	}
	if t.moved, t.since = t.moved+int64(bytes), (time.Time{}); isWaiting {
		t.since = time.Now()
	}
}

// Close gives the memory back.
func (t *transfer) Close() error {
	b := t.buffers
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, isOpen := b.transfers[t]; isOpen {
		delete(b.transfers, t)
		b.free += t.memory
		if b.held[t.client] -= t.memory; b.held[t.client] == 0 {
			delete(b.held, t.client)
		}
	}
	select {
	case b.freed <- struct{}{}:
	default:
	}
	return nil
}

// moving is the file of a transfer. A sender is waited for in each read, and a receiver between them.
type moving struct {
	*transfer
	file      io.Reader
	isInbound bool
}

func (m moving) Read(b []byte) (int, error) {
	m.note(0, m.isInbound)
	n, err := m.file.Read(b)
	m.note(n, !m.isInbound)
	return n, err
}
