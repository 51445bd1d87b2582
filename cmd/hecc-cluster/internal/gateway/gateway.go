// Package gateway answers clients' requests about jobs from a queue. It keeps no state, so any
// gateway can answer any request.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/plan"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/jobs"
)

// A quarter of the memory is for pieces of files, and a quarter for connections. The rest is for
// the program and its garbage.
const (
	bufferShare     = 4
	connectionShare = 4
	connectionBytes = 64 << 10
	// chunkBytes is what the NATS client holds of a piece besides the piece itself.
	chunkBytes = 1 << 20
	// LeastMemory leaves the program more than it needs of its half.
	LeastMemory = 128 << 20
)

// Config says what a gateway serves, and to whom.
type Config struct {
	Plan plan.Plan
	// ProgramFile, unless "", is offered to clients, and Origins lists those whose web pages may be such.
	ProgramFile string
	Origins     []string
	Settings    queue.Settings
	// Admits, unless nil, checks the token that clients share. Clients, unless "", is the file of those that have their own.
	Admits      func(token string) bool
	Clients     string
	Certificate tls.Certificate
	// Memory bounds what the gateway takes on at once.
	Memory int64
	// KeyBytes, unless 0, bounds a key file in place of the plan.
	KeyBytes int64
}

func (c Config) keyBytes() int64 {
	// Keys outlive a retraining, so a file may hold some that this program does not need.
	return min(cmp.Or(c.KeyBytes, 2*framed(c.Plan.KeyBytes)), queue.MostKeyBytes)
}

func (c Config) resultBytes() int64 { return framed(c.Plan.ResponseBytes) + attest.MaxReceiptSize }

// settings fills in what follows from the plan.
func (c Config) settings() queue.Settings {
	const store = 4 << 30
	s := c.Settings
	s.Batch, s.ProgramKeyBytes, s.DefaultKeyStore = max(c.Plan.Batch, 1), c.Plan.KeyBytes, max(store, 8*c.keyBytes())
	s.KeySize, s.KeyPieces = c.keyBytes(), int(max(store, s.KeyLimit())>>20)
	s.StoredJobs = cmp.Or(s.StoredJobs, max(int(store/framed(c.Plan.ResponseBytes)), 4*s.Jobs))
	return s
}

// access returns the check of tokens, which is nil if none is needed, and what tells the listed clients apart.
func (c Config) access(log *slog.Logger) (admits func(string) bool, identify func(http.Handler) http.Handler, err error) {
	if c.Clients == "" {
		return c.Admits, func(h http.Handler) http.Handler { return h }, nil
	}
	isListed, identify, err := jobs.OpenClients(c.Clients, log)
	if err != nil {
		return nil, nil, fmt.Errorf("--clients: %w", err)
	}
	return func(token string) bool { return isListed(token) || c.Admits != nil && c.Admits(token) }, identify, nil
}

// Gateway serves one program.
type Gateway struct {
	config  Config
	backend *backend
	handler http.Handler
}

// New makes the program's streams. When ctx ends, the gateway drains.
func New(ctx context.Context, c Config, conn *nats.Conn, t *telemetry.Telemetry) (*Gateway, error) {
	if c.Plan.KeyBytes > c.keyBytes() {
		return nil, hint.Add(fmt.Errorf("the program's keys take %d bytes, and the limit is %d", c.Plan.KeyBytes, c.keyBytes()),
			"raise --key-size, up to %d GiB", queue.MostKeyBytes>>30)
	}
	allowOrigins, err := jobs.AllowOrigins(c.Origins)
	if err != nil {
		return nil, err
	}
	admits, identify, err := c.access(t.Log)
	if err != nil {
		return nil, err
	}
	c.Settings = c.settings()
	q, err := queue.Create(ctx, conn, c.Plan.Program, c.Settings, t.Log)
	if err != nil {
		return nil, err
	}
	go q.Maintain(ctx)
	t.WatchQueue(q.Depth)
	b := newBackend(ctx, c, q, t)
	return &Gateway{c, b, allowOrigins(identify(t.Middleware(jobs.NewHandler(b, admits, t.Log))))}, nil
}

// Ready reports why the gateway can take no job now.
func (g *Gateway) Ready(ctx context.Context) error { return g.backend.Ready(ctx) }

// Serve adds TLS to a listener, and answers on it until the gateway has drained.
func (g *Gateway) Serve(listener net.Listener) error {
	b, log := g.backend, g.backend.telemetry.Log
	defer b.Close()
	const stall = 30 * time.Second
	server := &http.Server{
		Handler:           g.handler,
		ConnContext:       withConn,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       stall,
		WriteTimeout:      stall,
		IdleTimeout:       2 * stall,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	connections := int(g.config.Memory / connectionShare / connectionBytes)
	secured := tls.NewListener(jobs.FairListener(listener, connections),
		&tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{g.config.Certificate}})
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(secured) }()
	log.Info("listening", "address", listener.Addr().String(), "program", b.info.Program, "queue", b.info.Limits.Queue,
		"memory_mib", g.config.Memory>>20, "connections", connections, "stored_jobs", b.info.Limits.StoredJobs, "key_store_mib", g.config.Settings.KeyLimit()>>20)
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-b.stopping.Done():
	}
	log.Info("draining")
	ctx, cancel := context.WithTimeout(context.Background(), stall/3)
	defer cancel()
	// A client whose request is cut short repeats it.
	_ = server.Shutdown(ctx)
	return server.Close()
}
