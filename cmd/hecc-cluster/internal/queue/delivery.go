package queue

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// ErrEnded says that a job needs no more work: it was cancelled, or has ended elsewhere.
var ErrEnded = errors.New("the job has ended")

// Delivery is a worker's lease on a job. It is renewed until Close, which must be called.
//
// NATS may deliver a job to a second worker while the first still runs it. Both may then finish,
// and the record takes only the first result.
type Delivery struct {
	q        *Queue
	message  jetstream.Msg
	order    order
	sequence uint64
	count    int
	holder   string
	release  context.CancelFunc
	// connection is the one that it came on.
	connection uint64
}

// Pull waits a moment for a job, and returns nil if none came. It takes no context, because
// a job that is sent to a request that was abandoned waits for a whole lease.
func (q *Queue) Pull() (*Delivery, error) {
	connection := q.connection()
	message, err := q.next()
	if message == nil {
		return nil, err
	}
	about, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	o, err := decode[order](message.Data())
	if err == nil && o.Program != q.program {
		err = damaged("a job is for another program")
	}
	if err != nil {
		// It may be for a newer worker. If not, it expires.
		return nil, errors.Join(err, message.NakWithDelay(time.Minute))
	}
	held, release := context.WithCancel(context.Background())
	go func() {
		// The gateway may shorten the lease while this worker runs, but not under a second.
		for Pause(held, time.Second/4) {
			_ = message.InProgress()
		}
	}()
	return &Delivery{q, message, *o, about.Sequence.Stream, int(about.NumDelivered), rand.Text(), release, connection}, nil
}

// Close stops renewing the lease. Unless the job has ended or was handed back, it then runs out.
func (d *Delivery) Close() { d.release() }

// Header returns that of the job's message.
func (d *Delivery) Header() nats.Header { return d.message.Headers() }

// Count returns how many times the job has been delivered, this one included.
func (d *Delivery) Count() int { return d.count }

// Accepted returns when the job was, by its gateway's clock.
func (d *Delivery) Accepted() time.Time { return d.order.Accepted }

// ID returns the id that the job's client chose.
func (d *Delivery) ID() string { return d.order.Name[strings.Index(d.order.Name, ".")+1:] }

// Keys returns the name of the job's key set.
func (d *Delivery) Keys() string { return d.order.Keys }

// InputBytes returns the length that Input would return.
func (d *Delivery) InputBytes() int64 { return d.order.Input.Bytes }

// Input returns the job's request. The caller has checked InputBytes.
func (d *Delivery) Input(ctx context.Context) ([]byte, error) {
	r, err := d.q.data.open(ctx, d.order.Input)
	if err != nil {
		return nil, err
	}
	request := make([]byte, r.Size())
	_, err = io.ReadFull(r, request)
	return request, err
}

// owns goes by the input too, whose names are random. A NATS that has lost its store uses its sequence numbers again.
func (d *Delivery) owns(r *jobRecord) bool {
	return r != nil && r.Sequence == d.sequence && slices.Equal(r.Input.Pieces, d.order.Input.Pieces)
}

func (d *Delivery) live(r *jobRecord) bool { return d.owns(r) && r.open() }

// isCurrent says whether the message is sure to be from the store that NATS has now.
func (d *Delivery) isCurrent() bool { return d.connection == d.q.connection() }

// update changes the record of a job that is still open. If the job has then ended, it takes the
// message out of the queue. Should that be lost, the next delivery does it.
func (d *Delivery) update(ctx context.Context, change func(jobRecord) *jobRecord) (*jobRecord, error) {
	r, err := modify(ctx, d.q, jobPrefix+d.order.Name, func(r *jobRecord, revision uint64) *jobRecord {
		if first := d.order.begin(d.sequence, r, revision); first != nil && d.isCurrent() {
			r = first
		}
		if !d.live(r) {
			return nil
		}
		return change(*r)
	})
	if errors.Is(err, ErrDamaged) && d.isCurrent() {
		// Nobody can be told of this job any more, and it must not hold a place.
		_ = d.message.Term()
	}
	if err != nil {
		return nil, err
	}
	// Otherwise the acknowledgement could be taken for that of another job.
	if !d.live(r) && (d.owns(r) || d.isCurrent()) {
		_ = d.message.Ack()
		if d.owns(r) && r.State != cancelled {
			d.q.data.remove(d.order.Input.Pieces...)
		}
	}
	return r, nil
}

// Claim begins a try, and returns its number. It returns ErrEnded if the job had ended, and the
// job's own error if it ends now, being overdue or out of tries.
func (d *Delivery) Claim(ctx context.Context, tries int) (int, error) {
	r, err := d.update(ctx, func(r jobRecord) *jobRecord {
		if r.Holder == d.holder {
			return nil
		}
		r.Holder = d.holder
		if late := overdue(&r, 0); late != nil {
			return late
		}
		if r.Tries >= tries {
			return r.failed(jobs.ErrGaveUp)
		}
		r.State, r.Tries = jobs.Running, r.Tries+1
		return &r
	})
	switch {
	case err != nil:
		return 0, err
	case d.live(r):
		return r.Tries, nil
	case r != nil && r.State == jobs.Failed && r.Holder == d.holder:
		return 0, r.Error
	}
	return 0, ErrEnded
}

// Watch returns a context that ends, with the cause ErrEnded, once the job needs no more work.
func (d *Delivery) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		// The work goes on while NATS is away.
		for more := true; more; more = Pause(ctx, time.Second) {
			if r, err := d.q.await(ctx, d.order.Name, d.sequence, nil); err == nil && !d.live(r) {
				cancel(ErrEnded)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Finish stores a server's answer, and makes it the job's result. It returns ErrEnded if it is too late.
func (d *Delivery) Finish(ctx context.Context, answer []byte, receiptBytes int) error {
	result, err := d.q.data.write(ctx, bytes.NewReader(answer), int64(len(answer)))
	if err != nil {
		return err
	}
	r, err := d.update(ctx, func(r jobRecord) *jobRecord {
		r.State, r.Result, r.ReceiptBytes, r.Ended = jobs.Done, result, receiptBytes, time.Now().UTC()
		return &r
	})
	if err != nil || r != nil && slices.Equal(r.Result.Pieces, result.Pieces) {
		return err
	}
	d.q.data.remove(result.Pieces...)
	return ErrEnded
}

// Fail ends the job with an error for its client, unless another worker has taken it over.
func (d *Delivery) Fail(ctx context.Context, why *jobs.Error) error {
	_, err := d.update(ctx, func(r jobRecord) *jobRecord {
		if r.Holder != d.holder {
			return nil
		}
		return r.failed(why)
	})
	return err
}

// HandBack leaves the job to any worker after a second. Unless the try was spent, it does not count.
func (d *Delivery) HandBack(ctx context.Context, spent bool) error {
	r, err := d.update(ctx, func(r jobRecord) *jobRecord {
		if r.Holder != d.holder {
			return nil
		}
		if r.State, r.Holder = jobs.Queued, ""; !spent {
			r.Tries--
		}
		return &r
	})
	if err == nil && d.live(r) && r.State == jobs.Queued {
		return d.message.NakWithDelay(time.Second)
	}
	return err
}
