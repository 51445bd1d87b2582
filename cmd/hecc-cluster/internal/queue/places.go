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
const fetchedPlaces = unnamed + "fetched"

// placeRecord is what a place holds.
type placeRecord struct {
	Version int    `json:"hecc_place"`
	Name    string `json:"name"`
	// Sequence is the job's, once that has been fetched.
	Sequence uint64 `json:"sequence,omitempty"`
}

func (p placeRecord) valid() bool { return p.Version == version && namePattern.MatchString(p.Name) }

func (p placeRecord) isOf(r *jobRecord) bool {
	return r != nil && r.Sequence == p.Sequence && r.State == jobs.Done
}

func (q *Queue) takePlace(ctx context.Context, client string, p placeRecord) (sequence uint64, err error) {
	text, err := json.Marshal(p)
	if err != nil {
		return 0, err
	}
	return q.add(ctx, q.subject("stored", client), text)
}

// makeRoom frees places while the store is at its limit. If none can be freed, a client may be refused.
func (q *Queue) makeRoom(ctx context.Context, client string) error {
	own, total := q.subject("stored", client), withReserve(q.settings.StoredJobs)
	for {
		var state jetstream.StreamState
		err := q.persist(ctx, func(ctx context.Context) error {
			info, err := q.stored.Info(ctx, jetstream.WithSubjectFilter(own))
			if err == nil {
				state = info.State
			}
			return err
		})
		if err != nil || int(state.Msgs) < q.settings.StoredJobs {
			return err
		}
		isFreed := false
		for _, holder := range []string{"*", client, fetchedPlaces} {
			if isFreed, err = q.freeFirst(ctx, holder); err != nil {
				return err
			} else if isFreed {
				break
			}
		}
		if isFreed {
			continue
		} else if !isFair(int(state.Subjects[own]), total-int(state.Msgs), total) {
			return errStoreFull
		}
		return nil
	}
}

// freeFirst frees the oldest place under some name if its job has been fetched, or has expired: a place is made to last until
// the latest that its job could end.
func (q *Queue) freeFirst(ctx context.Context, holder string) (isFreed bool, err error) {
	var first *jetstream.RawStreamMsg
	err = q.persist(ctx, func(ctx context.Context) (err error) {
		if first, err = q.stored.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(q.subject("stored", holder))); errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	if first == nil || holder != fetchedPlaces && time.Since(first.Time) < q.settings.JobRetention {
		return false, err
	}
	p, err := decode[placeRecord](first.Data)
	if err == nil && holder == fetchedPlaces {
		err = q.cancel(ctx, p.Name, p.isOf)
	} else if err == nil {
		var r *jobRecord
		if r, err = lookUp[jobRecord](ctx, q, jobPrefix+p.Name); q.visible(r) && r.Place == first.Sequence {
			return false, nil
		}
	}
	if err != nil && !errors.Is(err, jobs.ErrUnknownJob) && !errors.Is(err, ErrDamaged) {
		return false, err
	}
	return true, q.persist(ctx, func(ctx context.Context) error {
		return q.stored.Purge(ctx, jetstream.WithPurgeSubject(first.Subject), jetstream.WithPurgeSequence(first.Sequence+1))
	})
}

// noteFetched lets a job make way. If that fails, the job only stays longer.
func (q *Queue) noteFetched(ctx context.Context, old *jobRecord) {
	job := placeRecord{version, old.Name, old.Sequence}
	place, err := q.takePlace(ctx, fetchedPlaces, job)
	if err != nil {
		return
	}
	r, err := modify(ctx, q, jobPrefix+job.Name, func(r *jobRecord, _ uint64) *jobRecord {
		if !job.isOf(r) || r.IsFetched {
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
