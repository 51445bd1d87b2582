package protection

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/remote"
)

// server is a running process, and the clients that have given it their keys.
type server struct {
	command         *exec.Cmd
	cancel          context.CancelFunc
	address, memory string
	callers         []caller
}

var listening = regexp.MustCompile(`msg=listening address=(\S+) .*memory_mib=(\d+)`)

// start returns once the server listens.
func (s *site) start(ctx context.Context, line []string) (*server, error) {
	ctx, cancel := context.WithCancel(ctx)
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Dir, command.WaitDelay = s.path("enclave"), 5*time.Second
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	// Gramine sends a program's standard error to its own standard output.
	log, err := command.StdoutPipe()
	if command.Stderr = command.Stdout; err == nil {
		err = command.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	started := &server{command: command, cancel: cancel}
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			started.address, started.memory = match[1], match[2]+"MiB"
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return started, nil
		}
	}
	started.stop()
	return nil, fmt.Errorf("the server did not start:\n%s", strings.Join(said, "\n"))
}

func (s *server) stop() {
	if s == nil {
		return
	}
	for _, c := range s.callers {
		c.connection.Close()
	}
	s.cancel()
	_ = s.command.Wait()
}

// startBoth starts the server with protection, and then the one without under the same limits. Each
// command line follows the words that prefix, if set, gives for that side.
func (s *site) startBoth(ctx context.Context, clients []*client, prefix *Pair[[]string]) (both Pair[*server], err error) {
	if prefix == nil {
		prefix = &Pair[[]string]{}
	}
	defer func() {
		if err != nil {
			both.Off.stop()
			both.On.stop()
		}
	}()
	if both.On, err = s.start(ctx, append(prefix.On, s.protected()...)); err != nil {
		return both, err
	}
	places := strconv.Itoa(s.queue)
	if both.Off, err = s.start(ctx, append(prefix.Off, s.plain("weights.bin", "--memory", both.On.memory, "--queue", places, "--stored-keys", places)...)); err != nil {
		return both, err
	}
	key, err := os.ReadFile(s.path(keyFile))
	if err != nil {
		return both, err
	}
	config := remote.Config{Server: both.On.address, Policy: attest.SimulatedPolicy(s.program.Spec().ID), Token: s.token}
	if err := remote.Provision(ctx, s.program, config, key); err != nil {
		return both, err
	}
	return both, errors.Join(s.connect(ctx, both.On, config, clients), s.connect(ctx, both.Off, remote.Config{Server: both.Off.address, NotAttested: true}, clients))
}

// connect uploads each client's keys, and has them loaded by a first request.
func (s *site) connect(ctx context.Context, to *server, config remote.Config, clients []*client) error {
	for _, c := range clients {
		connection, err := remote.Connect(ctx, s.program, config, c.keys)
		if err != nil {
			return err
		}
		to.callers = append(to.callers, caller{connection, c.request})
		if _, _, err := connection.Evaluate(ctx, c.request); err != nil {
			return err
		}
	}
	return nil
}
