package queue

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// version is that of every record and message. The name of its field says which kind it is.
const version = 1

// The beginnings of the records' keys.
const (
	jobPrefix    = "job."
	uploadPrefix = "upload."
	keysPrefix   = "keys."
)

// order is a job as it was accepted. It is the body of the job's message.
type order struct {
	Version  int       `json:"hecc_job"`
	Program  string    `json:"program"`
	Name     string    `json:"name"`
	Keys     string    `json:"keys"`
	Input    file      `json:"input"`
	Accepted time.Time `json:"accepted"`
	Deadline time.Time `json:"deadline"`
	// Replaces is the revision of the record of an earlier job with this name, or 0.
	Replaces uint64 `json:"replaces"`
	// Place, unless 0, is the message by which the job counts towards its client's share of the store.
	Place uint64 `json:"place,omitempty"`
}

var namePattern = regexp.MustCompile(`^[0-9a-f]{32}\.[0-9a-f]{32}$`)

func (o order) valid() bool {
	return o.Version == version && namePattern.MatchString(o.Name) && hashPattern.MatchString(o.Keys) && o.Input.valid()
}

// cancelled is the state of a job that no client sees any more.
const cancelled jobs.State = "cancelled"

// jobRecord is the truth about a job. Its message only gets it a worker.
type jobRecord struct {
	order
	// Sequence is that of the job's message. Any other message for the job is a repeat.
	Sequence uint64     `json:"sequence"`
	State    jobs.State `json:"state"`
	Tries    int        `json:"tries"`
	// Holder names the delivery that began the last try.
	Holder       string      `json:"holder,omitempty"`
	Ended        time.Time   `json:"ended,omitzero"`
	Error        *jobs.Error `json:"error,omitempty"`
	Result       file        `json:"result,omitzero"`
	ReceiptBytes int         `json:"receipt_bytes,omitempty"`
	// IsFetched says that Place is among those that make way.
	IsFetched bool `json:"fetched,omitempty"`
}

func (r jobRecord) valid() bool {
	switch r.State {
	case jobs.Queued, jobs.Running, cancelled:
	case jobs.Done:
		if !r.Result.valid() || r.ReceiptBytes < 0 || int64(r.ReceiptBytes) > r.Result.Bytes {
			return false
		}
	case jobs.Failed:
		if r.Error == nil {
			return false
		}
	default:
		return false
	}
	return r.order.valid() && r.Tries >= 0
}

func (r jobRecord) open() bool { return r.State == jobs.Queued || r.State == jobs.Running }

func (r jobRecord) status() jobs.Status {
	return jobs.Status{State: r.State, Keys: r.Keys, Input: r.Input.SHA256, Tries: r.Tries, Error: r.Error}
}

// keysRecord is a key file, or as much of one as has been uploaded.
type keysRecord struct {
	Version int  `json:"hecc_keys"`
	File    file `json:"file"`
	// Until is when it stops serving new jobs. Its pieces outlive the last of those.
	Until time.Time `json:"until"`
	// Hash is the state of SHA-256 after the pieces of an upload, from which any gateway can go on.
	Hash []byte `json:"hash,omitempty"`
	// Holder is the name of the client that uploaded it, or else unnamed and the hash of its credential.
	Holder string `json:"holder,omitempty"`
}

func (r keysRecord) valid() bool { return r.Version == version && r.File.valid() }

func (r *keysRecord) current() bool { return r != nil && time.Now().Before(r.Until) }

type record interface{ valid() bool }

func decode[R record](text []byte) (*R, error) {
	var r R
	if json.Unmarshal(text, &r) != nil || !r.valid() {
		return nil, damaged("a record is malformed, or from a newer version of hecc-cluster")
	}
	return &r, nil
}

// read returns a record and its revision, or nil and 0. It gives the revision of a damaged one too.
func read[R record](ctx context.Context, q *Queue, key string) (*R, uint64, error) {
	entry, err := q.records.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	r, err := decode[R](entry.Value())
	return r, entry.Revision(), err
}

// modify replaces a record, or nil if there is none, by what change returns, unless that is nil.
// It returns the record that stands. The write succeeds only if nobody else has written since the
// read, or else change is called again, possibly with the record that it returned before.
func modify[R record](ctx context.Context, q *Queue, key string, change func(old *R, revision uint64) *R) (r *R, err error) {
	err = q.persist(ctx, func(ctx context.Context) (err error) {
		var revision uint64
		if r, revision, err = read[R](ctx, q, key); err != nil {
			return err
		}
		changed := change(r, revision)
		if changed == nil {
			return nil
		}
		r = changed
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if revision == 0 {
			_, err = q.records.Create(ctx, key, text)
		} else {
			_, err = q.records.Update(ctx, key, text, revision)
		}
		return checkRoom(err)
	})
	return r, err
}

// lookUp returns a record, or nil.
func lookUp[R record](ctx context.Context, q *Queue, key string) (*R, error) {
	return modify(ctx, q, key, func(*R, uint64) *R { return nil })
}
