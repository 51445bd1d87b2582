package gateway

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/jobs"
)

// backend is a queue behind a bound on memory.
type backend struct {
	*queue.Queue
	telemetry   *telemetry.Telemetry
	info        jobs.Info
	programFile string
	// stopping ends when the gateway begins to drain.
	stopping context.Context
	// buffers counts the bytes of the pieces that are on their way through.
	buffers *semaphore.Weighted
	// arriving counts the jobs whose requests are being stored.
	arriving atomic.Int64
}

// framed bounds the file that holds so many bytes of ciphertexts or keys.
func framed(bytes int64) int64 { return bytes + bytes/256 + 64<<10 }

func newBackend(stopping context.Context, c Config, q *queue.Queue, t *telemetry.Telemetry) *backend {
	return &backend{Queue: q, telemetry: t, programFile: c.ProgramFile, stopping: stopping, buffers: semaphore.NewWeighted(c.Memory / bufferShare), info: jobs.Info{
		Program: c.Plan.Program, Mode: "fhe", Enclave: "none", PredictedSeconds: c.Plan.PredictedSeconds, KeyFileBytes: framed(c.Plan.KeyBytes),
		Limits: jobs.Limits{
			Memory: c.Memory, Queue: c.Settings.Jobs, KeyBytes: c.keyBytes(),
			RequestBytes: framed(c.Plan.RequestBytes), ResultBytes: framed(c.Plan.ResponseBytes) + attest.MaxReceiptSize,
			TimeoutSeconds: c.Settings.JobTimeout.Seconds(), JobRetentionSeconds: c.Settings.JobRetention.Seconds(),
		},
	}}
}

func (b *backend) Ready(context.Context) error {
	if b.stopping.Err() != nil || !b.Connected() {
		return jobs.ErrUnavailable
	}
	return nil
}

func (b *backend) Info(context.Context) (jobs.Info, error) { return b.info, nil }

func (b *backend) ProgramFile() string { return b.programFile }

// busy tells a client to come back after about one evaluation.
func (b *backend) busy(why string) error {
	const longest = 30
	return jobs.Busy(why, time.Duration(min(b.info.PredictedSeconds, longest)*float64(time.Second)))
}

// reserve takes the memory for one piece of a file of at most some size.
func (b *backend) reserve(ctx context.Context, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	size = min(size, jobs.PartBytes) + chunkBytes
	if b.buffers.Acquire(ctx, size) != nil {
		return nil, jobs.Busy("the gateway is moving as many files as its memory allows", time.Second)
	}
	return sync.OnceFunc(func() { b.buffers.Release(size) }), nil
}

func (b *backend) PutPart(ctx context.Context, upload jobs.Ref, index int, part io.Reader) error {
	release, err := b.reserve(ctx, jobs.PartBytes)
	if err != nil {
		return err
	}
	defer release()
	return b.Queue.PutPart(ctx, upload, index, part)
}

func (b *backend) Submit(ctx context.Context, job jobs.Ref, keys, _ string, request io.Reader) (status jobs.Status, err error) {
	ticket, err := b.Prepare(ctx, job, keys)
	if err != nil {
		return status, err
	} else if ticket.Known != nil {
		return *ticket.Known, nil
	}
	// The stream has the last word. This spares it the requests that it would refuse.
	defer b.arriving.Add(-1)
	if b.arriving.Add(1) > int64(ticket.Places) {
		return status, b.busy(queue.ErrFull.Message)
	}
	release, err := b.reserve(ctx, b.info.Limits.RequestBytes)
	if err != nil {
		return status, err
	}
	defer release()
	header := nats.Header{}
	ctx, end := b.telemetry.Submit(ctx, job.ID, header)
	status, err = b.Queue.Submit(ctx, ticket, request, b.info.Limits.RequestBytes, header)
	if end(err); errors.Is(err, queue.ErrFull) {
		err = b.busy(queue.ErrFull.Message)
	}
	return status, err
}

func (b *backend) Status(ctx context.Context, job jobs.Ref, wait time.Duration) (jobs.Status, error) {
	waiting, cancel := context.WithTimeout(b.stopping, wait)
	defer cancel()
	return b.Queue.Status(ctx, job, waiting.Done())
}

type resultBody struct {
	io.Reader
	release func()
}

func (r resultBody) Close() error {
	r.release()
	return nil
}

func (b *backend) Result(ctx context.Context, job jobs.Ref) (jobs.Result, error) {
	release, err := b.reserve(ctx, b.info.Limits.ResultBytes)
	if err != nil {
		return jobs.Result{}, err
	}
	body, receiptBytes, err := b.Queue.Result(ctx, job, b.info.Limits.ResultBytes)
	if err != nil {
		release()
		return jobs.Result{}, err
	}
	return jobs.Result{Body: resultBody{body, release}, Bytes: body.Size(), ReceiptBytes: receiptBytes}, nil
}
