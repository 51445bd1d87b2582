// Package serve is the implementation behind runtime/serve.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/jobstore"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/vault"
	"github.com/hecc/hecc/runtime/internal/sgx/hosted"
	"github.com/hecc/hecc/runtime/jobs"
)

// Model is serve.Model, which explains its fields.
type Model struct {
	Program       *runtime.Program
	Circuit       runtime.Circuit
	WeightsSHA256 string
	Seconds       float64
	ProgramFile   string
}

// Config is serve.Config, which explains its fields.
type Config struct {
	Weights     string
	WeightsKey  string
	State       string
	Token       string
	Clients     string
	Enclave     string
	Collateral  attest.Source
	Certificate *tls.Certificate
	Origins     []string
	Limits      Limits
	Log         *slog.Logger
}

// Server serves one model.
type Server struct {
	// Grace is defaultGrace, unless a test changes it before the drain.
	Grace time.Duration

	model       Model
	config      Config
	limits      Limits
	connections int
	log         *slog.Logger
	enclave     *enclave.Enclave
	tls         *tls.Config
	handler     http.Handler

	vault     *vault.Vault
	store     *keystore.Store
	cache     *keyCache
	admission *admission
	// disk is for calls that may block on it, and checks for those of whole uploads.
	disk, checks *fair.Turns
	// polls keeps the connections of those who wait for jobs.
	polls  *fair.Pins
	ledger *access.Ledger
	jobs   *jobstore.Store
	// provisionedOnce is closed when the server first has its weights.
	provisionedOnce chan struct{}
	markProvisioned func()
	weightsHealth   weightsHealth

	// mu keeps work from beginning once draining is set.
	mu       sync.Mutex
	draining bool
	work     sync.WaitGroup

	// stopRunning is set once jobs run, and returns when they have stopped. So is stopSaving, which is the ledger's.
	started     sync.Once
	stopRunning func()
	stopSaving  func() error
	stopped     sync.Once
	// drained is closed once drainErr is set.
	drained  chan struct{}
	drainErr error
	// overdue ends when Close has waited long enough.
	overdue     context.Context
	markOverdue func()
}

// New checks the limits and loads the weights, unless it must wait for their key.
func New(ctx context.Context, m Model, c Config) (_ *Server, err error) {
	switch {
	case m.Program == nil || m.Circuit == nil:
		return nil, errors.New("a server needs a program and its circuit")
	case c.Weights == "" || c.State == "":
		return nil, errors.New("a server needs a weights file and a folder for its state")
	case c.Enclave != "" && c.Certificate != nil:
		return nil, errors.New("an enclave makes its own TLS key, and takes no certificate")
	case c.Enclave == "" && c.Collateral != nil:
		return nil, errors.New("only an enclave has a use for collateral")
	}
	s := &Server{Grace: defaultGrace, model: m, config: c, log: cmp.Or(c.Log, slog.New(slog.DiscardHandler)), disk: fair.NewTurns(diskCalls), checks: fair.NewTurns(mostChecks)}
	s.drained = make(chan struct{})
	if s.limits, s.connections, err = c.Limits.complete(m); err != nil {
		return nil, err
	}
	allowOrigins, err := jobs.AllowOrigins(c.Origins)
	if err != nil {
		return nil, err
	}
	if s.enclave, err = vault.OpenEnclave(c.Enclave, m.Program, m.WeightsSHA256); err != nil {
		return nil, err
	}
	if c.Collateral != nil {
		if _, err := s.enclave.LoadCollateral(ctx, c.Collateral); err != nil {
			return nil, err
		}
	}
	s.vault, err = vault.Open(ctx, vault.Config{Program: m.Program, WeightsSHA256: m.WeightsSHA256,
		Weights: c.Weights, WeightsKey: c.WeightsKey, Token: c.Token, Clients: c.Clients, Log: s.log, Enclave: s.enclave, State: c.State})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.vault.Close()
		}
	}()
	s.store, err = keystore.Open(filepath.Join(c.State, "uploads"),
		keystore.Limits{Sets: s.limits.StoredKeys, SetBytes: s.limits.KeyBytes, Retention: s.limits.KeyRetention})
	if err != nil {
		return nil, err
	}
	if s.ledger, err = access.OpenLedger(filepath.Join(c.State, "usage.json")); err != nil {
		return nil, err
	}
	s.cache = &keyCache{program: m.Program, store: s.store, places: s.limits.LoadedKeys}
	s.admission = newAdmission(s.limits)
	s.polls = fair.NewPins((s.connections - s.limits.Evaluations - s.limits.Queue) / 2)
	if s.jobs, err = s.openJobs(); err != nil {
		return nil, err
	}
	s.handler = allowOrigins(s.routes())
	s.overdue, s.markOverdue = context.WithCancel(context.Background())
	s.provisionedOnce = make(chan struct{})
	s.markProvisioned = sync.OnceFunc(func() { close(s.provisionedOnce) })
	if s.tls, err = s.tlsConfig(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) tlsConfig() (_ *tls.Config, err error) {
	if s.enclave != nil {
		return s.enclave.TLSConfig(), nil
	}
	certificate := s.config.Certificate
	if certificate == nil {
		if certificate, err = ownCertificate(s.config.State); err != nil {
			return nil, err
		}
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{*certificate}}, nil
}

// Limits returns the limits in force. To hold the whole process to its Memory, pass that to
// runtime.LimitMemory.
func (s *Server) Limits() Limits { return s.limits }

// Serve is serve.Server.Serve.
func (s *Server) Serve(ctx context.Context, listener net.Listener) (err error) {
	server := &http.Server{
		Handler:           s.handler,
		ConnContext:       fair.WithConn,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       route.Stall,
		WriteTimeout:      route.Stall,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    protocol.MaxJSON,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	// Small records would each cost a system call, and so an exit from an enclave.
	s.tls.DynamicRecordSizingDisabled = true
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(tls.NewListener(fair.Listener(listener, s.connections), s.tls)) }()
	s.log.Info("listening", "address", listener.Addr().String(), "enclave", cmp.Or(s.config.Enclave, "none"),
		"memory_mib", s.limits.Memory>>20, "evaluations", s.limits.Evaluations, "queue", s.limits.Queue, "connections", s.connections,
		"loaded_keys", s.limits.LoadedKeys, "stored_keys", s.limits.StoredKeys, "stored_jobs", s.limits.StoredJobs, "timeout", s.limits.Timeout)
	s.started.Do(s.start)
	defer server.Close() //nolint:errcheck // only after Close has drained is there anything left to close
	select {
	case <-s.drained:
	case <-ctx.Done():
	case err = <-failed:
	}
	return errors.Join(err, s.stop(func(isFinished bool) {
		if isFinished {
			flush, cancel := context.WithTimeout(context.Background(), s.Grace)
			defer cancel()
			_ = server.Shutdown(flush)
		}
		_ = server.Close()
	}))
}

// Handler is serve.Server.Handler.
func (s *Server) Handler() http.Handler {
	s.started.Do(s.start)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The connections are the service's, so a drain can only end their requests.
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.overdue, cancel)()
		s.handler.ServeHTTP(w, r.WithContext(ctx))
	})
}

// Close is serve.Server.Close.
func (s *Server) Close() error {
	return s.stop(func(isFinished bool) {
		if !isFinished {
			s.markOverdue()
		}
	})
}

func (s *Server) start() {
	if _, why := s.vault.Weights(); why != nil {
		s.log.Warn("waiting to be provisioned", "because", why)
	} else {
		s.markProvisioned()
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopSaving = s.ledger.KeepSaved(s.log)
	var running sync.WaitGroup
	running.Go(func() { s.attend(ctx) })
	for range s.limits.Evaluations {
		running.Go(func() { s.runJobs(ctx) })
	}
	s.stopRunning = func() {
		cancel()
		running.Wait()
	}
}

// stop drains the first time that it is called.
func (s *Server) stop(hangUp func(isFinished bool)) error {
	s.started.Do(func() {}) // a server that has not begun to run jobs never will
	s.stopped.Do(func() {
		s.drainErr = s.drain(hangUp)
		close(s.drained)
	})
	return s.drainErr
}

// attend keeps the collateral fresh, and removes what has expired, until ctx ends.
func (s *Server) attend(ctx context.Context) {
	if s.config.Collateral != nil {
		go hosted.RenewCollateral(ctx, s.enclave, s.config.Collateral, s.log)
	}
	sweeps := time.Tick(time.Minute)
	for {
		select {
		case <-sweeps:
			if err := errors.Join(s.jobs.Expire(), s.store.Expire()); err != nil {
				s.log.Warn("cannot remove what has expired", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}
