package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/runtime/hint"
)

// node is what a gateway and a worker share: NATS, telemetry, and a port for metrics and probes.
type node struct {
	access          queue.Access
	password, token secretFlag
	metrics         string

	// ready is set once the node has started.
	ready atomic.Pointer[func(context.Context) error]
}

func (n *node) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&n.access.URLs, "nats", nats.DefaultURL, "`URLS` of NATS servers, separated by commas")
	flags.StringVar(&n.access.CredsFile, "nats-creds", "", "log in to NATS with the JWT and seed in `FILE`")
	flags.StringVar(&n.access.NKeyFile, "nats-nkey", "", "log in to NATS with the NKey seed in `FILE`")
	flags.StringVar(&n.access.User, "nats-user", "", "log in to NATS as `NAME`")
	flags.StringVar(&n.password.path, "nats-password-file", "", "read that user's password from `FILE`")
	flags.StringVar(&n.token.path, "nats-token-file", "", "log in to NATS with the token in `FILE`")
	flags.StringVar(&n.access.CAFile, "nats-ca", "", "require TLS to NATS, with the authorities in the PEM `FILE`")
	flags.StringVar(&n.access.CertFile, "nats-cert", "", "show NATS the PEM client certificate in `FILE`")
	flags.StringVar(&n.access.KeyFile, "nats-key", "", "read that certificate's key from `FILE`")
	flags.StringVar(&n.metrics, "metrics", "", "serve /metrics, /healthz and /readyz over plain HTTP on `HOST:PORT`")
}

func (n *node) check() error {
	if n.metrics != "" {
		if _, err := hostOf("metrics", n.metrics); err != nil {
			return err
		}
	}
	// The secrets have not been read yet, so their paths stand for them.
	access := n.access
	access.Password, access.Token = n.password.path, n.token.path
	return access.Check()
}

// run calls work with a connection to NATS.
func (n *node) run(ctx context.Context, role string, work func(*nats.Conn, *telemetry.Telemetry) error) (err error) {
	var errs [2]error
	n.access.Password, errs[0] = n.password.read()
	n.access.Token, errs[1] = n.token.read()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		// The heap is little more than the files on their way, and would be collected for each of them.
		debug.SetGCPercent(400)
	}
	t, err := telemetry.Start(ctx, role, os.Stderr)
	if err != nil {
		return err
	}
	defer t.Shutdown()
	if n.metrics != "" {
		listener, err := net.Listen("tcp", n.metrics)
		if err != nil {
			return hint.Add(err, "choose another address with --metrics HOST:PORT")
		}
		const patience = 30 * time.Second
		server := &http.Server{Handler: n.probes(t), ReadTimeout: patience, WriteTimeout: 2 * patience}
		defer func() { _ = server.Close() }()
		go func() { _ = server.Serve(listener) }()
		t.Log.Info("serving metrics", "address", listener.Addr().String())
	}
	conn, err := queue.Connect(ctx, n.access, "hecc-"+role, t.Log)
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(conn, t)
}

func (n *node) probes(t *telemetry.Telemetry) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", t.Metrics())
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if ready := n.ready.Load(); ready == nil || (*ready)(r.Context()) != nil {
			http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
		}
	})
	return mux
}
