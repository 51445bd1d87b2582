package queue

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// readers is what a gateway knows of the workers. Those of the first release read only plainLane, and say nothing of themselves.
type readers struct {
	// heard, unless nil, is when a worker last said that it reads every lane.
	heard atomic.Pointer[time.Time]
	// isOlderIdle says that a request was last seen to wait at plainLane, where only the older workers linger.
	isOlderIdle atomic.Bool
}

// readLanes says whether a job in a client's lane would be taken, and would leave no worker idle.
func (r *readers) readLanes() bool {
	heard := r.heard.Load()
	return heard != nil && time.Since(*heard) < 3*time.Second && !r.isOlderIdle.Load()
}

// announce tells the gateways, until ctx ends, that a worker reads every lane.
func (q *Queue) announce(ctx context.Context) {
	for more := true; more; more = Pause(ctx, time.Second/2) {
		_ = q.conn.Publish(q.subject("lanes", "read"), nil)
	}
}

// listen hears those announcements for as long as the connection is open.
func (q *Queue) listen() error {
	_, err := q.conn.Subscribe(q.subject("lanes", "read"), func(*nats.Msg) { q.readers.heard.Store(new(time.Now())) })
	return err
}

// logReaders tells the log if readLanes no longer says what it did, and returns what it says.
func (q *Queue) logReaders(did bool) bool {
	does := q.readers.readLanes()
	if does && !did {
		q.log.Info("new jobs go to their clients' lanes")
	} else if did && !does {
		q.log.Info("new jobs go to one lane, since there is no worker, or one of the first release")
	}
	return does
}
