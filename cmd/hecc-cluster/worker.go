package main

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/worker"
	"github.com/hecc/hecc/runtime/hint"
)

type workerFlags struct {
	node
	config      worker.Config
	serverToken secretFlag
	serverCA    string
}

func newWorker() *cobra.Command {
	w := &workerFlags{}
	command := &cobra.Command{
		Use:   "worker",
		Short: "Take jobs from the queue, and have a generated server evaluate them",
		Long: "A worker stands in front of one \"server serve\", and takes the jobs of that server's program\n" +
			"while the server is ready. When it is interrupted, it finishes the jobs that it holds.",
		Example: "  hecc-cluster worker --nats nats://10.0.0.1:4222 --server 127.0.0.1:8443",
		Args:    cobra.NoArgs,
		RunE:    action(w.check, w.run),
	}
	w.register(command)
	flags := command.Flags()
	flags.StringVar(&w.config.Server, "server", defaultListen, "call the generated server at `HOST:PORT`")
	flags.StringVar(&w.serverToken.path, "server-token-file", "", "show the server the token in `FILE`")
	flags.StringVar(&w.serverCA, "server-ca", "", "trust the PEM certificates in `FILE` (default the system's, and on loopback any)")
	flags.IntVar(&w.config.Tries, "tries", 3, "give up on a job after `N` tries")
	flags.IntVar(&w.config.CachedKeys, "cached-keys", 0, "keep at most `N` key sets on the server (default its --stored-keys)")
	return command
}

func (w *workerFlags) check() error {
	if _, err := hostOf("server", w.config.Server); err != nil {
		return err
	}
	if w.config.Tries < 1 || w.config.CachedKeys < 0 {
		return errors.New("--tries and --cached-keys must be at least 1")
	}
	return w.node.check()
}

func (w *workerFlags) run(ctx context.Context) (err error) {
	if w.config.Token, err = w.serverToken.read(); err != nil {
		return err
	}
	if w.serverCA != "" {
		text, err := os.ReadFile(w.serverCA)
		if err != nil {
			return err
		}
		if w.config.Authorities = x509.NewCertPool(); !w.config.Authorities.AppendCertsFromPEM(text) {
			return hint.Add(fmt.Errorf("%s holds no PEM certificate", w.serverCA), "pass the tls.crt in the server's state folder")
		}
	}
	return w.node.run(ctx, "worker", func(conn *nats.Conn, t *telemetry.Telemetry) error {
		service := worker.New(w.config, conn, t)
		w.ready.Store(new(service.Ready))
		return service.Run(ctx)
	})
}
