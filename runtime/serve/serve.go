// Package serve answers a program's requests over HTTP and TLS 1.3, in an enclave or outside one.
// Package remote is the client's side, and docs/operate/protocol.md describes the routes.
package serve

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	inner "github.com/hecc/hecc/runtime/internal/serving/serve"
)

// Model is what a server's generated code knows.
type Model struct {
	Program *runtime.Program
	Circuit runtime.Circuit
	// WeightsSHA256 is the hash of the only weights that the server accepts.
	WeightsSHA256 string
	// Seconds is the predicted time of one evaluation on one core, or 0.
	Seconds float64
	// ProgramFile, if set, is the text of program.json, which clients may download.
	ProgramFile string
}

// Config says how to serve. Weights and State are required.
type Config struct {
	// Weights is the path of weights.bin, or of its encrypted form.
	Weights string
	// WeightsKey is the path of the key of encrypted weights. An enclave takes none: it waits for
	// their owner to provision the key and the token.
	WeightsKey string
	// State is the folder, made if need be, for jobs, clients' keys and the server's own. Only one
	// server may use it at a time.
	State string
	// Token, if set, is the bearer token that clients must show.
	Token string
	// Clients, if set, is the path of a list of clients with tokens and quotas of their own, which is read again as it changes.
	// docs/operate/clients-and-quotas.md has its form. Without a Token, only they are served.
	Clients string
	// Enclave is "sgx", "simulated" for development, or "" for a server that is not attested.
	Enclave string
	// Collateral, if set, lets an enclave give clients all that they need to verify it.
	Collateral attest.Source
	// Certificate is for a server that is not attested. By default it signs its own, State/tls.crt.
	Certificate *tls.Certificate
	// Origins lists those whose web pages may call the server, such as "https://example.com".
	Origins []string
	Limits  Limits
	// Log, if set, is told of starts, stops and failures, and never of a key, an input or a result.
	Log *slog.Logger
}

// Limits bound what a server takes on. A field that is zero is derived from the program's plan.
type Limits struct {
	// Memory bounds the server's peak resident memory, in bytes.
	Memory int64
	// Evaluations run at once, Queue more requests wait for them, and LoadedKeys key sets stay in
	// memory. All must fit in Memory.
	Evaluations, Queue, LoadedKeys int
	// StoredKeys key sets of up to KeyBytes each stay on disk. In a full store, one that has been
	// unused for KeyRetention makes way for another.
	StoredKeys   int
	KeyBytes     int64
	KeyRetention time.Duration
	// StoredJobs jobs stay on disk, each until JobRetention after its end. Jobs wait there and take no
	// memory, so Queue bounds those that wait only if it is set. Past either bound, a third as many again
	// are taken from clients that have few.
	StoredJobs   int
	JobRetention time.Duration
	// Timeout bounds the time from a request's last byte, or from a job's start, to its answer.
	Timeout time.Duration
}

// Server serves one model.
type Server struct{ inner *inner.Server }

// New checks the limits and loads the weights, unless it must wait for their key.
func New(ctx context.Context, m Model, c Config) (*Server, error) {
	s, err := inner.New(ctx, inner.Model(m), inner.Config{
		Weights: c.Weights, WeightsKey: c.WeightsKey, State: c.State, Token: c.Token, Clients: c.Clients, Enclave: c.Enclave,
		Collateral: c.Collateral, Certificate: c.Certificate, Origins: c.Origins, Limits: inner.Limits(c.Limits), Log: c.Log,
	})
	if err != nil {
		return nil, err
	}
	return &Server{s}, nil
}

// Limits returns the limits in force. To hold the whole process to its Memory, pass that to
// runtime.LimitMemory.
func (s *Server) Limits() Limits { return Limits(s.inner.Limits()) }

// Serve adds TLS to a listener, and answers on it until ctx ends. It then drains: it refuses new
// work, gives what it has accepted up to Limits.Timeout to finish, closes the listener and returns.
// Jobs that are left run at the next start. It can be called once, and not after Handler.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return s.inner.Serve(ctx, listener)
}

// Handler begins to run jobs, and returns the routes, for a service that has a listener of its own. To put several models on
// one port, mount each with http.StripPrefix, and give its clients the address with that prefix. The service must speak
// TLS 1.3. That does not attest an enclave, so clients then check its receipts as they would behind a gateway.
func (s *Server) Handler() http.Handler { return s.inner.Handler() }

// Close ends a server whose Handler was taken. It drains as Serve does, and the handler answers for jobs meanwhile, so call it
// before the service stops listening.
func (s *Server) Close() error { return s.inner.Close() }
