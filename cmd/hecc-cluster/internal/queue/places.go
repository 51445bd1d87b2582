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

// checkPlace refuses a client that has its share of the store. Jobs that have expired or been fetched count against nobody.
func (q *Queue) checkPlace(ctx context.Context, t *Ticket) error {
	own, all, err := q.freeWhileFull(ctx, t.Client, "*", t.Client)
	if t.isStoreFull = all >= q.settings.StoredJobs; err != nil || !t.isStoreFull {
		return err
	}
	fetched, _, err := q.countPlaces(ctx, fetchedPlaces)
	if total := withReserve(q.settings.StoredJobs); err == nil && !isFair(own, total-all+fetched, total) {
		return errStoreFull
	}
	return err
}

// freeWhileFull frees what it can of some holders' places while the store is at its limit, and then counts a client's and all.
func (q *Queue) freeWhileFull(ctx context.Context, client string, holders ...string) (own, all int, err error) {
	for {
		if own, all, err = q.countPlaces(ctx, client); err != nil || all < q.settings.StoredJobs {
			return own, all, err
		}
		isFreed := false
		for i := 0; i < len(holders) && !isFreed && err == nil; i++ {
			isFreed, err = q.freeFirst(ctx, holders[i])
		}
		if err != nil || !isFreed {
			return own, all, err
		}
	}
}

func (q *Queue) countPlaces(ctx context.Context, holder string) (held, all int, err error) {
	subject := q.subject("stored", holder)
	state, err := q.stateOf(ctx, q.stored, jetstream.WithSubjectFilter(subject))
	return int(state.Subjects[subject]), int(state.Msgs), err
}

// placeJob gives a job that has been admitted its place. Only for such a job do fetched ones make way.
func (q *Queue) placeJob(ctx context.Context, t *Ticket) (err error) {
	if t.isStoreFull {
		if _, _, err = q.freeWhileFull(ctx, t.Client, fetchedPlaces); err != nil {
			return err
		}
	}
	t.order.Place, err = q.takePlace(ctx, t.Client, placeRecord{Version: version, Name: t.order.Name})
	return err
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
