package gateway

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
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
	buffers  *buffers

	// coming counts each client's jobs that are being submitted here.
	mu     sync.Mutex
	coming map[string]int
}

// framed bounds the file that holds so many bytes of ciphertexts or keys.
func framed(bytes int64) int64 { return bytes + bytes/256 + 64<<10 }

func newBackend(stopping context.Context, c Config, q *queue.Queue, t *telemetry.Telemetry) *backend {
	return &backend{Queue: q, telemetry: t, programFile: c.ProgramFile, stopping: stopping, coming: map[string]int{}, buffers: newBuffers(c.Memory / bufferShare), info: jobs.Info{
		Program: c.Plan.Program, Mode: "fhe", Enclave: "none", PredictedSeconds: c.Plan.PredictedSeconds, KeyFileBytes: framed(c.Plan.KeyBytes),
		Limits: jobs.Limits{
			Memory: c.Memory, Queue: c.Settings.Jobs, StoredJobs: c.Settings.StoredJobs, KeyBytes: c.keyBytes(),
			RequestBytes: framed(c.Plan.RequestBytes), ResultBytes: c.resultBytes(),
			TimeoutSeconds: c.Settings.JobTimeout.Seconds(), JobRetentionSeconds: c.Settings.JobRetention.Seconds(),
		},
	}}
}

func (b *backend) Ready(context.Context) error {
	if b.stopping.Err() != nil || !b.Queue.Ready() {
		return jobs.ErrUnavailable
	}
	return nil
}

func (b *backend) Info(context.Context) (jobs.Info, error) { return b.info, nil }

func (b *backend) ProgramFile() string { return b.programFile }

// paced tells a client that found the queue full to come back after about one evaluation.
func (b *backend) paced(err error) error {
	const longest = 30
	// Under errors.Is, every refusal for being busy is the same.
	if refusal, _ := errors.AsType[*jobs.Error](err); refusal == queue.ErrFull {
		return jobs.Busy(refusal.Message, time.Duration(min(b.info.PredictedSeconds, longest)*float64(time.Second)))
	}
	return err
}

// receive takes the memory for a body of at most some size, once that has begun to come.
func (b *backend) receive(ctx context.Context, client string, body io.Reader, size int64) (io.ReadCloser, error) {
	begun := bufio.NewReader(body)
	if _, err := begun.Peek(begun.Size()); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	t, err := b.buffers.reserve(ctx, client, size)
	return moving{t, begun, true}, err
}

func (b *backend) PutPart(ctx context.Context, upload jobs.Ref, index int, part io.Reader) error {
	// Nothing about an upload is costly to make up, so those without a name take one turn between them.
	body, err := b.receive(ctx, jobs.ClientName(ctx), part, jobs.PartBytes)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return b.Queue.PutPart(ctx, upload, index, body)
}

func (b *backend) countComing(client string, change int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.coming[client] += change; b.coming[client] == 0 {
		delete(b.coming, client)
	}
	return b.coming[client]
}

func (b *backend) Submit(ctx context.Context, job jobs.Ref, keys, input string, request io.Reader) (status jobs.Status, err error) {
	ticket, err := b.Prepare(ctx, job, keys, input)
	if err != nil {
		return status, b.paced(err)
	} else if ticket.Known != nil {
		return *ticket.Known, nil
	}
	// Otherwise a flood would have all its requests read and stored for each place that comes free.
	others := b.countComing(ticket.Client, 1) - 1
	defer b.countComing(ticket.Client, -1)
	if !ticket.HasRoom(others) {
		return status, b.paced(queue.ErrFull)
	}
	body, err := b.receive(ctx, ticket.Client, request, b.info.Limits.RequestBytes)
	if err != nil {
		return status, err
	}
	defer func() { _ = body.Close() }()
	header := nats.Header{}
	ctx, end := b.telemetry.Submit(ctx, job.ID, header)
	status, err = b.Queue.Submit(ctx, ticket, body, b.info.Limits.RequestBytes, header)
	end(err)
	return status, b.paced(err)
}

func (b *backend) Status(ctx context.Context, job jobs.Ref, wait time.Duration) (jobs.Status, error) {
	waiting, cancel := context.WithTimeout(b.stopping, wait)
	defer cancel()
	return b.Queue.Status(ctx, job, waiting.Done())
}

func (b *backend) Result(ctx context.Context, job jobs.Ref) (jobs.Result, error) {
	var t *transfer
	result, err := b.Queue.Result(ctx, job, b.info.Limits.ResultBytes, func(client string, size int64) (err error) {
		t, err = b.buffers.reserve(ctx, client, size)
		return err
	})
	if err != nil {
		if t != nil {
			_ = t.Close()
		}
		return jobs.Result{}, err
	}
	return jobs.Result{Body: outgoing{moving{t, result, false}, result}, Bytes: result.Size(), ReceiptBytes: result.ReceiptBytes()}, nil
}

// outgoing is a result on its way to its client.
type outgoing struct {
	moving
	result queue.Result
}

func (o outgoing) Close() error {
	o.result.Close()
	return o.moving.Close()
}
