//go:build unix

package clientcmd_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/remote"
)

// daemon is a server's process.
type daemon struct {
	cmd     *exec.Cmd
	address string
}

// launch starts a server, and waits until it listens.
func launch(t *testing.T, line string) *daemon {
	t.Helper()
	d := servetest.Launch(t, line)
	return &daemon{d.Cmd, d.Address}
}

func (d *daemon) terminate(t *testing.T) {
	t.Helper()
	must(t, errors.Join(d.cmd.Process.Signal(syscall.SIGTERM), d.cmd.Wait()))
}

func (d *daemon) plain() remote.Config { return remote.Config{Server: d.address, NotAttested: true} }

const serveLine = "server serve --weights weights --listen 127.0.0.1:0"

// prepare makes a client's files in a new folder. Its second sample is refused, and its third overflows.
func prepare(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeWeightsFile(t, "weights", 1)
	writeSamples(t, "x.npy", []float64{1, 2}, []float64{9, 0}, []float64{8, 8}, []float64{-1, 0.5})
	must(t, os.WriteFile("token", []byte(servetest.Token+"\n"), 0o600))
	run(t, "client keygen --secret secret --keys keys", 0, "")
}

func wantAnswers(t *testing.T, line string) {
	t.Helper()
	out := run(t, line, 3, "flagged 2 of 4 samples.*sample 2, 3\n  sample 2: .*calibrated range.*\n  sample 3: a value inside the model")
	if !regexp.MustCompile(`(?s)\b6\W+1\b.*\b1\W+1\.5\b`).MatchString(out) {
		t.Errorf("%s printed:\n%s", line, out)
	}
}

func TestInferFromAServerThatIsNotAttested(t *testing.T) {
	prepare(t)
	server := launch(t, serveLine+" --token-file token")
	infer := "client infer --secret secret --keys keys --input x.npy --server " + server.address
	run(t, infer, 2, "--policy FILE.*--not-attested")
	run(t, infer+" --not-attested --simulated-enclave", 2, "give one of")
	run(t, infer+" --simulated-enclave", 1, "attestation failed")
	run(t, infer+" --not-attested", 1, "token is missing")
	run(t, infer+" --not-attested --keys secret", 1, "secret: the file holds a secret key")
	wantAnswers(t, infer+" --not-attested --token-file token --ca state/tls.crt")
	run(t, "server serve --weights weights --listen "+server.address, 1, "in use.*--listen")
	server.terminate(t)
}

func TestAKilledOrFullServerKeepsEveryAcknowledgedKey(t *testing.T) {
	prepare(t)
	p := servetest.Model(servetest.Spec()).Program
	kept, cut := servetest.NewClient(t, p), servetest.NewClient(t, p)
	files := func(pattern string) int {
		names, err := filepath.Glob(filepath.Join("state", "uploads", pattern))
		must(t, err)
		return len(names)
	}
	wantOnlyKept := func(server *daemon) {
		t.Helper()
		stored, err := os.ReadFile(filepath.Join("state", "uploads", kept.Name.String()+".keys"))
		if err != nil || !bytes.Equal(stored, kept.Keys) || files("*") != 1 {
			t.Fatalf("the store has %d files: %v", files("*"), err)
		}
		connection, err := kept.Connect(t, server.plain())
		must(t, err)
		must(t, kept.Ask(t.Context(), connection, 1, 2))
	}

	server := launch(t, serveLine)
	_, err := kept.Connect(t, server.plain())
	must(t, err)
	conn, err := tls.Dial("tcp", server.address, &tls.Config{InsecureSkipVerify: true})
	must(t, err)
	_, err = fmt.Fprintf(conn, "PUT %s%s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", protocol.Keys, cut.Name, len(cut.Keys), cut.Keys[:len(cut.Keys)/2])
	must(t, err)
	await(t, "an upload", func() bool { return files("*.partial") == 1 })
	must(t, server.cmd.Process.Kill())
	_ = errors.Join(server.cmd.Wait(), conn.Close())

	server = launch(t, "cramped-"+serveLine)
	wantOnlyKept(server)
	if _, err = cut.Connect(t, server.plain()); err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("an upload to a full disk gave %v", err)
	}
	wantOnlyKept(server)
	server.terminate(t)

	server = launch(t, serveLine)
	wantOnlyKept(server)
	_, err = cut.Connect(t, server.plain())
	must(t, err)
}

// wideSpec has key sets of 6 MiB, so sixteen of them alone are more than its budget.
func wideSpec() runtime.Spec {
	spec := servetest.Spec()
	for step := 2; step <= 16; step++ {
		spec.Keys = append(spec.Keys, runtime.Key{Kind: runtime.Rotation, Step: step, Level: 1})
	}
	spec.Memory = runtime.MemoryPlan{Budget: 72 << 20, Process: 32 << 20, Keys: 6 << 20, Evaluation: 2 << 20}
	return spec
}

func TestSixteenClientsWithinTheMemoryBudget(t *testing.T) {
	prepare(t)
	p := servetest.Model(wideSpec()).Program
	server := launch(t, "wide-"+serveLine+" --queue 16 --evaluations 2")
	config := server.plain()
	config.Patience = time.Minute
	var asks []func() error
	for i := range 16 {
		client := servetest.NewClient(t, p)
		connection, err := client.Connect(t, config)
		must(t, err)
		asks = append(asks, func() error {
			return errors.Join(client.Ask(t.Context(), connection, float64(i)/4, -1), client.Ask(t.Context(), connection, 1, -float64(i)/4))
		})
	}
	var clients sync.WaitGroup
	for i, ask := range asks {
		clients.Go(func() {
			if err := ask(); err != nil {
				t.Errorf("client %d: %v", i, err)
			}
		})
	}
	clients.Wait()

	build, _ := debug.ReadBuildInfo()
	if goruntime.GOOS != "linux" || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Log("the peak memory is checked only on Linux, and without the race detector")
		return
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.cmd.Process.Pid))
	must(t, err)
	peakKiB, err := strconv.ParseInt(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	must(t, err)
	t.Logf("the peak is %d MiB", peakKiB>>10)
	if budget := p.Spec().Memory.Budget; peakKiB<<10 > budget {
		t.Errorf("the server took more than its %d MiB", budget>>20)
	}
}
