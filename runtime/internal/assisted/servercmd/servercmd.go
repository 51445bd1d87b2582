// Package servercmd is the implementation behind runtime/assisted/servercmd.
package servercmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/common/memlimit"
	"github.com/hecc/hecc/runtime/internal/route"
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
		Flags: map[string][]string{"serve": {"listen", "host", "connections", "wait", "idle", "host-timeout", "drain", "token-file"}},
		Paths: []string{"token-file"},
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
	plan                                         *assisted.Plan
	weights, kind, collateral, listen, tokenFile string
	memory                                       cli.Bytes
	drain                                        time.Duration
	settings
}

func serveCommand(plan *assisted.Plan) cli.Command {
	return cli.Command{
		Name:    "serve",
		Summary: "answer clients",
		Usage:   "--enclave KIND --weights FILE [--listen HOST:PORT] [--host HOST:PORT] [--token-file FILE]",
		About: "Answers \"client infer\" over TLS 1.3 until it is interrupted, and then lets its clients finish.\n" +
			"Each client's connection gets a key and a connection to the host of its own.",
		Required: []string{"enclave", "weights"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &serving{plan: plan}
			flags.StringVar(&c.kind, "enclave", "", "run as an enclave of some `KIND`: sgx, or simulated for development")
			flags.StringVar(&c.weights, "weights", "", "read the weights from `FILE`: the weights.bin of this program")
			flags.StringVar(&c.collateral, "collateral", "", "give clients Intel's collateral from `DIR`")
			flags.StringVar(&c.listen, "listen", "127.0.0.1:8443", "listen on `HOST:PORT` (default 127.0.0.1:8443)")
			flags.StringVar(&c.host, "host", "127.0.0.1:8444", "call the host at `HOST:PORT` (default 127.0.0.1:8444)")
			flags.StringVar(&c.tokenFile, "token-file", "", "serve only clients that show the token in `FILE`")
			flags.Var(&c.memory, "memory", "stay within `SIZE` of memory (default the budget of the compile)")
			flags.IntVar(&c.connections, "connections", 0, "serve at most `N` connections at once (default as many as fit)")
			flags.DurationVar(&c.wait, "wait", 30*time.Second, "tell a client that has waited `TIME` for room that the enclave is busy (default 30s)")
			flags.DurationVar(&c.idle, "idle", time.Minute, "hang up on a client that sends nothing for `TIME` (default 1m)")
			flags.DurationVar(&c.hostTimeout, "host-timeout", time.Minute, "give up on a host that is silent for `TIME` (default 1m)")
			flags.DurationVar(&c.drain, "drain", time.Minute, "once interrupted, give clients `TIME` to finish (default 1m)")
			return c.run
		},
	}
}

func (c *serving) run(s cli.Streams) error {
	if err := c.complete(); err != nil {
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
	ctx, log := cli.UntilInterrupt(), slog.New(slog.NewTextHandler(s.Stderr, nil))
	identity, err := c.identity(ctx, log)
	if err != nil {
		return err
	}
	progress := cli.StartProgress(s.Stderr, "loading weights", 0)
	enclave, err := split.NewEnclave(ctx, c.plan, &oneReader{file: weights})
	progress.Stop()
	if err != nil {
		return cli.InFile(c.weights, err)
	}
	log.Info("listening", "address", listener.Addr().String(), "enclave", c.kind, "host", c.host,
		"memory_mib", c.memory>>20, "connections", c.connections)
	server := newServer(ctx, &c.plan.Spec, enclave, identity, c.settings, log)
	return listen.Serve(ctx, listen.Bound(listener, c.connections+mostWaiting+mostGreeting), c.drain, log, server.handle)
}

// complete checks the flags, and settles those that were left out.
func (c *serving) complete() (err error) {
	if c.connections < 0 || min(c.wait, c.idle, c.hostTimeout, c.drain) <= 0 {
		return cli.UsageError("--connections, --wait, --idle, --host-timeout and --drain must be positive")
	}
	if _, port, err := net.SplitHostPort(c.host); err != nil || port == "" {
		return cli.UsageError("--host must be HOST:PORT")
	}
	c.memory = cmp.Or(c.memory, cli.Bytes(c.plan.Memory.Budget))
	if c.connections, err = connectionsWithin(c.plan.Memory, int64(c.memory), c.connections); err != nil {
		return err
	}
	if c.token, err = cli.ReadToken(c.tokenFile); err != nil || c.token == "" {
		return err
	}
	return cli.InFile(c.tokenFile, route.CheckToken(c.token))
}

// connectionsWithin returns as many connections as were asked for, or for 0 as many as fit in some memory.
func connectionsWithin(plan assisted.Memory, memory int64, asked int) (int, error) {
	fit := int(min((memory-plan.Shared)/max(plan.Connection, 1), mostConnections))
	switch {
	case fit < 1:
		return 0, hint.Add(fmt.Errorf("the enclave needs at least %d MiB of memory, and has %d MiB", (plan.Shared+plan.Connection+1<<20-1)>>20, memory>>20),
			"give it more")
	case asked > fit:
		return 0, hint.Add(fmt.Errorf("the enclave has room for %d connections in %d MiB, not %d", fit, memory>>20, asked),
			"ask for fewer, or compile the model with a larger --enclave-memory")
	}
	return cmp.Or(asked, fit), nil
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
