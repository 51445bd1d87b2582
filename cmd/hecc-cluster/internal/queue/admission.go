package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// ErrFull is the error for a job that has no place.
var ErrFull = jobs.Busy("the cluster's queue is full, or this client has its share of it", time.Second)

// clientOf names whose share a job counts towards. A credential would cost nothing to make up, and keys cost their upload.
// So all those that are far too short to be the program's count as one, under a name that no client can have.
func (q *Queue) clientOf(ctx context.Context, keys file) string {
	if keys.Bytes < q.settings.ProgramKeyBytes/2 {
		return cmp.Or(jobs.ClientName(ctx), "~")
	}
	return cmp.Or(jobs.ClientName(ctx), keys.SHA256)
}

// admit returns a job's lane, unless its client may have no more in the queue or in the store.
func (q *Queue) admit(ctx context.Context, client string) (lane int, err error) {
	c, err := q.census(ctx)
	if err != nil {
		return 0, err
	} else if !jobs.FairShare(c.byClient[client], c.free, c.places) {
		return 0, ErrFull
	}
	subject := q.subject("stored", client)
	return c.laneFor(client), q.persist(ctx, func(ctx context.Context) error {
		info, err := q.stored.Info(ctx, jetstream.WithSubjectFilter(subject))
		if total := q.settings.StoredJobs; err == nil && !jobs.FairShare(int(info.State.Subjects[subject]), total-int(info.State.Msgs), total) {
			return errStoreFull
		}
		return err
	})
}

// occupy takes a place in the store for a job, until vacate or until its result must have expired.
func (q *Queue) occupy(ctx context.Context, client string) (place uint64, err error) {
	err = q.persist(ctx, func(ctx context.Context) error {
		ack, err := q.js.Publish(ctx, q.subject("stored", client), nil)
		if err == nil {
			place = ack.Sequence
		}
		return checkRoom(err)
	})
	return place, err
}

// vacate frees a place even if the client has gone. Place 0 is none.
func (q *Queue) vacate(ctx context.Context, place uint64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if place != 0 && !q.hasReconnected(ctx) {
		_ = q.stored.DeleteMsg(ctx, place)
	}
}

// usageRecord is what a client has spent of its quota.
type usageRecord struct {
	Version int             `json:"hecc_usage"`
	Usage   json.RawMessage `json:"usage"`
	// Paid marks the last jobs, since one may be submitted again before it has a record.
	Paid []string `json:"paid"`
}

const mostPaid = 128

func (r usageRecord) valid() bool { return r.Version == version && len(r.Paid) <= mostPaid }

// charge counts a job against its client's quota, once. Unless it is for real, it only returns the refusal.
func (q *Queue) charge(ctx context.Context, t Ticket, isReal bool) error {
	name := jobs.ClientName(ctx)
	if name == "" {
		return nil
	}
	subject, mark := q.subject("usage", name), fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, t.order.Name, t.order.Replaces, t.order.Keys, t.input)))
	return q.persist(ctx, func(ctx context.Context) error {
		r, revision := &usageRecord{Version: version}, uint64(0)
		last, err := q.usage.GetLastMsgForSubject(ctx, subject)
		if err == nil {
			revision = last.Sequence
			r, err = decode[usageRecord](last.Data)
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		} else if slices.Contains(r.Paid, mark) {
			return nil
		}
		if r.Usage, err = jobs.Spend(ctx, r.Usage, q.settings.Batch); err != nil || !isReal {
			return err
		}
		r.Paid = append(r.Paid[max(len(r.Paid)+1-mostPaid, 0):], mark)
		text, err := json.Marshal(r)
		if err == nil {
			_, err = q.js.Publish(ctx, subject, text, jetstream.WithExpectLastSequencePerSubject(revision))
		}
		return checkRoom(err)
	})
}
