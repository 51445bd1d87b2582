package queue

import (
	"cmp"
	"context"
	"time"

	"github.com/hecc/hecc/runtime/jobs"
)

// ErrFull is the error for a job that has no place.
var ErrFull = jobs.Busy("the cluster's queue is full, or this client has its share of it", time.Second)

var errTooManyKeys = jobs.Busy("this client has jobs waiting for too many of the cluster's key sets", time.Second)

func (q *Queue) isTooShort(keys file) bool { return keys.Bytes < q.settings.ProgramKeyBytes/2 }

// clientOf names whose share a job counts towards. A credential would cost nothing to make up, and keys cost their upload.
// So all those that are far too short to be the program's count as one, under a name that no client can have.
func (q *Queue) clientOf(ctx context.Context, keys file) string {
	if q.isTooShort(keys) {
		return cmp.Or(jobs.ClientName(ctx), unnamed)
	}
	return cmp.Or(jobs.ClientName(ctx), keys.SHA256)
}

// isFair says whether a client that holds some of a number of places may take one of those that are free. As on a single server,
// the last quarter is kept for clients that hold few.
func isFair(held, free, total int) bool { return free > min(held, total/4) }

// withReserve returns the number of places of which isFair lets a lone client have so many.
func withReserve(count int) int { return count + count/3 }

// share is what a client holds of the queue.
type share struct{ held, free, total int }

// HasRoom says whether the job would have had a place behind some others of its client's that are on their way.
func (t Ticket) HasRoom(coming int) bool {
	return isFair(t.share.held+coming, t.share.free-coming, t.share.total)
}

// admit returns a job's lane, unless its client may have no more in the queue or in the store.
func (q *Queue) admit(ctx context.Context, t *Ticket) (lane int, err error) {
	c, err := q.census(ctx)
	if err != nil {
		return 0, err
	}
	// A job in plainLane is known only by its keys.
	if t.share = (share{max(c.byClient[t.Client], c.byClient[t.order.Keys]), c.free, c.places}); !t.HasRoom(0) {
		return 0, ErrFull
	}
	if !q.mayPin(c, t.Client, t.order.Keys) {
		return 0, errTooManyKeys
	}
	if lane = plainLane; q.readers.readLanes() {
		lane = c.laneFor(t.Client)
	}
	return lane, q.checkPlace(ctx, t)
}

// mayPin says whether a client may queue a job with some keys, which then cannot make way for those of others.
func (q *Queue) mayPin(c census, client, keys string) bool {
	held, places := len(c.keysOf[client]), int(q.settings.KeyLimit()/max(q.settings.KeySize, 1))
	return held == 0 || c.byKeys[keys] > 0 || isFair(held, places-len(c.byKeys), places)
}
