package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hecc/hecc/runtime/jobs"
)

var errOverdue = &jobs.Error{Status: http.StatusGatewayTimeout, Code: "timed_out",
	Message: "no worker finished the job in time\n  hint: the cluster's operator should check its workers, or raise --job-timeout"}

// Ticket is a job that may be submitted.
type Ticket struct {
	order order
	// input is the hash that the request must have.
	input string
	// Client names whose share the job counts towards.
	Client string
	// Known is set if the job has been accepted before.
	Known *jobs.Status
}

// Prepare makes the checks that need no request. It holds nothing for the job, whose request may be slow to come.
func (q *Queue) Prepare(ctx context.Context, job jobs.Ref, keys, input string) (t Ticket, err error) {
	// The job's time starts before its keys are found, so they outlive it.
	now := time.Now().UTC()
	t.order = order{Version: version, Program: q.program, Name: job.String(), Keys: keys, Accepted: now, Deadline: now.Add(q.settings.JobTimeout)}
	t.input = input
	_, err = q.review(ctx, &t, false)
	return t, err
}

// review brings a ticket up to date, and returns its lane. If that is for real, the job is charged to its client's quota.
func (q *Queue) review(ctx context.Context, t *Ticket, isReal bool) (lane int, err error) {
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
	if lane, err = q.admit(ctx, t.Client); err != nil {
		return 0, err
	}
	return lane, q.charge(ctx, *t, isReal)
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
			q.vacate(ctx, o.Place)
		}
	}()
	err = q.admitting[spread(client, uint32(len(q.admitting)))](ctx, client, func() error {
		// Once a job is paid for, a client that goes must not leave it half accepted.
		ctx := context.WithoutCancel(ctx)
		lane, err := q.review(ctx, &t, true)
		if err != nil || t.Known != nil {
			return err
		}
		if o.Place, err = q.occupy(ctx, client); err != nil {
			return err
		}
		text, err := json.Marshal(o)
		if err != nil {
			return err
		}
		sequence, mayRun, err = q.publish(ctx, &nats.Msg{Subject: q.laneSubject(o.Keys, client, lane), Header: header, Data: text})
		if err == nil {
			q.wake(lane)
		}
		return err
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

// publish puts a job's message in the queue. One that seemed lost may be there in spite of an error.
func (q *Queue) publish(ctx context.Context, message *nats.Msg) (sequence uint64, mayRun bool, err error) {
	err = q.persist(ctx, func(ctx context.Context) error {
		ack, err := q.js.PublishMsg(ctx, message)
		if overLimit(err, "maximum messages") {
			return ErrFull
		} else if err == nil {
			sequence = ack.Sequence
		}
		mayRun = true
		return checkRoom(err)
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

// Result opens a job's response and receipt, which may have at most limit bytes. It calls reserve before it fetches any.
func (q *Queue) Result(ctx context.Context, job jobs.Ref, limit int64, reserve func(client string, size int64) error) (_ *Reader, receiptBytes int, err error) {
	r, err := lookUp[jobRecord](ctx, q, jobPrefix+job.String())
	switch {
	case err != nil:
		return nil, 0, err
	case !q.visible(r) || r.State != jobs.Done:
		return nil, 0, jobs.ErrUnknownJob
	case r.Result.Bytes > limit:
		return nil, 0, damaged("a result is larger than any of this program's")
	}
	if err := reserve(cmp.Or(jobs.ClientName(ctx), r.Keys), r.Result.Bytes); err != nil {
		return nil, 0, err
	}
	body, err := q.data.open(ctx, r.Result)
	return body, r.ReceiptBytes, err
}

// Cancel forgets a job in any state. Its record stays, to stop its worker and any repeat of its message.
func (q *Queue) Cancel(ctx context.Context, job jobs.Ref) error {
	ctx = onConnection(ctx, q.connection())
	var before *jobRecord
	_, err := modify(ctx, q, jobPrefix+job.String(), func(r *jobRecord, _ uint64) *jobRecord {
		if !q.visible(r) {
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
	q.vacate(ctx, before.Place)
	return nil
}
