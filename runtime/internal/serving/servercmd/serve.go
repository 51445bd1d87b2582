package servercmd

import (
	"cmp"
	"crypto/tls"
	"flag"
	"log/slog"
	goruntime "runtime"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/listen"
	"github.com/hecc/hecc/runtime/serve"
)

// secretFlags say where the weights come from, and what guards them.
type secretFlags struct {
	weights, weightsKey, state, enclave, collateral, tokenFile string
}

func (f *secretFlags) declare(flags *flag.FlagSet) {
	flags.StringVar(&f.weights, "weights", "", "read the weights from `FILE`: the weights.bin of this server, or its encrypted form")
	flags.StringVar(&f.weightsKey, "weights-key", "", "outside an enclave, decrypt the weights with the key in `FILE`")
	flags.StringVar(&f.state, "state", "state", "keep what outlives a restart in `DIR` (default state)")
	flags.StringVar(&f.enclave, "enclave", "", "run as an enclave of some `KIND`, and sign receipts: sgx, or simulated for development")
	flags.StringVar(&f.collateral, "collateral", "", "give clients Intel's collateral from `DIR`")
}

func (f *secretFlags) source() attest.Source {
	if f.collateral == "" {
		return nil
	}
	return attest.Folder(f.collateral)
}

type serving struct {
	model serve.Model
	secretFlags
	listen, tlsCert, tlsKey, clients string
	origins                          []string
	limits                           serve.Limits
}

func serveCommand(m serve.Model) cli.Command {
	return cli.Command{
		Name:    "serve",
		Summary: "answer clients over HTTPS",
		Usage:   "--weights FILE [--listen HOST:PORT] [--state DIR] [--memory SIZE] [--token-file FILE]",
		About: "Answers \"client infer\" over TLS 1.3 until it is interrupted, and then finishes what it has\n" +
			"accepted. Jobs outlive a restart. A limit that is not given comes from the compiler's plan.",
		Required: []string{"weights"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &serving{model: m}
			c.declare(flags)
			flags.StringVar(&c.listen, "listen", "127.0.0.1:8443", "listen on `HOST:PORT` (default 127.0.0.1:8443)")
			flags.StringVar(&c.tokenFile, "token-file", "", "serve only clients that show the token in `FILE`")
			flags.StringVar(&c.clients, "clients", "", "serve the clients in `FILE`, which have tokens and quotas of their own; changes take effect at once")
			flags.StringVar(&c.tlsCert, "tls-cert", "", "present the PEM certificate in `FILE` (default a self-signed tls.crt in the state folder)")
			flags.StringVar(&c.tlsKey, "tls-key", "", "read that certificate's key from `FILE`")
			flags.Func("allow-origin", "let web pages from `ORIGINS`, between commas, call the server: https://example.com", func(list string) error {
				c.origins = append(c.origins, strings.Split(list, ",")...)
				return nil
			})
			flags.Var((*cli.Bytes)(&c.limits.Memory), "memory", "stay within `SIZE` of memory")
			flags.IntVar(&c.limits.Evaluations, "evaluations", 0, "run at most `N` evaluations at once")
			flags.IntVar(&c.limits.Queue, "queue", 0, "let `N` more requests wait, and as many jobs, to which clients that have few may add a third")
			flags.IntVar(&c.limits.LoadedKeys, "loaded-keys", 0, "hold at most `N` key sets in memory")
			flags.IntVar(&c.limits.StoredKeys, "stored-keys", 0, "store at most `N` key sets on disk")
			flags.Var((*cli.Bytes)(&c.limits.KeyBytes), "key-size", "refuse a key set larger than `SIZE`")
			flags.DurationVar(&c.limits.KeyRetention, "key-retention", 0, "in a full store, replace a key set that was unused for `TIME` (default 24h)")
			flags.IntVar(&c.limits.StoredJobs, "stored-jobs", 0, "store `N` jobs on disk, waiting or ended, to which clients that have few may add a third")
			flags.DurationVar(&c.limits.JobRetention, "job-retention", 0, "keep a job's result for `TIME` (default 24h)")
			flags.DurationVar(&c.limits.Timeout, "timeout", 0, "give up on a request after `TIME`")
			return c.run
		},
	}
}

func (c *serving) run(s cli.Streams) error {
	config, err := c.config(s)
	if err != nil {
		return err
	}
	// A port that is taken shows before the weights load.
	listener, err := listen.Open(c.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	defer runtime.LimitMemory(cmp.Or(c.limits.Memory, c.model.Program.Spec().Memory.Budget))()
	ctx := cli.UntilInterrupt()
	progress := cli.StartProgress(s.Stderr, "loading weights", 0)
	server, err := serve.New(ctx, c.model, config)
	progress.Stop()
	if err != nil {
		return err
	}
	if c.enclave == "simulated" {
		config.Log.Warn("the enclave is simulated, and protects nothing")
	}
	// Evaluations keep to the cores that the server has counted. Without a thread to spare, Go would look at the network only every 10 ms.
	goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(0) + 1)
	return server.Serve(ctx, listener)
}

func (c *serving) config(s cli.Streams) (config serve.Config, err error) {
	if (c.tlsCert == "") != (c.tlsKey == "") {
		return config, cli.UsageError("--tls-cert and --tls-key go together")
	}
	config = serve.Config{Weights: c.weights, WeightsKey: c.weightsKey, State: c.state, Enclave: c.enclave,
		Collateral: c.source(), Clients: c.clients, Origins: c.origins, Limits: c.limits, Log: slog.New(slog.NewTextHandler(s.Stderr, nil))}
	if config.Token, err = cli.ReadToken(c.tokenFile); err != nil || c.tlsCert == "" {
		return config, err
	}
	certificate, err := tls.LoadX509KeyPair(c.tlsCert, c.tlsKey)
	config.Certificate = &certificate
	return config, err
}
