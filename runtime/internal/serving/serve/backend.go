package serve

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/jobstore"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// backend is a server's local disk, as package jobs sees it.
type backend struct{ *Server }

// digest reads a name that package jobs has checked.
func digest(name string) protocol.Digest {
	d, _ := protocol.ParseDigest(name)
	return d
}

func uploadOf(ref jobs.Ref) keystore.Upload {
	return keystore.Upload{Name: digest(ref.ID), Owner: ref.Owner}
}

func (b backend) Ready(context.Context) error {
	return cmp.Or(b.working(b.provisioned), b.weightsHealth.check())
}

func (b backend) Info(context.Context) (jobs.Info, error) {
	running, waiting := b.admission.load()
	p, l, stored := b.model.Program, b.limits, b.jobs.Load()
	return jobs.Info{
		Program: p.Spec().ID, Revision: b.model.WeightsSHA256, Mode: "fhe", Enclave: cmp.Or(b.config.Enclave, "none"),
		PredictedSeconds: b.model.Seconds, KeyFileBytes: protocol.KeyBytes(p),
		Load: jobs.Load{
			Evaluations: running, Queue: waiting + stored.Queued, LoadedKeys: b.cache.len(), StoredKeys: b.store.Len(), StoredJobs: stored.All,
			Memory: heldMemory(),
		},
		Limits: jobs.Limits{
			Memory: l.Memory, Evaluations: l.Evaluations, Queue: l.Queue, LoadedKeys: l.LoadedKeys, StoredKeys: l.StoredKeys, StoredJobs: l.StoredJobs,
			KeyBytes: l.KeyBytes, RequestBytes: protocol.RequestBytes(p), ResultBytes: protocol.ResponseBytes(p) + attest.MaxReceiptSize,
			TimeoutSeconds: l.Timeout.Seconds(), JobRetentionSeconds: l.JobRetention.Seconds(),
		},
	}, nil
}

func (b backend) ProgramFile() string { return b.model.ProgramFile }

func (b backend) FindKeys(_ context.Context, name string) error {
	if !b.store.Touch(digest(name)) {
		return jobs.ErrUnknownKeys
	}
	return nil
}

func (b backend) DeleteKeys(_ context.Context, name string) error {
	return b.cache.remove(digest(name))
}

func (b backend) Parts(_ context.Context, upload jobs.Ref) (int, error) {
	return b.store.Parts(uploadOf(upload)), nil
}

func (b backend) PutPart(ctx context.Context, upload jobs.Ref, index int, part io.Reader) error {
	return explained(b.working(func() error {
		return b.store.PutPart(b.senderOf(ctx), uploadOf(upload), index, part, func(keys io.Reader) error { return protocol.CheckKeysHeader(b.model.Program, keys) })
	}))
}

// FinishUpload goes on if its client is cut off, so that asking again finds the keys.
func (b backend) FinishUpload(ctx context.Context, upload jobs.Ref, parts int) error {
	from := b.senderOf(ctx)
	return b.checks.Do(ctx, cmp.Or(from.Name, upload.Owner), func() error {
		defer fair.Pin(ctx)()
		return explained(b.working(func() error { return b.store.Finish(from, uploadOf(upload), parts, b.checkKeys) }))
	})
}

func (b backend) Submit(ctx context.Context, job jobs.Ref, keys, input string, request io.Reader) (status jobs.Status, err error) {
	if status, err := b.jobs.Status(ctx, job, 0); err == nil {
		return status, nil
	}
	client := access.ClientOf(ctx)
	if err := cmp.Or(b.FindKeys(ctx, keys), b.ledger.Allows(client, b.samples())); err != nil {
		return status, err
	}
	err = b.working(func() (err error) {
		share := shareOf(client, keys)
		status, err = b.jobs.Submit(jobstore.Submission{
			Ref: job, Client: share, Keys: digest(keys), Input: digest(input), Request: request, Disk: b.diskFor(share),
			Charge: func() error { return b.ledger.Spend(client, b.samples()) },
		})
		return err
	})
	if full, ok := errors.AsType[jobstore.FullError](err); ok {
		if full.Wait == 0 {
			return status, queueFull(b.admission.pace())
		}
		return status, jobs.Busy(full.Error()+"\n  hint: fetch or cancel your jobs, or its operator can raise --stored-jobs", full.Wait)
	}
	return status, explained(err)
}

func (b backend) Status(ctx context.Context, job jobs.Ref, wait time.Duration) (jobs.Status, error) {
	status, err := b.jobs.Status(ctx, job, 0)
	if err != nil || status.State.Ended() || wait == 0 {
		return status, err
	}
	if unpin := b.polls.Pin(ctx, shareOf(access.ClientOf(ctx), status.Keys)); unpin != nil {
		defer unpin()
	}
	return b.jobs.Status(ctx, job, wait)
}

func (b backend) Result(_ context.Context, job jobs.Ref) (jobs.Result, error) {
	return b.jobs.Result(job, b.diskFor)
}

func (b backend) Cancel(_ context.Context, job jobs.Ref) error { return b.jobs.Cancel(job) }
