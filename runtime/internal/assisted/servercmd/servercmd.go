// Package servercmd is the implementation behind runtime/assisted/servercmd.
package servercmd

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/assisted/link"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/common/memlimit"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/listen"
	"github.com/hecc/hecc/runtime/internal/sgx/hosted"
)

// Main runs the enclave's server of a program on the process's arguments, and exits.
func Main(plan *assisted.Plan) {
	cli.Tool{
		Name:     "server",
		About:    "The server runs in the enclave. It takes clients' inputs, does the model's non-linear steps, and\nhas the host do the others on ciphertexts.",
		Commands: []cli.Command{serveCommand(plan), hostedCommand(plan)},
	}.Main()
}

func hostedCommand(plan *assisted.Plan) cli.Command {
	return hosted.Server{
		Summary: "serve as the Gramine manifest starts it",
		About:   "Serves with the weights.bin of a folder that the host controls.",
		// With these the host chooses whom to serve, as it can anyway, and learns of no input.
		Flags: map[string][]string{"serve": {"listen", "host", "connections", "wait", "idle", "host-timeout", "drain", "token-file", "clients", "usage"}},
		Paths: []string{"token-file", "clients", "usage"},
		Complete: func(start hosted.Start, _ string, values map[string]string) (cli.Command, error) {
			if values["weights"] = start.Existing("weights.bin"); values["weights"] == "" {
				return cli.Command{}, hint.Add(errors.New("the enclave's data folder holds no weights.bin"),
					"copy the one that hecc compile wrote into enclave/data")
			}
			return serveCommand(plan), nil
		},
	}.Command()
}

type serving struct {
	plan                                    *assisted.Plan
	weights, kind, collateral, listen, host string
	tokenFile, clients, usage               string
	memory                                  cli.Bytes
	connections                             int
	hostTimeout, drain                      time.Duration
	settings
}

func serveCommand(plan *assisted.Plan) cli.Command {
	return cli.Command{
		Name:    "serve",
		Summary: "answer clients",
		Usage:   "--enclave KIND --weights FILE [--listen HOST:PORT] [--host HOST:PORT] [--token-file FILE] [--clients FILE]",
		About: "Answers \"client infer\" over TLS 1.3 until it is interrupted, and then lets its clients finish.\n" +
			"Clients take turns, and no two connections share a key.",
		Required: []string{"enclave", "weights"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &serving{plan: plan}
			flags.StringVar(&c.kind, "enclave", "", "run as an enclave of some `KIND`: sgx, or simulated for development")
			flags.StringVar(&c.weights, "weights", "", "read the weights from `FILE`: the weights.bin of this program")
			flags.StringVar(&c.collateral, "collateral", "", "give clients Intel's collateral from `DIR`")
			flags.StringVar(&c.listen, "listen", "127.0.0.1:8443", "listen on `HOST:PORT` (default 127.0.0.1:8443)")
			flags.StringVar(&c.host, "host", "127.0.0.1:8444", "call the host at `HOST:PORT` (default 127.0.0.1:8444)")
			flags.StringVar(&c.tokenFile, "token-file", "", "serve only clients that show the token in `FILE`")
			flags.StringVar(&c.clients, "clients", "", "serve the clients that `FILE` lists, each with a token and perhaps a quota")
			flags.StringVar(&c.usage, "usage", "", "count the listed clients' samples in `FILE` (default the list's name with .usage added)")
			flags.Var(&c.memory, "memory", "stay within `SIZE` of memory (default the budget of the compile)")
			flags.IntVar(&c.connections, "connections", 0, "keep keys for at most `N` connections at once (default three quarters of those that fit)")
			flags.DurationVar(&c.wait, "wait", 30*time.Second, "tell a client that has waited `TIME` for room that the enclave is busy (default 30s)")
			flags.DurationVar(&c.idle, "idle", time.Minute, "hang up on a client that sends nothing for `TIME` (default 1m)")
			flags.DurationVar(&c.hostTimeout, "host-timeout", time.Minute, "give up on a host that is silent for `TIME` (default 1m)")
			flags.DurationVar(&c.drain, "drain", time.Minute, "once interrupted, give clients `TIME` to finish (default 1m)")
			return c.run
		},
	}
}

func (c *serving) run(s cli.Streams) error {
	log := slog.New(slog.NewTextHandler(s.Stderr, nil))
	if err := c.complete(); err != nil {
		return err
	}
	if err := c.readTokens(log); err != nil {
		return err
	}
	defer memlimit.Set(int64(c.memory))()
	// A port that is taken shows before the weights load.
	listener, err := listen.Open(c.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	weights, err := os.Open(c.weights)
	if err != nil {
		return err
	}
	defer cli.Close(weights)
	ctx := cli.UntilInterrupt()
	identity, err := c.identity(ctx, log)
	if err != nil {
		return err
	}
	progress := cli.StartProgress(s.Stderr, "loading weights", 0)
	sessions, err := c.load(ctx, weights)
	progress.Stop()
	if err != nil {
		return cli.InFile(c.weights, err)
	}
	log.Info("listening", "address", listener.Addr().String(), "enclave", c.kind, "host", c.host,
		"memory_mib", c.memory>>20, "connections", c.room.sessions, "most_open", c.room.connections)
	server, stopCounting := newServer(ctx, &c.plan.Spec, sessions, identity, c.settings, log), c.tokens.ledger.KeepSaved(log)
	err = listen.Serve(ctx, fair.Listener(listener, c.room.connections), c.drain, log, server.handle)
	return errors.Join(err, stopCounting())
}

func (c *serving) load(ctx context.Context, weights *os.File) (*sessions, error) {
	enclave, err := split.NewEnclave(ctx, c.plan, &oneReader{file: weights})
	if err != nil {
		return nil, err
	}
	secret := link.NewSecretHash()
	// Each read leaves the enclave.
	_, err = bufio.NewReaderSize(io.NewSectionReader(weights, 0, math.MaxInt64), 256<<10).WriteTo(secret)
	return &sessions{
		enclave: enclave, secret: secret.Sum(nil), host: c.host, hostTimeout: c.hostTimeout,
		areLarge: c.plan.Memory.Connection > int64(c.memory)/64, free: c.room.sessions,
	}, err
}

// complete checks the flags, and settles those that were left out.
func (c *serving) complete() (err error) {
	if c.connections < 0 || min(c.wait, c.idle, c.hostTimeout, c.drain) <= 0 {
		return cli.UsageError("--connections, --wait, --idle, --host-timeout and --drain must be positive")
	}
	if c.usage != "" && c.clients == "" {
		return cli.UsageError("--usage needs --clients")
	}
	if _, port, err := net.SplitHostPort(c.host); err != nil || port == "" {
		return cli.UsageError("--host must be HOST:PORT")
	}
	c.memory = cmp.Or(c.memory, cli.Bytes(c.plan.Memory.Budget))
	c.room, err = divide(c.plan, int64(c.memory), c.connections)
	return err
}

func (c *serving) readTokens(log *slog.Logger) (err error) {
	if c.tokens.shared, err = cli.ReadToken(c.tokenFile); err != nil {
		return err
	}
	if c.tokens.shared != "" {
		if err := route.CheckToken(c.tokens.shared); err != nil {
			return cli.InFile(c.tokenFile, err)
		}
	}
	if c.clients == "" {
		return nil
	}
	if c.tokens.clients, err = access.OpenFile(c.clients, log); err == nil {
		c.tokens.ledger, err = access.OpenLedger(cmp.Or(c.usage, c.clients+".usage"))
	}
	return err
}

// identity makes the TLS key of this start, and has it quoted.
func (c *serving) identity(ctx context.Context, log *slog.Logger) (*tls.Config, error) {
	e, err := hosted.OpenEnclave(c.kind, c.plan.Spec.ID, c.plan.Weights)
	if err != nil {
		return nil, err
	}
	if e.Simulated() {
		log.Warn("the enclave is simulated, and protects nothing")
	}
	if c.collateral != "" {
		source := attest.Folder(c.collateral)
		if _, err := e.LoadCollateral(ctx, source); err != nil {
			return nil, err
		}
		go hosted.RenewCollateral(ctx, e, source, log)
	}
	config := e.TLSConfig()
	// Small records would each cost a system call, and so an exit from the enclave.
	config.DynamicRecordSizingDisabled = true
	return config, nil
}

// oneReader lets one connection at a time read the weights. A read holds a thread, and the manifest
// fixes how many there can be.
type oneReader struct {
	mu   sync.Mutex
	file io.ReaderAt
}

func (r *oneReader) ReadAt(b []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.file.ReadAt(b, offset)
}
