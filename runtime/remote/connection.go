// Package remote calls a server of package serve, or a gateway. Nothing here takes a secret key, so
// nothing that the server sees can depend on a decryption. Keep it so: a server that learns which results were
// flagged, as from a retry, can learn of the secret key.
package remote

import (
	"context"
	"crypto/x509"
	"io"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	inner "github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/jobs"
)

// Config says where a server is and why to trust it. Exactly one of Policy and NotAttested is required.
type Config struct {
	// Server is HOST:PORT, or an https URL.
	Server string
	// Policy is what the server must prove before it is sent anything, and with every result.
	Policy *attest.Policy
	// Collateral, if set, replaces what the server gives.
	Collateral attest.Source
	// NotAttested accepts a server that cannot prove which program it runs. It still learns no input.
	NotAttested bool
	// Gateway says that the server is no enclave, but stands in front of some. It is trusted by its
	// certificate, and is given the token, the keys and the requests. Policy then holds for each result.
	Gateway bool
	// Certificates holds the own certificate of a gateway or a server that is not attested, or its authorities.
	// By default the system's authorities are used, and on loopback any certificate will do.
	Certificates []*x509.Certificate
	// Token is the bearer token, if the server wants one.
	Token string
	// Credential, from SecretKey.Credential, makes jobs and unfinished uploads this client's. Without
	// one they are the Connection's, and are lost with it.
	Credential string
	// Patience is how long one call keeps asking a server that is busy, restarting or cut off. With 0
	// it asks once. Every new connection is verified like the first.
	Patience time.Duration
	// Waiting, if set, is told why a call has begun to ask again.
	Waiting func(why error)
}

// Error is a server's refusal, or the reason why a job failed. It has the HTTP Status, a Code from
// docs/operate/protocol.md, a Message, and RetryAfter, which unless 0 is when the same request may succeed.
type Error = jobs.Error

// Connection is a server that has one client's evaluation keys. It is safe for concurrent use.
type Connection inner.Connection

func (c *Connection) inner() *inner.Connection { return (*inner.Connection)(c) }

// Connect verifies a server, and uploads what it lacks of a file of evaluation keys. The
// file must stay open, in case the server discards its copy.
func Connect(ctx context.Context, p *runtime.Program, config Config, keys io.ReaderAt) (*Connection, error) {
	c, err := inner.Connect(ctx, p, inner.Config(config), keys)
	return (*Connection)(c), err
}

// ProgramFile verifies a server, and returns the program.json that it offers. Give that to programfile.Parse, which checks it.
func ProgramFile(ctx context.Context, config Config) ([]byte, error) {
	return inner.ProgramFile(ctx, inner.Config(config))
}

// Resume returns a connection for Status, Fetch and Cancel, which need the credential that submitted
// a job, and no evaluation keys. Its first call verifies the server.
func Resume(p *runtime.Program, config Config) (*Connection, error) {
	c, err := inner.Resume(p, inner.Config(config))
	return (*Connection)(c), err
}

// Evaluate submits a request, fetches its response as Fetch does, and has the server forget the job.
// If ctx ends first, it tries to cancel the job.
func (c *Connection) Evaluate(ctx context.Context, request *runtime.Message) (*runtime.Message, *attest.Receipt, error) {
	return c.inner().Evaluate(ctx, request)
}

// Submit returns once the server has stored a request as a job that outlives its restart.
func (c *Connection) Submit(ctx context.Context, request *runtime.Message) (Job, error) {
	job, err := c.inner().Submit(ctx, request)
	return Job(job), err
}

// Status says how far a job has come, without waiting. No receipt vouches for it.
func (c *Connection) Status(ctx context.Context, job Job) (status jobs.Status, err error) {
	return c.inner().Status(ctx, inner.Job(job))
}

// Fetch waits for a job to end, and returns its response, or an *Error that says why it failed. Under a
// policy it returns nothing unless the receipt is for this program, the job's keys and request, and that
// response. Without one the receipt is nil. The server keeps the result until Cancel, or its retention's end.
func (c *Connection) Fetch(ctx context.Context, job Job) (*runtime.Message, *attest.Receipt, error) {
	return c.inner().Fetch(ctx, inner.Job(job))
}

// Cancel stops a job, and has the server forget it and any result. A job that the server does not
// have is no error, since the answer to an earlier attempt may have been lost.
func (c *Connection) Cancel(ctx context.Context, job Job) error {
	return c.inner().Cancel(ctx, inner.Job(job))
}

// DeleteKeys frees the place of the evaluation keys on the server.
func (c *Connection) DeleteKeys(ctx context.Context) error { return c.inner().DeleteKeys(ctx) }

// Close closes the network connections. The server keeps the keys.
func (c *Connection) Close() { c.inner().Close() }

// Job is a request that a server has accepted. It holds no secret, and can be stored as text. Keep it
// where only you can change it: it has the hashes against which the result's receipt is checked.
type Job inner.Job

// ID returns the job's name on the server and in its logs.
func (j Job) ID() string { return inner.Job(j).ID() }

// MarshalText implements encoding.TextMarshaler.
func (j Job) MarshalText() ([]byte, error) { return inner.Job(j).MarshalText() }

// UnmarshalText reads what MarshalText wrote.
func (j *Job) UnmarshalText(text []byte) error { return (*inner.Job)(j).UnmarshalText(text) }

// Provision gives an enclave the key of its encrypted weights, as the bytes of the key's file, once
// it has met config.Policy. Clients must show config.Token from then on, or no token if it is "".
func Provision(ctx context.Context, p *runtime.Program, config Config, weightsKey []byte) error {
	return inner.Provision(ctx, p, inner.Config(config), weightsKey, nil)
}
