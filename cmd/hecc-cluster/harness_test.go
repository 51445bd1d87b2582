package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
)

const (
	// asCommand makes the test binary run as hecc-cluster, under the race detector if the tests do.
	asCommand = "HECC_CLUSTER_TEST_AS_COMMAND"
	anyPort   = "127.0.0.1:0"
	token     = "the-token-of-every-client"
	// patience bounds every wait. No test should come near it.
	patience = 2 * time.Minute
)

// scratch holds what tests share.
var scratch string

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	var err error
	if scratch, err = os.MkdirTemp("", "hecc-cluster-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bounded returns a context that ends with the test, or else after patience.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// outrun runs a race against a real timer of some span. A slow machine that loses it gets twice the span, and so only
// takes longer. An error that comes before the span is over is no lost race.
func outrun(t testing.TB, span time.Duration, race func(span time.Duration) error) {
	t.Helper()
	for ; ; span *= 2 {
		began := time.Now()
		err := race(span)
		if err == nil {
			return
		}
		if time.Since(began) < span || 4*span > patience {
			t.Fatalf("with a span of %v: %v", span, err)
		}
		t.Logf("%v was too short: %v", span, err)
	}
}

func writeFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// part is a process of a cluster, which is killed when its test ends.
type part struct {
	*process.Process
	t       testing.TB
	address string
}

func start(t testing.TB, name string, command *exec.Cmd) *part {
	t.Helper()
	p, err := process.Start(name, command, io.Discard)
	must(t, err)
	t.Cleanup(func() {
		if p.Kill(); strings.Contains(p.Log(), "DATA RACE") {
			t.Errorf("%s has a data race", name)
		}
		if log := p.Log(); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, log[max(len(log)-4000, 0):])
		}
	})
	return &part{Process: p, t: t}
}

// await returns a pattern's last group once the log has it.
func (p *part) await(pattern *regexp.Regexp) string {
	p.t.Helper()
	found, err := p.Await(bounded(p.t), pattern)
	must(p.t, err)
	return found
}

func (p *part) awaitText(text string) {
	p.t.Helper()
	p.await(regexp.MustCompile(regexp.QuoteMeta(text)))
}

// exits waits for the process to end with a status, having said something.
func (p *part) exits(status int, saying string) {
	p.t.Helper()
	select {
	case <-p.Ended():
	case <-bounded(p.t).Done():
		p.t.Fatalf("%s does not end", p.Name)
	}
	if p.State().ExitCode() != status || !strings.Contains(p.Log(), saying) {
		p.t.Errorf("%s ended with %v, want status %d and the words %q", p.Name, p.State(), status, saying)
	}
}

// command starts hecc-cluster with some more variables.
func command(t testing.TB, env []string, args ...string) *part {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	c := exec.Command(self, args...)
	c.Env = append(append(c.Environ(), env...), asCommand+"=1")
	return start(t, args[0], c)
}

var natsProgram = sync.OnceValues(func() (string, error) { return process.FindNATS(context.Background(), os.Stderr) })

// startNATS starts a server with JetStream and some more configuration.
func startNATS(t testing.TB, name, config string) *part {
	t.Helper()
	program, err := natsProgram()
	must(t, err)
	config = fmt.Sprintf("server_name: %s\nlisten: \"127.0.0.1:-1\"\njetstream { store_dir: %q }\n%s", name, t.TempDir(), config)
	node := start(t, name, exec.Command(program, "--config", writeFile(t, "nats.conf", config)))
	node.address = node.await(process.NATSListens)
	return node
}

// cluster is NATS and a model. Its methods start the other parts.
type cluster struct {
	t     testing.TB
	model *model
	nodes []*part
	// flags and env go to each gateway and worker.
	flags, env []string
	tokenFile  string
}

func clusterOn(t testing.TB, m *model, nodes ...*part) *cluster {
	var urls []string
	for _, node := range nodes {
		urls = append(urls, "nats://"+node.address)
	}
	return &cluster{t: t, model: m, nodes: nodes, flags: []string{"--nats", strings.Join(urls, ",")}, tokenFile: writeFile(t, "token", token+"\n")}
}

// newCluster starts one NATS server, or a cluster of several.
func newCluster(t testing.TB, m *model, size int) *cluster {
	t.Helper()
	if size == 1 {
		return clusterOn(t, m, startNATS(t, "nats", ""))
	}
	// Each server must be told the others' ports before any starts.
	var listeners []net.Listener
	var routes []string
	for range size {
		listener, err := net.Listen("tcp", anyPort)
		must(t, err)
		listeners, routes = append(listeners, listener), append(routes, fmt.Sprintf(`"nats://%s"`, listener.Addr()))
	}
	var nodes []*part
	for i, listener := range listeners {
		must(t, listener.Close())
		config := fmt.Sprintf("cluster { name: test, listen: %q, routes: [%s] }", listener.Addr(), strings.Join(routes, ","))
		nodes = append(nodes, startNATS(t, fmt.Sprint("nats", i), config))
	}
	return clusterOn(t, m, nodes...)
}

// node starts a gateway or a worker, and does not wait for it.
func (c *cluster) node(args ...string) *part {
	c.t.Helper()
	return command(c.t, c.env, append(args, c.flags...)...)
}

func (c *cluster) gateway(flags ...string) *part {
	c.t.Helper()
	g := c.node(append([]string{"gateway", "--plan", c.model.path("plan.json"), "--listen", anyPort, "--token-file", c.tokenFile}, flags...)...)
	g.address = g.await(process.GatewayListens)
	return g
}

// worker returns once it pulls jobs, for which a gateway must have started.
func (c *cluster) worker(server string, flags ...string) *part {
	c.t.Helper()
	w := c.node(append([]string{"worker", "--server", server}, flags...)...)
	w.await(process.WorkerPulls)
	return w
}

// generatedServer starts the model's own "server serve" on one thread.
func (c *cluster) generatedServer(flags ...string) *part {
	c.t.Helper()
	serve := exec.Command(c.model.built(c.t, "server"),
		append([]string{"serve", "--weights", c.model.path("weights.bin"), "--listen", anyPort, "--state", c.t.TempDir()}, flags...)...)
	serve.Env = append(serve.Environ(), "GOMAXPROCS=1")
	s := start(c.t, "server", serve)
	s.address = s.await(process.ServerListens)
	return s
}
