package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

var errOverdue = &jobs.Error{Status: http.StatusGatewayTimeout, Code: "timed_out",
	Message: "no worker finished the job in time\n  hint: the cluster's operator should check its workers, or raise --job-timeout"}

// Ticket is a job that may be submitted.
type Ticket struct {
	order order
	// input is the hash that the request must have, and tag tells this ticket from others for the same job.
	input, tag string
	// Client names whose share the job counts towards.
	Client string
	share  share
	// isStoreFull says that fetched jobs would have to make way.
	isStoreFull bool
	// Known is set if the job has been accepted before.
	Known *jobs.Status
}

// Prepare makes the checks that need no request. It holds nothing for the job, whose request may be slow to come.
func (q *Queue) Prepare(ctx context.Context, job jobs.Ref, keys, input string) (t Ticket, err error) {
	// The job's time starts before its keys are found, so they outlive it.
	now := time.Now().UTC()
	t.order = order{Version: version, Program: q.program, Name: job.String(), Keys: keys, Accepted: now, Deadline: now.Add(q.settings.JobTimeout)}
	t.input, t.tag = input, rand.Text()[:8]
	if _, err = q.review(ctx, &t); err == nil && t.Known == nil {
		err = q.checkQuota(ctx, t)
	}
	return t, err
}

// review brings a ticket up to date, and returns its lane.
func (q *Queue) review(ctx context.Context, t *Ticket) (lane int, err error) {
	r, err := modify(ctx, q, jobPrefix+t.order.Name, func(_ *jobRecord, revision uint64) *jobRecord {
		t.order.Replaces = revision
		return nil
	})
	if err != nil {
		return 0, err
	} else if q.visible(r) {
		t.Known = new(r.status())
		return 0, nil
	}
	keys, err := q.currentKeys(ctx, keysPrefix+t.order.Keys)
	if keys == nil {
		return 0, cmp.Or(err, error(jobs.ErrUnknownKeys))
	}
	t.Client = q.clientOf(ctx, keys.File)
	return q.admit(ctx, t)
}

// Submit stores a job's request, of at most limit bytes, and queues the job.
//
// The message goes before the record, and holds all that a worker needs to write that. So wherever
// a gateway dies, no job is left that has a record and will never run.
func (q *Queue) Submit(ctx context.Context, t Ticket, request io.Reader, limit int64, header nats.Header) (status jobs.Status, err error) {
	ctx, o, client := onConnection(ctx, q.connection()), &t.order, t.Client
	if o.Input, err = q.data.write(ctx, request, limit); err != nil {
		return status, err
	}
	var sequence uint64
	mayRun := false
	defer func() {
		if !mayRun {
			q.data.remove(o.Input.Pieces...)
			q.drop(ctx, q.stored, o.Place)
		}
	}()
	err = q.admitting[spread(client, uint32(len(q.admitting)))](ctx, client, func() error {
		// Once a job is paid for, a client that goes must not leave it half accepted.
		return q.holding(context.WithoutCancel(ctx), o.Keys, func(ctx context.Context) error {
			lane, err := q.review(ctx, &t)
			if err != nil || t.Known != nil {
				return err
			}
			if sequence, mayRun, err = q.enqueue(ctx, &t, lane, header); !mayRun {
				q.refund(ctx, t)
			}
			return err
		})
	})
	if err != nil {
		return status, err
	} else if t.Known != nil {
		return *t.Known, nil
	}
	r, err := modify(ctx, q, jobPrefix+o.Name, func(r *jobRecord, revision uint64) *jobRecord { return o.begin(sequence, r, revision) })
	if err != nil {
		return status, err
	}
	// A repeat of this call may have come first.
	if mayRun = slices.Equal(r.Input.Pieces, o.Input.Pieces); r.State == cancelled {
		return status, jobs.ErrUnknownJob
	}
	return r.status(), nil
}

// enqueue charges for a job, and puts its message in the queue. One that seemed lost may be there in spite of an error.
func (q *Queue) enqueue(ctx context.Context, t *Ticket, lane int, header nats.Header) (sequence uint64, mayRun bool, err error) {
	// An older worker would leave a place out of the record, and nothing would free it.
	if err = q.charge(ctx, *t); err == nil && lane != plainLane {
		err = q.placeJob(ctx, t)
	}
	if err != nil {
		return 0, false, err
	}
	text, err := json.Marshal(t.order)
	if err != nil {
		return 0, false, err
	}
	err = q.persist(ctx, func(ctx context.Context) error {
		ack, err := q.js.PublishMsg(ctx, &nats.Msg{Subject: q.laneSubject(t.order.Keys, t.Client, lane), Header: header, Data: text})
		if overLimit(err, "maximum messages") {
			return ErrFull
		} else if err == nil {
			sequence = ack.Sequence
			q.wake(lane)
		}
		err = checkRoom(err)
		mayRun = mayRun || !errors.Is(err, errNoRoom) && !errors.Is(err, jetstream.ErrNoStreamResponse) && !errors.Is(err, nats.ErrReconnectBufExceeded)
		return err
	})
	return sequence, mayRun, err
}

// begin returns the first record of a job whose message has some sequence number, or nil if the
// record that is there is already this job's or a later one's.
func (o order) begin(sequence uint64, old *jobRecord, revision uint64) *jobRecord {
	if old != nil && revision > o.Replaces {
		return nil
	}
	return &jobRecord{order: o, Sequence: sequence, State: jobs.Queued}
}

func (r jobRecord) failed(why *jobs.Error) *jobRecord {
	r.State, r.Error, r.Ended = jobs.Failed, why, time.Now().UTC()
	return &r
}

// overdue returns the last record of a job that has passed its deadline, or else nil.
func overdue(r *jobRecord, _ uint64) *jobRecord {
	if r == nil || !r.open() || time.Now().Before(r.Deadline) {
		return nil
	}
	return r.failed(errOverdue)
}

func (q *Queue) visible(r *jobRecord) bool {
	return r != nil && r.State != cancelled && (r.open() || time.Since(r.Ended) < q.settings.JobRetention)
}

// await returns a job's record once the job is not open, or wait has ended, or a sequence other than
// 0 is no longer the job's. Whoever first sees that a job is overdue ends it, so that needs no worker.
func (q *Queue) await(ctx context.Context, name string, sequence uint64, wait <-chan struct{}) (*jobRecord, error) {
	changed := make(chan *nats.Msg, 1)
	// A notice can be lost, so the record is also read each second.
	notices, err := q.conn.Subscribe(q.subject("changed", name), func(m *nats.Msg) {
		select {
		case changed <- m:
		default:
		}
	})
	if err == nil {
		defer func() { _ = notices.Unsubscribe() }()
	}
	for {
		r, err := modify(ctx, q, jobPrefix+name, overdue)
		if err != nil || r == nil || !r.open() || sequence != 0 && r.Sequence != sequence {
			return r, err
		}
		select {
		case <-wait:
			return r, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}

// Status returns a job's status as soon as the job has ended or wait is closed.
func (q *Queue) Status(ctx context.Context, job jobs.Ref, wait <-chan struct{}) (jobs.Status, error) {
	r, err := q.await(ctx, job.String(), 0, wait)
	if err != nil {
		return jobs.Status{}, err
	}
	if !q.visible(r) {
		return jobs.Status{}, jobs.ErrUnknownJob
	}
	return r.status(), nil
}

// Result is a job's response, and then its receipt.
type Result struct {
	*Reader
	record *jobRecord
	// connection is the one on which the record was read.
	connection uint64
}

// ReceiptBytes returns the length of the receipt.
func (r Result) ReceiptBytes() int { return r.record.ReceiptBytes }

// Close lets the job make way for others, if all has been read and its client is still there.
func (r Result) Close() {
	if q := r.store.q; r.isAtEnd() && r.ctx.Err() == nil && r.record.Place != 0 && !r.record.IsFetched {
		q.sweeper.add(func(ctx context.Context) { q.noteFetched(onConnection(ctx, r.connection), r.record) })
	}
}

// Result opens a job's result, which may have at most limit bytes. It calls reserve before it fetches any.
func (q *Queue) Result(ctx context.Context, job jobs.Ref, limit int64, reserve func(client string, size int64) error) (Result, error) {
	connection := q.connection()
	r, err := lookUp[jobRecord](ctx, q, jobPrefix+job.String())
	switch {
	case err != nil:
		return Result{}, err
	case !q.visible(r) || r.State != jobs.Done:
		return Result{}, jobs.ErrUnknownJob
	case r.Result.Bytes > limit:
		return Result{}, damaged("a result is larger than any of this program's")
	}
	if err := reserve(cmp.Or(jobs.ClientName(ctx), r.Keys), r.Result.Bytes); err != nil {
		return Result{}, err
	}
	body, err := q.data.open(ctx, r.Result)
	return Result{body, r, connection}, err
}

// Cancel forgets a job in any state.
func (q *Queue) Cancel(ctx context.Context, job jobs.Ref) error {
	return q.cancel(onConnection(ctx, q.connection()), job.String(), q.visible)
}

// cancel forgets the job with some name, if it is the one that is meant. Its record stays, to stop its worker and any repeat of
// its message.
func (q *Queue) cancel(ctx context.Context, name string, isMeant func(*jobRecord) bool) error {
	var before *jobRecord
	_, err := modify(ctx, q, jobPrefix+name, func(r *jobRecord, _ uint64) *jobRecord {
		if !isMeant(r) {
			return nil
		}
		before = r
		return &jobRecord{order: r.order, Sequence: r.Sequence, State: cancelled, Ended: time.Now().UTC()}
	})
	switch {
	case err != nil:
		return err
	case before == nil:
		return jobs.ErrUnknownJob
	case before.open():
		// This frees the job's place at once. If it fails, the next worker does.
		_ = q.work.DeleteMsg(ctx, before.Sequence)
		q.data.remove(before.Input.Pieces...)
	case before.State == jobs.Done:
		q.data.remove(before.Result.Pieces...)
	}
	q.drop(ctx, q.stored, before.Place)
	return nil
}
