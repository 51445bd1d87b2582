package queue

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// A job that is kept has a place: a message under its client's name. Once its result has been fetched, the place is under this
// name, which no client can have.
const fetchedPlaces = "~fetched"

// fetchedJob is what such a place holds.
type fetchedJob struct {
	Name     string `json:"name"`
	Sequence uint64 `json:"sequence"`
}

func (f fetchedJob) valid() bool { return namePattern.MatchString(f.Name) }

func (f fetchedJob) is(r *jobRecord) bool {
	return r != nil && r.Sequence == f.Sequence && r.State == jobs.Done
}

// makeRoom forgets the jobs that were fetched first, while the store is at its limit. Without any, a client may be refused.
func (q *Queue) makeRoom(ctx context.Context, client string) error {
	own, total := q.subject("stored", client), withReserve(q.settings.StoredJobs)
	for {
		var first *jetstream.RawStreamMsg
		err := q.persist(ctx, func(ctx context.Context) error {
			info, err := q.stored.Info(ctx, jetstream.WithSubjectFilter(own))
			if err != nil || int(info.State.Msgs) < q.settings.StoredJobs {
				return err
			}
			first, err = q.stored.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(q.subject("stored", fetchedPlaces)))
			if !errors.Is(err, jetstream.ErrMsgNotFound) {
				return err
			} else if !isFair(int(info.State.Subjects[own]), total-int(info.State.Msgs), total) {
				return errStoreFull
			}
			return nil
		})
		if first == nil {
			return err
		} else if err := q.reclaim(ctx, first); err != nil {
			return err
		}
	}
}

// reclaim frees the first of the fetched jobs' places, whatever has become of its job.
func (q *Queue) reclaim(ctx context.Context, place *jetstream.RawStreamMsg) error {
	job, err := decode[fetchedJob](place.Data)
	if err == nil {
		err = q.cancel(ctx, job.Name, job.is)
	}
	if err != nil && !errors.Is(err, jobs.ErrUnknownJob) && !errors.Is(err, ErrDamaged) {
		return err
	}
	return q.persist(ctx, func(ctx context.Context) error {
		return q.stored.Purge(ctx, jetstream.WithPurgeSubject(place.Subject), jetstream.WithPurgeSequence(place.Sequence+1))
	})
}

// noteFetched lets a job make way. If that fails, the job only stays longer.
func (q *Queue) noteFetched(ctx context.Context, old *jobRecord) {
	job := fetchedJob{old.Name, old.Sequence}
	text, _ := json.Marshal(job)
	place, err := q.add(ctx, q.subject("stored", fetchedPlaces), text)
	if err != nil {
		return
	}
	r, err := modify(ctx, q, jobPrefix+job.Name, func(r *jobRecord, _ uint64) *jobRecord {
		if !job.is(r) || r.IsFetched {
			return nil
		}
		r.Place, r.IsFetched = place, true
		return r
	})
	if err != nil || r == nil || r.Place != place {
		q.drop(ctx, q.stored, place)
	} else {
		q.drop(ctx, q.stored, old.Place)
	}
}

// add publishes a message that stands for something until drop, or until it expires.
func (q *Queue) add(ctx context.Context, subject string, text []byte) (sequence uint64, err error) {
	err = q.persist(ctx, func(ctx context.Context) error {
		ack, err := q.js.Publish(ctx, subject, text)
		if err == nil {
			sequence = ack.Sequence
		}
		return checkRoom(err)
	})
	return sequence, err
}

// drop deletes such a message even if the client has gone. Sequence 0 is none.
func (q *Queue) drop(ctx context.Context, stream jetstream.Stream, sequence uint64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if sequence != 0 && !q.hasReconnected(ctx) {
		_ = stream.DeleteMsg(ctx, sequence)
	}
}
