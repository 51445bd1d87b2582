// Package hostcmd is the implementation behind runtime/assisted/hostcmd.
package hostcmd

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/assisted/link"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/common/memlimit"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/listen"
)

const (
	// defaultRoom is the memory for connections, unless --memory says otherwise.
	defaultRoom     = 1 << 30
	mostConnections = 512
)

// Main runs the host of a program on the process's arguments, and exits.
func Main(plan *assisted.Plan) {
	cli.Tool{
		Name:     "host",
		About:    "The host multiplies the enclave's ciphertexts by the model's weights. It can read neither inputs\nnor outputs, and the enclave checks its work.",
		Commands: []cli.Command{serveCommand(plan)},
	}.Main()
}

type serving struct {
	plan            *assisted.Plan
	weights, listen string
	memory          cli.Bytes
	threads         int
	idle, drain     time.Duration
	admitsAnyone    bool
}

func serveCommand(plan *assisted.Plan) cli.Command {
	return cli.Command{
		Name:    "serve",
		Summary: "work for the enclave",
		Usage:   "--weights FILE [--listen HOST:PORT] [--memory SIZE] [--threads N]",
		About: "Answers the enclave until it is interrupted, and then finishes its connections.\n" +
			"It works only for a peer that proves that it has the same weights.bin, and encrypts its replies.",
		Required: []string{"weights"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &serving{plan: plan}
			flags.StringVar(&c.weights, "weights", "", "read the weights from `FILE`: the weights.bin of this program")
			flags.StringVar(&c.listen, "listen", "127.0.0.1:8444", "listen on `HOST:PORT` (default 127.0.0.1:8444)")
			flags.Var(&c.memory, "memory", "take only the connections that fit in `SIZE` (default 1GiB beyond the loaded weights)")
			flags.IntVar(&c.threads, "threads", 0, "work on `N` threads (default all cores)")
			flags.DurationVar(&c.idle, "idle", time.Hour, "hang up on an enclave that is silent for `TIME` (default 1h)")
			flags.DurationVar(&c.drain, "drain", time.Minute, "once interrupted, give connections `TIME` to end (default 1m)")
			flags.BoolVar(&c.admitsAnyone, "admit-anyone", false, "ask for no proof, as an enclave from an older hecc needs; whoever reaches the port can then read the weights")
			return c.run
		},
	}
}

func (c *serving) run(s cli.Streams) error {
	if c.threads < 0 || c.idle <= 0 || c.drain <= 0 {
		return cli.UsageError("--threads, --idle and --drain must be positive")
	}
	// A port that is taken shows before the weights load.
	listener, err := listen.Open(c.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	defer memlimit.Set(int64(c.memory))()
	ctx := cli.UntilInterrupt()
	secret := link.NewSecretHash()
	host, err := c.load(ctx, s, secret)
	if err != nil {
		return err
	}
	memory, connections, err := divide(int64(c.memory), residentBytes(), host.ConnectionBytes()+link.BufferBytes)
	if err != nil {
		return err
	}
	defer memlimit.Set(memory)()
	log := slog.New(slog.NewTextHandler(s.Stderr, nil))
	if c.admitsAnyone {
		log.Warn("with --admit-anyone, whoever reaches this port can read the weights out")
	}
	log.Info("listening", "address", listener.Addr().String(), "memory_mib", memory>>20, "connections", connections)
	server := &server{host: host, secret: secret.Sum(nil), isOpen: c.admitsAnyone, idle: c.idle, room: fair.NewTurns(connections), log: log}
	return listen.Serve(ctx, fair.Listener(listener, connections+mostGreeting), c.drain, log, server.handle)
}

func (c *serving) load(ctx context.Context, s cli.Streams, secret io.Writer) (*split.Host, error) {
	weights, err := os.Open(c.weights)
	if err != nil {
		return nil, err
	}
	defer cli.Close(weights)
	defer cli.StartProgress(s.Stderr, "loading weights", 0).Stop()
	host, err := split.NewHost(ctx, c.plan, io.TeeReader(weights, secret), c.threads)
	return host, cli.InFile(c.weights, err)
}

// residentBytes returns what the process holds once its garbage is gone.
func residentBytes() int64 {
	// The executable, and room for the collector to work in.
	const beyondTheHeap = 16 << 20
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.Sys-stats.HeapReleased) + beyondTheHeap
}

// divide returns the bound on memory, which asked gives unless it is 0, and the connections that fit in it.
func divide(asked, loaded, each int64) (memory int64, connections int, err error) {
	memory = cmp.Or(asked, loaded+max(defaultRoom, each))
	if memory < loaded+each {
		return 0, 0, hint.Add(fmt.Errorf("the host needs %d MiB for its weights and one connection, and has %d MiB", (loaded+each+1<<20-1)>>20, memory>>20),
			"raise --memory")
	}
	return memory, int(min((memory-loaded)/max(each, 1), mostConnections)), nil
}
