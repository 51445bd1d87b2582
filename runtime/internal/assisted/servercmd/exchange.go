package servercmd

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/assisted/verdict"
)

// While others wait for the memory of an exchange, a client that has it must move a piece in each period.
const (
	pieceBytes  = 16 << 10
	piecePeriod = 500 * time.Millisecond
)

// exchange answers a request whose first byte has come. After an error the connection must end.
func (v *visit) exchange(ctx context.Context, first byte) error {
	v.wanted.Add(1)
	defer v.wanted.Add(-1)
	return v.inTurn(ctx, v.exchanges.Do, func(stopWaiting func()) error {
		stopWaiting()
		request := make([]byte, v.spec.RequestBytes())
		defer clear(request)
		request[0] = first
		if err := v.move(request[1:], func(piece []byte) (int, error) { return io.ReadFull(v.client, piece) }); err != nil {
			return err
		}
		var reply []byte
		err := v.inTurn(ctx, v.evaluations.Do, func(func()) (err error) {
			reply, err = v.evaluate(ctx, request)
			return err
		})
		if err != nil {
			return err
		}
		return v.move(reply, v.client.Write)
	})
}

// inTurn keeps the connection open while it waits for a turn, and in that until stopWaiting is called.
func (v *visit) inTurn(ctx context.Context, do func(context.Context, string, func() error) error, work func(stopWaiting func()) error) error {
	leave := v.awaitShare(ctx)
	if leave == nil {
		return channel.Refusal(channel.Busy)
	}
	defer leave()
	return do(ctx, v.name, func() error { return work(leave) })
}

// move reads or writes a message. It hangs up on a client that stalls while others want its memory.
func (v *visit) move(message []byte, transfer func(piece []byte) (int, error)) error {
	_ = v.client.SetDeadline(time.Now().Add(v.idle))
	var hasMoved atomic.Bool
	defer every(piecePeriod, func() {
		if !hasMoved.Swap(false) && v.wanted.Load() > int64(v.exchanges.Each) {
			_ = v.client.NetConn().Close()
		}
	})()
	for piece := range slices.Chunk(message, pieceBytes) {
		if _, err := transfer(piece); err != nil {
			return err
		}
		hasMoved.Store(true)
	}
	return nil
}

func (v *visit) evaluate(ctx context.Context, request []byte) ([]byte, error) {
	// The token may have been revoked since the hello.
	client, status, _ := v.tokens.admit(v.shown)
	if status != channel.Ready {
		return nil, channel.Refusal(status)
	}
	if v.hasLostHost {
		return v.withoutHost(ctx)
	}
	if err := v.sessions.take(ctx, &v.seat); err != nil {
		v.log.Warn("cannot begin with the host", "error", err)
		return v.withoutHost(ctx)
	}
	if !v.tokens.spend(client) {
		v.sessions.rest(&v.seat)
		return nil, channel.Refusal(channel.OverQuota)
	}
	reply, err := v.seat.session.Answer(ctx, request)
	if err == nil {
		v.sessions.rest(&v.seat)
		return reply, nil
	}
	v.sessions.leave(&v.seat)
	v.sessions.hostIsUp.Store(false)
	if ctx.Err() == nil {
		v.log.Warn("lost the host", "error", err)
	}
	return v.withoutHost(ctx)
}

// withoutHost returns the reply that this request gets, and every later one.
func (v *visit) withoutHost(ctx context.Context) ([]byte, error) {
	v.hasLostHost = true
	reply := make([]byte, v.spec.ReplyBytes())
	binary.LittleEndian.PutUint64(reply, verdict.HostFailed)
	// Once the drain is over, the host is not to blame.
	return reply, ctx.Err()
}
