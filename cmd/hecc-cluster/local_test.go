package main

import (
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/samples"
)

func TestALocalCluster(t *testing.T) {
	if testing.Short() {
		t.Skip("builds generated code")
	}
	t.Parallel()
	m, dir := tiny(t), t.TempDir()
	state := filepath.Join(dir, "a state")
	begin := func(listen string, flags ...string) *part {
		// The other tests' build has these flags, and so the same packages in Go's cache.
		return command(t, []string{"GOFLAGS=-trimpath", "GOWORK=off"}, append([]string{"local", m.dir, "--listen", listen, "--state", state}, flags...)...)
	}
	client := func(args ...string) {
		t.Helper()
		c := exec.Command(filepath.Join(state, "bin", "client"), append(args, "--secret", "secret")...)
		c.Dir = dir
		if output, err := c.CombinedOutput(); err != nil {
			t.Fatalf("client %s: %v\n%s", args[0], err, output)
		}
	}
	const page = "https://example.com"
	local := begin(anyPort, "--allow-origin", "http://localhost:8080,"+page)
	address := local.await(regexp.MustCompile(`(?s)The cluster is ready at (\S+)\.\n.*worker2 +http.*infer --server`))
	preflight, err := http.NewRequestWithContext(bounded(t), "OPTIONS", "https://"+address+"/v1/info", nil)
	must(t, err)
	preflight.Header.Set("Origin", page)
	response, err := loopback.RoundTrip(preflight)
	must(t, err)
	if must(t, response.Body.Close()); response.Header.Get("Access-Control-Allow-Origin") != page {
		t.Errorf("the page is not allowed: %v", response.Header)
	}
	client("keygen", "--keys", "keys")
	client("infer", "--server", address, "--not-attested", "--token-file", filepath.Join(state, "token"),
		"--keys", "keys", "--input", writeFile(t, "x.csv", "0.5,0.25\n-1,0.5\n"), "--output", "y.npy")
	rows, err := samples.Read(filepath.Join(dir, "y.npy"), []samples.Tensor{{Name: "y", Shape: []int{2}, Batched: true}}, 0)
	must(t, err)
	for i, want := range [][]float64{{1, -0.25}, {0, 1.5}} {
		if got := rows[i][0]; !(math.Hypot(got[0]-want[0], got[1]-want[1]) < 0.02) {
			t.Errorf("the answer is %v, want %v", got, want)
		}
	}
	local.Interrupt()
	local.exits(0, "nats     | ")
	for _, ended := range []string{`worker1 .*draining`, `worker2 .*draining`, `gateway .*draining`, `server1 .*stopped`, `server2 .*stopped`, `nats .*Server Exiting`} {
		if !regexp.MustCompile(ended).MatchString(local.Log()) {
			t.Errorf("the log has no line like %q", ended)
		}
	}

	// When one part cannot start, the others are stopped.
	taken, err := net.Listen("tcp", anyPort)
	must(t, err)
	defer func() { _ = taken.Close() }()
	local = begin(taken.Addr().String())
	if local.exits(1, "gateway has ended"); !strings.Contains(local.Log(), "Server Exiting") {
		t.Error("NATS was left running")
	}

	// When NATS dies in mid-job, no part waits for it to come back.
	local = begin(anyPort, "--clients", listOf(t, "alice"), "--workers", "1")
	address = local.await(regexp.MustCompile(`The cluster is ready at (\S+)\.\n`))
	nats := local.await(regexp.MustCompile(`nats +\| \[(\d+)\]`))
	alice := (&cluster{t: t, model: m}).newKeys(m.program).connect(address, as("alice"))
	request := alice.requestFile(0)
	for number := range 16 {
		go alice.call("PUT", submitPath(number, alice.name, request), request)
	}
	local.awaitText("job begun")
	id, err := strconv.Atoi(nats)
	must(t, err)
	dying, err := os.FindProcess(id)
	must(t, err)
	must(t, dying.Kill())
	if local.exits(1, "nats has ended (signal: killed)"); strings.Contains(local.Log(), "NATS is unavailable") {
		t.Error("a part waited until it gave NATS up")
	}
}
