// Package local runs a whole cluster on this machine, each part as a process of its own.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/plan"
	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
	"github.com/hecc/hecc/runtime/jobs"
)

// Config describes a local cluster.
type Config struct {
	// Dir is a folder that hecc compile wrote, and State one for all that outlives a restart.
	Dir, State string
	// Listen is the gateway's address, and Origins lists those whose web pages may call it.
	Listen  string
	Origins []string
	// Clients, unless "", is the file of clients whose tokens take the place of the one in State.
	Clients string
	Workers int
	// Memory, unless 0, bounds each server's.
	Memory int64
}

const anyPort = "127.0.0.1:0"

type cluster struct {
	Config
	log io.Writer
	// Each tier depends on those before it.
	tiers [][]*process.Process
	// lost is told of each process that ends.
	lost context.CancelCauseFunc
}

func (c *cluster) path(names ...string) string {
	return filepath.Join(append([]string{c.State}, names...)...)
}

// Run starts a cluster, and says on out how to use it. It returns once ctx has ended and the cluster
// has drained, or with an error once any part has ended.
func Run(ctx context.Context, config Config, out, log io.Writer) (err error) {
	if _, err := plan.Read(filepath.Join(config.Dir, "plan.json")); err != nil {
		return err
	}
	if config.Clients != "" {
		// The gateway would say so only after the build.
		if _, _, err := jobs.OpenClients(config.Clients, nil); err != nil {
			return fmt.Errorf("--clients: %w", err)
		}
	}
	if config.State, err = filepath.Abs(config.State); err != nil {
		return err
	}
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	c := &cluster{Config: config, log: log, lost: lost}
	defer func() { err = cmp.Or(err, c.stop()) }()
	if err := c.start(ctx, out); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	if failure, ok := errors.AsType[partEnded](context.Cause(ctx)); ok {
		return failure
	}
	return nil
}

type partEnded struct{ error }

func (c *cluster) start(ctx context.Context, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	nats, err := process.FindNATS(ctx, c.log)
	if err != nil {
		return err
	}
	if err := c.writeSecrets(); err != nil {
		return err
	}
	fmt.Fprintf(c.log, "building the client and the server in %s\n", c.Dir)
	if err := process.Go(ctx, c.Dir, nil, "build", "-o", c.path("bin")+string(filepath.Separator), "./cmd/client", "./cmd/server"); err != nil {
		return err
	}
	queues, err := c.tier(ctx, process.NATSListens, []string{"nats"}, func(int) *exec.Cmd {
		return exec.Command(nats, "--config", c.path("nats.conf"), "--addr", "127.0.0.1", "--port", "-1", "--store_dir", c.path("nats"))
	})
	if err != nil {
		return err
	}
	servers, err := c.tier(ctx, process.ServerListens, numbered("server", c.Workers), c.server)
	if err != nil {
		return err
	}
	node := func(args ...string) *exec.Cmd {
		return exec.Command(self, append(args, "--nats", "nats://"+queues[0], "--nats-token-file", c.path("internal-token"), "--metrics", anyPort)...)
	}
	gateways, err := c.tier(ctx, process.GatewayListens, []string{"gateway"}, func(int) *exec.Cmd {
		access := "--token-file=" + c.path("token")
		if c.Clients != "" {
			access = "--clients=" + c.Clients
		}
		return node("gateway", "--plan", filepath.Join(c.Dir, "plan.json"), "--listen", c.Listen, access, "--allow-origin", strings.Join(c.Origins, ","))
	})
	if err != nil {
		return err
	}
	_, err = c.tier(ctx, process.WorkerPulls, numbered("worker", c.Workers), func(i int) *exec.Cmd {
		return node("worker", "--server", servers[i], "--server-token-file", c.path("internal-token"))
	})
	if err != nil {
		return err
	}
	return c.describe(ctx, out, gateways[0])
}

func numbered(name string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(name, i+1))
	}
	return names
}

func (c *cluster) server(i int) *exec.Cmd {
	command := exec.Command(c.path("bin", "server"), "serve", "--weights", filepath.Join(c.Dir, "weights.bin"),
		"--listen", anyPort, "--state", c.path(fmt.Sprint("server", i+1)), "--token-file", c.path("internal-token"))
	if c.Memory > 0 {
		command.Args = append(command.Args, "--memory", strconv.FormatInt(c.Memory, 10))
	}
	command.Env = append(command.Environ(), fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)/c.Workers, 1)))
	return command
}

// writeSecrets keeps the clients' token, and makes a new one for NATS and the servers.
func (c *cluster) writeSecrets() error {
	if err := os.MkdirAll(c.State, 0o700); err != nil {
		return err
	}
	internal := rand.Text()
	files := map[string]string{
		"internal-token": internal + "\n",
		// Every write is flushed, since one server has no replica to make up for a power cut.
		"nats.conf": fmt.Sprintf("authorization { token: %q }\njetstream { sync_interval: always }\n", internal),
	}
	if _, err := os.Stat(c.path("token")); errors.Is(err, fs.ErrNotExist) {
		files["token"] = rand.Text() + "\n"
	}
	for name, text := range files {
		if err := os.WriteFile(c.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// tier starts some processes, and returns what each has logged once it is ready.
func (c *cluster) tier(ctx context.Context, ready *regexp.Regexp, names []string, command func(int) *exec.Cmd) (said []string, err error) {
	c.tiers = append(c.tiers, nil)
	tier := &c.tiers[len(c.tiers)-1]
	for i, name := range names {
		p, err := process.Start(name, command(i), c.log)
		if err != nil {
			return nil, err
		}
		*tier = append(*tier, p)
		go func() { c.lost(partEnded{p.Failure()}) }()
	}
	for _, p := range *tier {
		text, err := p.Await(ctx, ready)
		if err != nil {
			return nil, err
		}
		said = append(said, text)
	}
	return said, nil
}

func (c *cluster) describe(ctx context.Context, out io.Writer, gateway string) error {
	text := fmt.Sprintf("The cluster is ready at %s.\n", gateway)
	for _, p := range slices.Concat(c.tiers[len(c.tiers)-2:]...) {
		address, err := p.Await(ctx, process.MetricsListens)
		if err != nil {
			return err
		}
		text += fmt.Sprintf("  %-8s http://%s/metrics\n", p.Name, address)
	}
	token := c.path("token")
	if c.Clients != "" {
		token = "FILE-WITH-A-LISTED-TOKEN"
	}
	_, err := fmt.Fprintf(out, "%sNext:\n  %[2]q keygen --secret secret.key --keys eval.keys\n"+
		"  %[2]q infer --server %s --not-attested --token-file %q --secret secret.key --keys eval.keys --input inputs.npy\n",
		text, c.path("bin", "client"), gateway, token)
	return err
}

// stop ends each tier before those that it depends on. Without NATS no part can finish its work, and would only wait for
// it to come back, so then they are killed. Their jobs run at the next start.
func (c *cluster) stop() (err error) {
	for _, tier := range slices.Backward(c.tiers) {
		for _, p := range tier {
			p.Interrupt()
		}
		for _, p := range tier {
			nats := c.tiers[0][0]
			select {
			case <-p.Ended():
			case <-nats.Ended():
				if p.Kill(); p != nats {
					err = nats.Failure()
				}
			}
		}
	}
	return err
}
