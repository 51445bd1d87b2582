package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

// valve stands between one gateway and NATS, and stops the gateway just before a step.
type valve struct {
	t               testing.TB
	before          atomic.Pointer[string]
	reached, opened chan struct{}
}

// gatewayBehindValve starts a gateway, and a valve that is open.
func (c *cluster) gatewayBehindValve(flags ...string) (*part, *valve) {
	listener, err := net.Listen("tcp", anyPort)
	must(c.t, err)
	c.t.Cleanup(func() { _ = listener.Close() })
	v := &valve{t: c.t, reached: make(chan struct{}), opened: make(chan struct{})}
	go func() {
		gateway, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = gateway.Close() }()
		if nats, err := net.Dial("tcp", c.nodes[0].address); err == nil {
			defer func() { _ = nats.Close() }()
			go func() { _, _ = io.Copy(gateway, nats) }()
			_, _ = io.Copy(io.MultiWriter(v, nats), gateway)
		}
	}()
	behind := *c
	behind.flags = []string{"--nats", listener.Addr().String()}
	return behind.gateway(flags...), v
}

func (v *valve) Write(b []byte) (int, error) {
	if text := v.before.Load(); text != nil && bytes.Contains(b, []byte(*text)) {
		v.before.Store(nil)
		close(v.reached)
		select {
		case <-v.opened:
		case <-v.t.Context().Done():
		}
	}
	return len(b), nil
}

// interrupt makes a call, and does something else when the gateway is about to publish under a subject that begins in some way.
func (v *valve) interrupt(call func() answer, subject string, meanwhile func()) answer {
	v.t.Helper()
	v.before.Store(new("PUB " + subject))
	answered := make(chan answer, 1)
	go func() { answered <- call() }()
	select {
	case <-v.reached:
	case a := <-answered:
		v.t.Fatalf("nothing went to %s before the status %d (%v)", subject, a.status, a.err)
	}
	meanwhile()
	close(v.opened)
	return <-answered
}

func (c *cluster) jobsSubject() string {
	return fmt.Sprintf("hecc.%.16s.jobs.", c.model.program.Spec().ID)
}

// crowdKeys uploads to a key store of 4 MiB until all of the client's older keys have had to make way.
func (c *client) crowdKeys() {
	for i := range 16 {
		c.expect(http.StatusNoContent, "PUT", fmt.Sprintf("/v1/uploads/%064x/0", i), make([]byte, 512<<10))
	}
}

var smallKeyStore = []string{"--key-store", "4MiB", "--key-size", "8MiB"}

func TestKeysStayForAJobThatIsBeingAccepted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway, valve := c.gatewayBehindValve(smallKeyStore...)
	alice := c.client(gateway)
	elsewhere, request := alice.connect(c.gateway(smallKeyStore...).address), alice.requestFile(1)
	a := valve.interrupt(func() answer { return alice.call("PUT", submitPath(1, alice.name, request), request) }, c.jobsSubject(), elsewhere.crowdKeys)
	must(t, a.err)
	c.worker(c.server().address, "--tries", "1")
	must(t, alice.verifyFile(1, alice.awaitResult(http.StatusOK, 1).body))
}

func TestKeysStayForAnUploadThatIsBeingFinished(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway, valve := c.gatewayBehindValve(smallKeyStore...)
	alice := c.newKeys(c.model.program)
	alice.address, alice.token = gateway.address, token
	elsewhere := *alice
	elsewhere.address = c.gateway(smallKeyStore...).address
	keys, err := io.ReadAll(io.NewSectionReader(alice.keys, 0, 4<<20))
	must(t, err)
	alice.expect(http.StatusNoContent, "PUT", "/v1/uploads/"+alice.name+"/0", keys)
	a := valve.interrupt(func() answer { return alice.call("POST", "/v1/uploads/"+alice.name+"?parts=1", nil) }, "$KV."+c.inside().prefix+"records.keys.", elsewhere.crowdKeys)
	must(t, a.err)
	c.worker(c.server().address, "--tries", "1")
	alice = alice.connect(gateway.address)
	alice.succeeds(alice.submit(1), 1)
}

func TestOnlyAJobThatIsQueuedCostsQuota(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	list := writeFile(t, "clients.json", fmt.Sprintf(`[{"name": "alice", "token": %q, "quota": 3}]`, tokenOf("alice")))
	flags := []string{"--plan", c.model.planWith(t, "batch", 1), "--clients", list, "--queue", "1"}
	gateway, valve := c.gatewayBehindValve(flags...)
	alice := c.newKeys(c.model.program).connect(gateway.address, as("alice"))
	elsewhere, request, in := alice.connect(c.gateway(flags...).address, as("alice")), alice.requestFile(0), c.inside()
	submit := func(c *client, number int) answer { return c.call("PUT", submitPath(number, c.name, request), request) }

	// A job's repeat takes the last place, so its first call fails, and must leave the charge.
	a := valve.interrupt(func() answer { return submit(alice, 0) }, c.jobsSubject(), func() { must(t, submit(elsewhere, 0).err) })
	if a.status != http.StatusTooManyRequests {
		t.Fatalf("a job that has lost its place gets status %d (%v)", a.status, a.err)
	}
	alice.expect(http.StatusNoContent, "DELETE", jobPath(0), nil)

	limit := func(config jetstream.StreamConfig, bytes int64) {
		config.MaxBytes = bytes
		_, err := in.UpdateStream(in.ctx, config)
		must(t, err)
	}
	config := in.stream(in.prefix + "jobs").Config
	limit(config, 1)
	var got []int
	for number := 1; number <= 6; number++ {
		if number == 4 {
			limit(config, -1)
		}
		got = append(got, submit(alice, number).status)
		alice.call("DELETE", jobPath(number), nil)
	}
	if want := []int{507, 507, 507, 202, 202, 403}; !slices.Equal(got, want) {
		t.Errorf("the jobs got the statuses %v, want %v", got, want)
	}
}
