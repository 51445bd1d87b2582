package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Check asks NATS whether it has all that a worker needs.
func (q *Queue) Check(ctx context.Context) error {
	_, err := q.js.Consumer(ctx, q.name("jobs"), consumerName(plainLane))
	return errors.Join(err, q.findStreams(ctx, "KV_"+q.name("records"), "OBJ_"+q.name("keys"), "OBJ_"+q.name("data")))
}

func (q *Queue) findStreams(ctx context.Context, names ...string) error {
	for _, name := range names {
		if _, err := q.js.Stream(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// errRedefined is the work of a gateway of the first release, which knows no lanes.
var errRedefined = errors.New("an older gateway has redefined the queue")

// inspect asks NATS whether it has all that Create made, and notes whether an older worker waits.
func (q *Queue) inspect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	work, err := q.js.Stream(ctx, q.name("jobs"))
	if err != nil {
		return err
	}
	plain, err := work.Consumer(ctx, consumerName(plainLane))
	switch {
	case err != nil:
		return err
	case work.CachedInfo().State.Consumers < len(q.consumers):
		return jetstream.ErrConsumerNotFound
	case !q.hasLanes(work.CachedInfo()) || plain.CachedInfo().Config.FilterSubject == "":
		return errRedefined
	}
	q.readers.isOlderIdle.Store(plain.CachedInfo().NumWaiting > 0)
	return q.findStreams(ctx, "KV_"+q.name("records"), "OBJ_"+q.name("keys"), "OBJ_"+q.name("data"), q.name("stored"), q.name("usage"), q.name("holds"))
}

// Ready says whether Maintain has last found the streams, and on the connection that is now open.
func (q *Queue) Ready() bool {
	sound := q.soundOn.Load()
	return sound != nil && *sound == q.connection() && q.conn.IsConnected()
}

// Maintain makes the streams again whenever NATS has lost them, until ctx ends. It is for gateways.
func (q *Queue) Maintain(ctx context.Context) {
	var inspected time.Time
	for readLanes := false; Pause(ctx, time.Second/10); readLanes = q.logReaders(readLanes) {
		if !q.conn.IsConnected() || q.Ready() && time.Since(inspected) < time.Second {
			continue
		}
		connection := q.connection()
		err := q.inspect(ctx)
		if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, errRedefined) {
			q.soundOn.Store(nil)
			q.log.Warn("the streams are lost or changed, so they are made again", "because", err)
			if err = q.define(ctx); err != nil && ctx.Err() == nil {
				q.log.Error("the streams could not be made", "error", err)
				Pause(ctx, time.Second)
			}
		}
		if inspected = time.Now(); err == nil {
			q.soundOn.Store(&connection)
		} else if q.soundOn.Swap(nil) != nil && ctx.Err() == nil {
			q.log.Warn("NATS does not answer for the streams", "error", err)
		}
	}
}

// connection numbers the connections to NATS.
func (q *Queue) connection() uint64 { return q.conn.Stats().Reconnects }

type connectionKey struct{}

var errReconnected = unavailable{errors.New("the connection to NATS was lost in mid-call")}

// onConnection has persist give up once a connection is lost. It is for steps that build on earlier ones, which NATS may have
// forgotten when it comes back.
func onConnection(ctx context.Context, connection uint64) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection)
}

func (q *Queue) hasReconnected(ctx context.Context) bool {
	connection, isBound := ctx.Value(connectionKey{}).(uint64)
	return isBound && connection != q.connection()
}
