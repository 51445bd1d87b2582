package queue

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// usageRecord is what a client has spent of its quota.
type usageRecord struct {
	Version int             `json:"hecc_quota"`
	Usage   json.RawMessage `json:"usage"`
	// Paid has the marks of the last tickets, since a job may be submitted again before it has a record.
	Paid []string `json:"paid"`
}

const mostPaid = 128

func (r usageRecord) valid() bool { return r.Version == version && len(r.Paid) <= mostPaid }

// marks returns a ticket's own mark, and how those of all tickets for its job begin.
func (t Ticket) marks() (own, job string) {
	job = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, t.order.Name, t.order.Replaces, t.order.Keys, t.input)))
	return job + t.tag, job
}

// spend counts some samples, unless a ticket for the same job has paid.
func (r *usageRecord) spend(ctx context.Context, t Ticket, samples int) (err error) {
	if _, job := t.marks(); !slices.ContainsFunc(r.Paid, func(mark string) bool { return strings.HasPrefix(mark, job) }) {
		r.Usage, err = jobs.Spend(ctx, r.Usage, samples)
	}
	return err
}

// checkQuota returns the refusal that charge would, and counts nothing.
func (q *Queue) checkQuota(ctx context.Context, t Ticket) error {
	return q.account(ctx, func(r *usageRecord) (bool, error) { return false, r.spend(ctx, t, q.settings.Batch) })
}

// charge counts a job against its client's quota, once.
func (q *Queue) charge(ctx context.Context, t Ticket) error {
	own, _ := t.marks()
	return q.account(ctx, func(r *usageRecord) (bool, error) {
		if slices.Contains(r.Paid, own) {
			return false, nil
		}
		err := r.spend(ctx, t, q.settings.Batch)
		r.Paid = append(r.Paid[max(len(r.Paid)+1-mostPaid, 0):], own)
		return true, err
	})
}

// refund undoes a ticket's charge, if there was one. The job stays paid for while another of its tickets counts on that.
func (q *Queue) refund(ctx context.Context, t Ticket) {
	own, _ := t.marks()
	// The mark is safe to look for in whatever store NATS has now.
	ctx = onConnection(context.WithoutCancel(ctx), q.connection())
	err := q.account(ctx, func(r *usageRecord) (bool, error) {
		at := slices.Index(r.Paid, own)
		if at < 0 {
			return false, nil
		}
		r.Paid = slices.Delete(r.Paid, at, at+1)
		return true, r.spend(ctx, t, -q.settings.Batch)
	})
	if err != nil {
		q.log.WarnContext(ctx, "a job that was not queued may still count towards its quota", "client", t.Client, "error", err)
	}
}

// account gives change the usage of a request's client, if that has a name, and stores it if change says so.
func (q *Queue) account(ctx context.Context, change func(*usageRecord) (isChanged bool, err error)) error {
	name := jobs.ClientName(ctx)
	if name == "" {
		return nil
	}
	subject := q.subject("usage", name)
	return q.persist(ctx, func(ctx context.Context) error {
		r, revision := &usageRecord{Version: version}, uint64(0)
		last, err := q.usage.GetLastMsgForSubject(ctx, subject)
		if err == nil {
			revision = last.Sequence
			r, err = decode[usageRecord](last.Data)
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		if isChanged, err := change(r); err != nil || !isChanged {
			return err
		}
		text, err := json.Marshal(r)
		if err == nil {
			_, err = q.js.Publish(ctx, subject, text, jetstream.WithExpectLastSequencePerSubject(revision))
		}
		return checkRoom(err)
	})
}
