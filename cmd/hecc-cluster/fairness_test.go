package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
)

// planWith writes the model's plan with one number changed.
func (m *model) planWith(t testing.TB, field string, value int) string {
	text, err := os.ReadFile(m.path("plan.json"))
	must(t, err)
	var plan map[string]any
	must(t, json.Unmarshal(text, &plan))
	plan[field] = value
	text, err = json.Marshal(plan)
	must(t, err)
	return writeFile(t, "plan.json", string(text))
}

func tokenOf(name string) string { return "the-token-that-belongs-to-" + name }

func as(name string) func(*remote.Config) {
	return func(config *remote.Config) { config.Token = tokenOf(name) }
}

// listOf is a file of clients that have no quotas.
func listOf(t testing.TB, names ...string) string {
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`{"name": %q, "token": %q}`, name, tokenOf(name)))
	}
	return writeFile(t, "clients.json", "["+strings.Join(entries, ",")+"]")
}

// stall sends a request with only the start of its body, and then neither sends nor reads.
func (c *client) stall(method, path string, length int, start []byte) net.Conn {
	c.t.Helper()
	conn, err := (&tls.Dialer{Config: loopback.TLSClientConfig}).DialContext(c.ctx, "tcp", c.address)
	must(c.t, err)
	c.t.Cleanup(func() { _ = conn.(*tls.Conn).NetConn().Close() })
	// The gateway may hang up at any time.
	_, _ = conn.Write(c.unfinished(method, path, length, start))
	return conn
}

// unfinished is a request with only the start of its body.
func (c *client) unfinished(method, path string, length int, start []byte) []byte {
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer %s\r\nHecc-Credential: %s\r\nContent-Length: %d\r\n\r\n%s",
		method, path, c.token, c.secret.Credential(), length, start)
}

// fill submits jobs with numbers from 0 up until one is refused for want of room, and counts the others.
func (c *client) fill() (accepted int) {
	c.t.Helper()
	for request := c.requestFile(0); accepted < 100; accepted++ {
		a := c.call("PUT", submitPath(accepted, c.name, request), request)
		if a.status == http.StatusTooManyRequests {
			break
		}
		must(c.t, a.err)
	}
	return accepted
}

func TestAFloodLeavesPlacesAndTurns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway("--queue", "12", "--clients", listOf(t, "carol"))
	c.queue()
	gateway.awaitText(inLanes)
	// Mallory is known by her keys, whatever her credential, and Carol by her name, whatever her keys.
	mallory, alice := c.client(gateway), c.client(gateway)
	disguised := c.newKeys(c.model.program)
	disguised.keys, disguised.name = mallory.keys, mallory.name
	carol, carolAgain := c.newKeys(c.model.program).connect(gateway.address, as("carol")), c.newKeys(c.model.program).connect(gateway.address, as("carol"))
	var accepted []int
	for _, client := range []*client{mallory, disguised.connect(gateway.address), carol, carolAgain, alice} {
		accepted = append(accepted, client.fill())
	}
	if want := []int{12, 0, 2, 0, 1}; !slices.Equal(accepted, want) {
		t.Fatalf("the clients got %v places, want %v", accepted, want)
	}

	server, order := c.server(), make(chan string, 16)
	server.interfere(func(_ http.ResponseWriter, r *http.Request) bool {
		if keys, ok := strings.CutPrefix(r.URL.Path, "/v1/evaluate/"); ok {
			order <- map[string]string{mallory.name: "m", carol.name: "c", alice.name: "a"}[keys]
		}
		return false
	})
	c.worker(server.address)
	must(t, mallory.verifyFile(0, mallory.awaitResult(http.StatusOK, 11).body))
	var got string
	for len(order) > 0 {
		got += <-order
	}
	sorted := func(round string) string { return string(slices.Sorted(slices.Values([]byte(round)))) }
	if len(got) != 15 || sorted(got[:3]) != "acm" || sorted(got[3:5]) != "cm" {
		t.Errorf("the jobs ran in the order %s", got)
	}
}

func TestKeysThatCostNothingAreOneClient(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway("--queue", "6", "--plan", c.model.planWith(t, "key_bytes", 1<<20))
	c.queue()
	gateway.awaitText(inLanes)
	mallory := c.client(gateway)
	for i, want := range []int{6, 0} {
		file := []byte{byte(i)}
		mallory.name, mallory.secret = fmt.Sprintf("%x", sha256.Sum256(file)), c.newKeys(c.model.program).secret
		mallory.expect(http.StatusNoContent, "PUT", "/v1/uploads/"+mallory.name+"/0", file)
		mallory.expect(http.StatusCreated, "POST", "/v1/uploads/"+mallory.name+"?parts=1", nil)
		if got := mallory.fill(); got != want {
			t.Errorf("key set %d got %d places, want %d", i, got, want)
		}
	}
}

func TestStalledSendersHoldNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	// This memory has room for 512 connections and 6 parts.
	gateway := c.gateway("--queue", "3", "--memory", "128MiB", "--key-size", "8MiB")
	mallory, alice := c.client(gateway), c.client(gateway)
	first := mallory.stall("PUT", submitPath(0, mallory.name, nil), 100, nil)
	request := mallory.requestFile(0)
	for i := range 12 {
		mallory.stall("PUT", submitPath(1+i, mallory.name, request), len(request), request[:len(request)-1])
		mallory.stall("PUT", fmt.Sprintf("/v1/uploads/%064x/0", i), jobs.PartBytes, make([]byte, 64<<10))
	}
	for refused := 0; ; refused++ {
		upload := alice.call("PUT", fmt.Sprintf("/v1/uploads/%064x/0", refused), make([]byte, 64<<10))
		job := alice.call("PUT", submitPath(0, alice.name, request), request)
		if err := errors.Join(upload.err, job.err); err == nil {
			break
		} else if refused == 10 {
			t.Fatal(err)
		}
	}

	for range 600 {
		conn, err := net.Dial("tcp", gateway.address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	if n, _ := first.Read(make([]byte, 1)); n > 0 {
		t.Error("the connection that was silent longest stayed until it was timed out")
	}
	c.client(gateway).submit(0)
}

func TestRequestsOnTheirWayCountOnlyForTheirClient(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway("--queue", "3")
	mallory, alice := c.client(gateway), c.client(gateway)
	request := mallory.requestFile(0)
	for i := range 3 {
		mallory.stall("PUT", submitPath(1+i, mallory.name, request), len(request), nil)
	}
	eventually(t, "a request that would be read in vain is refused", func() bool {
		return mallory.call("PUT", submitPath(0, mallory.name, request), request[1:]).status == http.StatusTooManyRequests
	})
	if got := alice.fill(); got != 3 {
		t.Errorf("another client got %d places", got)
	}
}

func TestStalledReadersHoldNothing(t *testing.T) {
	t.Parallel()
	// No socket's buffers take this in.
	result := bytes.Repeat([]byte("an answer"), 2<<20)
	c := newCluster(t, tiny(t), 1)
	alice := c.client(c.gateway("--memory", "128MiB", "--plan", c.model.planWith(t, "response_bytes", len(result))))
	q, inside := c.queue()
	path, d := "/v1/jobs/"+alice.submit(0).ID()+"/result", pull(t, q)
	defer d.Close()
	must(t, d.Finish(inside.ctx, result, 0))
	// There is memory for 6.
	for begun, refused := 0, 0; begun < 8; {
		response, err := http.ReadResponse(bufio.NewReader(alice.stall("GET", path, 0, nil)), nil) //nolint:bodyclose // Closing would read it.
		if must(t, err); response.StatusCode == http.StatusOK {
			begun++
		} else if refused++; refused > 10 {
			t.Fatalf("%d stalled readers keep the next out, with status %d", begun, response.StatusCode)
		}
	}
	if a := alice.expect(http.StatusOK, "GET", path, nil); !bytes.Equal(a.body, result) {
		t.Errorf("the result is not whole: %v", a.err)
	}
}

// servedInLanes starts a gateway and a worker, and waits until jobs take places in the store.
func servedInLanes(t *testing.T, flags ...string) (*cluster, *part) {
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway(flags...)
	c.worker(c.server().address)
	gateway.awaitText(inLanes)
	return c, gateway
}

func TestResultsLeaveRoomInTheStore(t *testing.T) {
	t.Parallel()
	c, gateway := servedInLanes(t, "--stored-jobs", "3")
	mallory, alice := c.client(gateway), c.client(gateway)
	var unfetched []job
	for sample := range 3 {
		unfetched = append(unfetched, mallory.submit(sample))
		eventually(t, "the job is done", func() bool { return mallory.status(unfetched[sample]).State == jobs.Done })
	}
	if more := mallory.fill(); more != 0 {
		t.Errorf("a client that has its share got %d more places", more)
	}
	j := alice.submit(3)
	alice.succeeds(j, 1)
	must(t, errors.Join(alice.Cancel(alice.ctx, j.Job), mallory.Cancel(mallory.ctx, unfetched[0].Job)))
	if more := mallory.fill(); more != 1 {
		t.Errorf("a client that forgot a job got %d more places", more)
	}
	mallory.succeeds(unfetched[1], 1)
}

func TestFetchedJobsMakeWay(t *testing.T) {
	t.Parallel()
	c, gateway := servedInLanes(t, "--stored-jobs", "4")
	in := c.inside()
	alice, bob := c.client(gateway), c.client(gateway)
	unfetched, request := bob.submit(1), alice.requestFile(0)
	const last = 9
	for number := range last + 1 {
		eventually(t, "a job is accepted", func() bool { return alice.call("PUT", submitPath(number, alice.name, request), request).err == nil })
		must(t, alice.verifyFile(0, alice.awaitResult(http.StatusOK, number).body))
	}
	eventually(t, "no more than 4 results are stored", func() bool { return len(in.objects("data")) <= 4 })
	alice.expect(http.StatusNotFound, "GET", jobPath(0), nil)
	alice.expect(http.StatusOK, "GET", jobPath(last-1)+"/result", nil)
	bob.succeeds(unfetched, 1)
}

func TestFetchedJobsDoNotMakeWayForOneThatIsRefused(t *testing.T) {
	t.Parallel()
	c, gateway := servedInLanes(t, "--stored-jobs", "3")
	in := c.inside()
	mallory, alice := c.client(gateway), c.client(gateway)
	mallory.fill()
	j := alice.submit(1)
	alice.succeeds(j, 1)
	eventually(t, "the job is known to be fetched", func() bool { return in.stream(in.prefix+"stored").State.NumDeleted == 1 })
	request := mallory.requestFile(0)
	mallory.expect(http.StatusTooManyRequests, "PUT", submitPath(9, mallory.name, request), request)
	alice.expect(http.StatusBadRequest, "PUT", submitPath(9, alice.name, request), request[1:])
	alice.succeeds(j, 1)
}

func TestExpiredJobsFreeTheirPlaces(t *testing.T) {
	t.Parallel()
	c, gateway := servedInLanes(t, "--stored-jobs", "2", "--job-retention", "1s")
	alice := c.client(gateway)
	request := alice.requestFile(0)
	for number := range 4 {
		eventually(t, "a job is accepted", func() bool { return alice.call("PUT", submitPath(number, alice.name, request), request).err == nil })
	}
}

func TestASlowSenderOutlastsOneThatHoldsMore(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	// This memory has room for 6 parts.
	gateway := c.gateway("--memory", "128MiB", "--key-size", "8MiB", "--clients", listOf(t, "alice", "mallory"))
	alice, mallory := c.newKeys(c.model.program).connect(gateway.address, as("alice")), c.newKeys(c.model.program).connect(gateway.address, as("mallory"))
	const steps = 64
	path, step := fmt.Sprintf("/v1/uploads/%064x/0", 0), make([]byte, jobs.PartBytes/steps)
	slow := alice.stall("PUT", path, jobs.PartBytes, step)
	for range steps - 1 {
		// Hers always look closer to their end.
		mallory.stall("PUT", path, jobs.PartBytes, make([]byte, jobs.PartBytes/8))
		time.Sleep(time.Second / 25)
		_, err := slow.Write(step)
		must(t, err)
	}
	response, err := http.ReadResponse(bufio.NewReader(slow), nil)
	must(t, err)
	if must(t, response.Body.Close()); response.StatusCode != http.StatusNoContent {
		t.Errorf("the slow part gets status %d", response.StatusCode)
	}
}

func TestAQuotaHoldsOverAllGateways(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	list := writeFile(t, "clients.json", fmt.Sprintf(`[{"name": "alice", "token": %q, "quota": 14}]`, tokenOf("alice")))
	var gateways []*client
	keys := c.newKeys(c.model.program)
	for range 2 {
		g := c.node("gateway", "--plan", c.model.planWith(t, "batch", 4), "--listen", anyPort, "--clients", list)
		gateways = append(gateways, keys.connect(g.await(process.GatewayListens), as("alice")))
	}
	alice, request := gateways[0], keys.requestFile(0)
	if _, err := keys.dial(alice.address); !errors.Is(err, &jobs.Error{Code: "unauthorized"}) {
		t.Errorf("a token that is not listed gives %v", err)
	}
	// submit sends some jobs at once, and counts those that are accepted.
	submit := func(numbers ...int) (accepted int) {
		answers := make([]answer, len(numbers))
		var all sync.WaitGroup
		for i, number := range numbers {
			all.Go(func() { answers[i] = gateways[i%2].call("PUT", submitPath(number, alice.name, request), request) })
		}
		all.Wait()
		for _, a := range answers {
			if a.err == nil {
				accepted++
			} else if !errors.Is(a.err, &jobs.Error{Code: "over_quota"}) {
				t.Error(a.err)
			}
		}
		return accepted
	}
	alice.expect(http.StatusBadRequest, "PUT", submitPath(9, alice.name, request), request[1:])
	if repeats, others, late := submit(1, 1, 1, 1, 1, 1, 1, 1), submit(2, 3, 4, 5, 6, 7), submit(1, 1); repeats != 8 || others != 2 || late != 2 {
		t.Errorf("%d of 8 repeats of a job were accepted, then %d other jobs where 2 fit, then %d of 2 repeats", repeats, others, late)
	}
	alice.expect(http.StatusNoContent, "DELETE", jobPath(1), nil)
	if submit(1) != 0 {
		t.Error("a job that was cancelled ran again for nothing")
	}
	must(t, os.WriteFile(list, []byte("[]"), 0o600))
	eventually(t, "the token is revoked", func() bool { return alice.call("GET", "/v1/info", nil).status == http.StatusUnauthorized })
}
