package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/gateway"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/plan"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/telemetry"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/worker"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/jobs"
)

const (
	defaultListen = "127.0.0.1:8443"
	originsUsage  = "let web pages from `ORIGINS`, between commas, call the gateway: https://example.com"
	clientsUsage  = "serve the clients in the JSON `FILE`, each with a token of its own and perhaps a quota"
)

type gatewayFlags struct {
	node
	plan, listen, tlsCert, tlsKey, clients string
	origins                                []string
	clientToken                            secretFlag
	memory, keySize, keyStore              sizeFlag
	settings                               queue.Settings
}

func newGateway() *cobra.Command {
	g := &gatewayFlags{memory: sizeFlag{256 << 20, "256MiB"}}
	command := &cobra.Command{
		Use:   "gateway --plan FILE",
		Short: "Take clients' keys and jobs over HTTPS, and put them in the queue",
		Long: "A gateway answers \"client infer\" for one program. It keeps nothing, so any number can serve\n" +
			"the same program, with the same flags. It makes the program's streams in NATS.",
		Example: "  hecc-cluster gateway --plan encrypted/plan.json --nats nats://10.0.0.1:4222 \\\n" +
			"    --listen :8443 --tls-cert tls.crt --tls-key tls.key --token-file token",
		Args: cobra.NoArgs,
		RunE: action(g.check, g.run),
	}
	g.register(command)
	flags := command.Flags()
	flags.StringVar(&g.plan, "plan", "", "serve the program whose plan.json is `FILE`, and offer the program.json beside it")
	flags.StringVar(&g.listen, "listen", defaultListen, "listen on `HOST:PORT`")
	flags.StringVar(&g.tlsCert, "tls-cert", "", "present the PEM certificate in `FILE` (default one that only clients on loopback accept)")
	flags.StringVar(&g.tlsKey, "tls-key", "", "read that certificate's key from `FILE`")
	flags.StringVar(&g.clientToken.path, "token-file", "", "serve clients that show the token in `FILE`; beyond loopback, this or --clients is needed")
	flags.StringVar(&g.clients, "clients", "", clientsUsage)
	flags.StringSliceVar(&g.origins, "allow-origin", nil, originsUsage)
	flags.Var(&g.memory, "memory", "stay within `SIZE` of memory")
	flags.Var(&g.keySize, "key-size", "refuse a key set larger than `SIZE` (default twice the program's)")
	flags.Var(&g.keyStore, "key-store", "keep at most `SIZE` of keys (default 8 times --key-size, and at least 4GiB)")
	flags.IntVar(&g.settings.Jobs, "queue", 256, "answer 429 once `N` jobs wait or run, except to clients that have few")
	flags.IntVar(&g.settings.StoredJobs, "stored-jobs", 0, "answer 429 once `N` jobs are kept, except to clients that have few (default 4GiB of results, and at least 4 times --queue)")
	flags.IntVar(&g.settings.Replicas, "replicas", 0, "keep each stream on `N` NATS servers (default 3 in a NATS cluster, or else 1)")
	flags.DurationVar(&g.settings.Lease, "lease", 30*time.Second, "take a job from a worker that has been silent for `TIME`")
	flags.DurationVar(&g.settings.JobTimeout, "job-timeout", 12*time.Hour, "fail a job that has not ended `TIME` after it was accepted")
	flags.DurationVar(&g.settings.JobRetention, "job-retention", 24*time.Hour, "keep a result for `TIME`")
	flags.DurationVar(&g.settings.KeyRetention, "key-retention", 24*time.Hour, "let keys serve new jobs for `TIME` after their upload")
	return command
}

func (g *gatewayFlags) check() error {
	host, err := hostOf("listen", g.listen)
	const year = 365 * 24 * time.Hour
	s := g.settings
	switch {
	case err != nil:
		return err
	case g.plan == "":
		return errors.New("--plan is missing")
	case (g.tlsCert == "") != (g.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case g.clientToken.path == "" && g.clients == "" && !worker.IsLoopback(host):
		return errors.New("a gateway that listens beyond loopback needs --token-file or --clients")
	case g.memory.bytes < gateway.LeastMemory:
		return fmt.Errorf("--memory must be at least %dMiB", gateway.LeastMemory>>20)
	case s.Jobs < 1 || s.StoredJobs < 0:
		return errors.New("--queue and --stored-jobs must be at least 1")
	case s.Replicas < 0 || s.Replicas > 5:
		return errors.New("--replicas must be from 1 to 5")
	case min(s.Lease, s.JobTimeout, s.JobRetention, s.KeyRetention) < time.Second || max(s.Lease, s.JobTimeout, s.JobRetention, s.KeyRetention) > 10*year:
		return errors.New("--lease, --job-timeout, --job-retention and --key-retention must be from a second to ten years")
	}
	if _, err := jobs.AllowOrigins(g.origins); err != nil {
		return fmt.Errorf("--allow-origin: %w", err)
	}
	return g.node.check()
}

func (g *gatewayFlags) config() (c gateway.Config, err error) {
	c = gateway.Config{Settings: g.settings, Memory: g.memory.bytes, KeyBytes: g.keySize.bytes, Origins: g.origins, Clients: g.clients}
	c.Settings.KeyStore = g.keyStore.bytes
	if c.Plan, err = plan.Read(g.plan); err != nil {
		return c, err
	}
	if c.ProgramFile, err = c.Plan.ProgramFile(g.plan); err != nil {
		return c, err
	}
	token, err := g.clientToken.read()
	if err == nil && token != "" {
		c.Admits, err = jobs.RequireToken(token)
	}
	if err != nil {
		return c, err
	}
	if g.tlsCert == "" {
		c.Certificate, err = gateway.Throwaway()
	} else if c.Certificate, err = tls.LoadX509KeyPair(g.tlsCert, g.tlsKey); err != nil {
		err = fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return c, err
}

func (g *gatewayFlags) run(ctx context.Context) error {
	config, err := g.config()
	if err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		// Garbage fills whatever Go is allowed. Its limit is a soft one, and does not count the executable.
		const executable = 32 << 20
		debug.SetMemoryLimit(config.Memory - config.Memory/8 - executable)
	}
	listener, err := net.Listen("tcp", g.listen)
	if err != nil {
		return hint.Add(err, "choose another address with --listen HOST:PORT")
	}
	defer func() { _ = listener.Close() }()
	return g.node.run(ctx, "gateway", func(conn *nats.Conn, t *telemetry.Telemetry) error {
		service, err := gateway.New(ctx, config, conn, t)
		if err != nil {
			return err
		}
		g.ready.Store(new(service.Ready))
		return service.Serve(listener)
	})
}
