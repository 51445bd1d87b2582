// Package jobs is the HTTP interface for jobs and resumable key uploads, over a Backend that stores
// them. A single server and a cluster's gateway both mount it. It keeps no state of its own, and
// uses only the standard library. docs/operate/protocol.md describes the routes.
package jobs

import (
	"context"
	"io"
	"time"
)

// PartBytes is the size of every part of an upload but the last, which may be shorter.
const PartBytes = 4 << 20

// Backend stores keys and jobs, and has the jobs evaluated. It must be safe for concurrent use.
//
// Every argument has been checked. A name is the SHA-256 of a key file, in lower-case hexadecimal.
// An error that wraps an *Error is answered with that. Any other is logged, and answered with 500.
// A client repeats any call whose answer it has lost, possibly while the first still runs.
type Backend interface {
	// Ready reports why no job or upload can be taken on now.
	Ready(ctx context.Context) error
	// Info describes the service. Its limits bound the bodies, so each submit and part calls it.
	Info(ctx context.Context) (Info, error)

	// FindKeys returns ErrUnknownKeys unless a key set is stored whole. It counts as a use.
	FindKeys(ctx context.Context, name string) error
	// DeleteKeys deletes a key set, if it is stored.
	DeleteKeys(ctx context.Context, name string) error

	// Parts counts the parts of an upload that are stored, from part 0 to the first gap. An upload
	// that is unknown has none, and one that is left alone must expire.
	Parts(ctx context.Context, upload Ref) (int, error)
	// PutPart stores a part, unless reading it fails. It may ignore a part that it already has, and
	// may return ErrBadUpload for one that would leave a gap.
	PutPart(ctx context.Context, upload Ref, index int, part io.Reader) error
	// FinishUpload makes the first parts of an upload the key set upload.ID, if that is their SHA-256.
	// If it is not, it discards the upload. That, or a missing part, is ErrBadUpload. It is
	// called only when FindKeys has not found that key set.
	FinishUpload(ctx context.Context, upload Ref, parts int) error

	// Submit returns once the job would survive a crash. If the job exists, it changes nothing and
	// returns its status. Otherwise it should refuse before it reads the request, with ErrUnknownKeys
	// or Busy. Reading fails, in place of io.EOF, unless the request has the SHA-256 input.
	Submit(ctx context.Context, job Ref, keys, input string, request io.Reader) (Status, error)
	// Status returns a job's status, or ErrUnknownJob, as soon as the job has ended or wait has passed.
	Status(ctx context.Context, job Ref, wait time.Duration) (Status, error)
	// Result opens the result of a job that was seen to be Done, or returns ErrUnknownJob.
	Result(ctx context.Context, job Ref) (Result, error)
	// Cancel stops a job in any state, and forgets it and its result. It may return ErrUnknownJob.
	Cancel(ctx context.Context, job Ref) error
}

// Publisher is a Backend that has its program's program.json, for clients to download.
//
// Deprecated: Only hecc itself needs this.
type Publisher interface {
	// ProgramFile returns the file's text, or "" if there is none.
	ProgramFile() string
}

// Ref names one client's job or upload. A Backend stores it under both fields, so that no client
// can see, change or block another's. Both are lower-case hexadecimal, and safe to log.
type Ref struct {
	// Owner is a hash of the client's credential, in 32 digits.
	Owner string
	// ID is the 32 digits that the client chose for a job, or the name of an upload's key set.
	ID string
}

// String joins the fields with a dot.
func (r Ref) String() string { return r.Owner + "." + r.ID }

// State is how far a job has come.
type State string

// The states. A job that is tried again goes back from Running to Queued.
const (
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
	Failed  State = "failed"
)

// Ended says whether the state is final.
func (s State) Ended() bool { return s == Done || s == Failed }

// Status is what a client is told of its job.
type Status struct {
	State State `json:"state"`
	// Keys and Input are those that were submitted.
	Keys  string `json:"keys"`
	Input string `json:"input"`
	// Tries counts the evaluations that have begun.
	Tries int `json:"tries"`
	// Error says why a job has Failed. Only its Code and Message count.
	Error *Error `json:"error,omitempty"`
}

// Result is a server's answer to a request: the response's ciphertext file, then its receipt.
type Result struct {
	// Body has Bytes in all, of which the last ReceiptBytes are the receipt. The handler closes it.
	Body         io.ReadCloser
	Bytes        int64
	ReceiptBytes int
}

// Info is the answer to GET /v1/info.
type Info struct {
	// Program is the hash by which clients know the program. A retrained model may keep it.
	Program string `json:"program"`
	// Revision is the SHA-256 of the weights, which tells such models apart. A gateway has none.
	Revision string `json:"revision,omitempty"`
	// Mode is "fhe" if the server never holds a secret key.
	Mode string `json:"mode"`
	// Enclave is "sgx", "simulated" or "none".
	Enclave string `json:"enclave"`
	// PredictedSeconds is the compiler's estimate of one evaluation on one core, or 0.
	PredictedSeconds float64 `json:"predicted_seconds"`
	// KeyFileBytes bounds the key file that the program's own client writes.
	KeyFileBytes int64  `json:"key_file_bytes"`
	Limits       Limits `json:"limits"`
	Load         Load   `json:"load"`
}

// Limits bound what a service takes on.
type Limits struct {
	// Memory, in bytes, admits Evaluations at once, Queue more requests and LoadedKeys key sets.
	Memory      int64 `json:"memory"`
	Evaluations int   `json:"evaluations"`
	Queue       int   `json:"queue"`
	LoadedKeys  int   `json:"loaded_keys"`
	StoredKeys  int   `json:"stored_keys"`
	StoredJobs  int   `json:"stored_jobs"`
	// These bound a key file, a request's file, and a response's file with its receipt.
	KeyBytes     int64 `json:"key_bytes"`
	RequestBytes int64 `json:"request_bytes"`
	ResultBytes  int64 `json:"result_bytes"`
	// TimeoutSeconds bounds one evaluation, and JobRetentionSeconds how long an ended job is kept.
	TimeoutSeconds      float64 `json:"timeout_seconds"`
	JobRetentionSeconds float64 `json:"job_retention_seconds"`
}

// Load is how much of each limit is in use.
type Load struct {
	Evaluations int `json:"evaluations"`
	Queue       int `json:"queue"`
	LoadedKeys  int `json:"loaded_keys"`
	StoredKeys  int `json:"stored_keys"`
	StoredJobs  int `json:"stored_jobs"`
	// Memory is the bytes that a server's Go runtime holds.
	Memory int64 `json:"memory,omitempty"`
}
