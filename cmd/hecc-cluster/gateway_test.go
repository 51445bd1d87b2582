package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

func TestAJobBelongsToItsClientAndToNoGateway(t *testing.T) {
	t.Parallel()
	// Each file takes many messages of this size.
	c := clusterOn(t, tiny(t), startNATS(t, "nats", "max_payload: 16KB"))
	first := c.gateway()
	alice := c.client(first)
	j := alice.submit(0)
	if status := alice.status(j); status.State != jobs.Queued || status.Keys != alice.name {
		t.Errorf("without a worker the status is %+v", status)
	}
	first.Kill()

	second := c.gateway()
	alice, bob := alice.connect(second.address), c.client(second)
	strangerSeesNothing := func() {
		for _, route := range [][2]string{{"GET", ""}, {"GET", "/result"}, {"DELETE", ""}} {
			bob.expect(http.StatusNotFound, route[0], "/v1/jobs/"+j.ID()+route[1], nil)
		}
	}
	strangerSeesNothing()
	c.worker(c.server().address)
	alice.succeeds(j, 1)
	strangerSeesNothing()
	alice.succeeds(j, 1)

	_, err := remote.Connect(alice.ctx, c.model.program, remote.Config{Server: second.address, NotAttested: true, Token: token + "?"}, alice.keys)
	if !errors.Is(err, &jobs.Error{Code: "unauthorized"}) {
		t.Errorf("a wrong token gives %v", err)
	}
	second.Interrupt()
	second.exits(0, "draining")
}

func TestARepeatedSubmitIsOneJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	alice := c.client(c.gateway())
	request := alice.requestFile(1)
	var repeats sync.WaitGroup
	for range 8 {
		repeats.Go(func() {
			if a := alice.call("PUT", submitPath(1, alice.name, request), request); a.status != http.StatusAccepted {
				t.Errorf("a repeat gives %d: %v", a.status, a.err)
			}
		})
	}
	repeats.Wait()
	other := alice.requestFile(2)
	alice.expect(http.StatusConflict, "PUT", submitPath(1, alice.name, other), other)
	alice.expect(http.StatusBadRequest, "PUT", submitPath(2, alice.name, request), other)
	alice.expect(http.StatusNotFound, "GET", jobPath(2), nil)

	server := c.server()
	c.worker(server.address)
	must(t, alice.verifyFile(1, alice.awaitResult(http.StatusOK, 1).body))
	// Once it is forgotten, its id is free.
	alice.expect(http.StatusNoContent, "DELETE", jobPath(1), nil)
	alice.expect(http.StatusAccepted, "PUT", submitPath(1, alice.name, other), other)
	must(t, alice.verifyFile(2, alice.awaitResult(http.StatusOK, 1).body))
	alice.expect(http.StatusNoContent, "DELETE", jobPath(1), nil)
	inside := c.inside()
	eventually(t, "no message, input or result is left", func() bool { return inside.messages() == 0 && len(inside.objects("data")) == 0 })
	if n := server.evaluations.Load(); n != 2 {
		t.Errorf("two jobs took %d evaluations", n)
	}
}

func TestAnUploadGoesOnAtAnyGateway(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	here := c.client(c.gateway("--key-size", "10MiB"))
	there := here.connect(c.gateway("--key-size", "10MiB").address)
	file := make([]byte, 2*jobs.PartBytes+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	parts, name := slices.Collect(slices.Chunk(file, jobs.PartBytes)), fmt.Sprintf("%x", sha256.Sum256(file))
	upload := "/v1/uploads/" + name
	hasParts := func(c *client, want int) {
		t.Helper()
		if got := c.expect(http.StatusOK, "GET", upload, nil).body; string(bytes.TrimSpace(got)) != fmt.Sprintf(`{"parts":%d}`, want) {
			t.Fatalf("the upload has %s, want %d parts", got, want)
		}
	}
	here.expect(http.StatusNoContent, "PUT", upload+"/0", parts[1])
	there.expect(http.StatusConflict, "POST", upload+"?parts=1", nil)
	hasParts(here, 0)

	here.expect(http.StatusNoContent, "PUT", upload+"/0", parts[0])
	there.expect(http.StatusNoContent, "PUT", upload+"/0", parts[0])
	there.expect(http.StatusConflict, "PUT", upload+"/2", parts[2])
	there.expect(http.StatusConflict, "POST", upload+"?parts=3", nil)
	hasParts(there, 1)
	there.expect(http.StatusNoContent, "PUT", upload+"/1", parts[1])
	here.expect(http.StatusRequestEntityTooLarge, "PUT", upload+"/2", parts[1])
	here.expect(http.StatusNoContent, "PUT", upload+"/2", parts[2])
	here.expect(http.StatusNotFound, "GET", "/v1/keys/"+name, nil)
	there.expect(http.StatusCreated, "POST", upload+"?parts=3", nil)
	here.expect(http.StatusNoContent, "GET", "/v1/keys/"+name, nil)

	// The file arrives whole at a server, which is the first to know that it holds no keys.
	server := c.server(func(c *serve.Config) { c.Limits.KeyBytes = 10 << 20 })
	var arrived atomic.Bool
	server.interfere(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut {
			arrived.Store(bytes.Equal(rewind(r), file))
		}
		return false
	})
	c.worker(server.address)
	request := here.requestFile(0)
	here.expect(http.StatusAccepted, "PUT", submitPath(1, name, request), request)
	if err := here.awaitResult(http.StatusUnprocessableEntity, 1).err; !errors.Is(err, &jobs.Error{Code: "bad_request"}) || !arrived.Load() {
		t.Errorf("a job with such keys gives %v, and they arrived whole: %t", err, arrived.Load())
	}
}

func TestTheExcessIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	// So few leave no reserve, which two gateways could both give away.
	const places = 2
	flags := []string{"--queue", fmt.Sprint(places), "--key-store", "1MiB", "--key-size", "8MiB"}
	alice := c.client(c.gateway(flags...))
	gateways, request := []*client{alice, alice.connect(c.gateway(flags...).address)}, alice.requestFile(3)
	var accepted []int
	// A gateway may refuse a job for the sake of one that is then refused itself, so this takes rounds.
	for round := 0; round == 0 || len(accepted) < places; round++ {
		answers := make([]answer, 10*places)
		var all sync.WaitGroup
		for i := range answers {
			all.Go(func() { answers[i] = gateways[i%2].call("PUT", submitPath(100*round+i, alice.name, request), request) })
		}
		all.Wait()
		for i, a := range answers {
			if refusal, _ := errors.AsType[*jobs.Error](a.err); a.status == http.StatusAccepted {
				accepted = append(accepted, 100*round+i)
			} else if a.status != http.StatusTooManyRequests || refusal.RetryAfter < time.Second {
				t.Fatalf("a job gets status %d and %#v", a.status, a.err)
			}
		}
	}
	if len(accepted) != places {
		t.Fatalf("%d jobs were accepted", len(accepted))
	}
	alice.expect(http.StatusAccepted, "PUT", submitPath(accepted[0], alice.name, request), request)
	alice.expect(http.StatusNoContent, "DELETE", jobPath(accepted[0]), nil)
	accepted[0] = 99
	alice.expect(http.StatusAccepted, "PUT", submitPath(accepted[0], alice.name, request), request)
	alice.expect(http.StatusInsufficientStorage, "PUT", "/v1/uploads/"+strings.Repeat("0", 64)+"/0", make([]byte, 2<<20))
	// What was stored of that part takes no room.
	c.client(c.gateway(flags...))

	c.worker(c.server().address)
	for _, number := range accepted {
		must(t, alice.verifyFile(3, alice.awaitResult(http.StatusOK, number).body))
	}
}

func TestGatewaysTogetherKeepToTheReserve(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateways := []*part{c.gateway("--queue", "6"), c.gateway("--queue", "6")}
	var accepted atomic.Int64
	var fills []func()
	for i := range 10 {
		client := c.client(gateways[i%2])
		fills = append(fills, func() { accepted.Add(int64(client.fill())) })
	}
	var all sync.WaitGroup
	for _, fill := range fills {
		all.Go(fill)
	}
	if all.Wait(); accepted.Load() < 6 || accepted.Load() > 8 {
		t.Errorf("%d jobs were accepted, where 6 and a reserve of 2 fit", accepted.Load())
	}
}

func TestDeletedKeysOutliveTheJobsThatNeedThem(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway()
	bob, carol := c.client(gateway), c.client(gateway)
	j := bob.submit(5)
	must(t, errors.Join(bob.DeleteKeys(bob.ctx), carol.DeleteKeys(carol.ctx)))
	bob.expect(http.StatusNotFound, "GET", "/v1/keys/"+bob.name, nil)
	inside := c.inside()
	eventually(t, "the keys that no job needs are gone", func() bool {
		return !slices.ContainsFunc(inside.objects("keys"), func(name string) bool { return strings.HasPrefix(name, carol.name) })
	})
	c.worker(c.server().address)
	bob.succeeds(j, 1)
}

func TestExpiredKeysOutliveTheJobsThatNeedThem(t *testing.T) {
	t.Parallel()
	outrun(t, 2*time.Second, func(retention time.Duration) error {
		c := newCluster(t, tiny(t), 1)
		alice, j, err := c.firstJob(c.gateway("--key-retention", retention.String()), 4)
		if err != nil {
			return err
		}
		eventually(t, "the keys serve no new job", func() bool { return alice.call("GET", "/v1/keys/"+alice.name, nil).status == http.StatusNotFound })
		c.worker(c.server().address)
		alice.succeeds(j, 1)
		// The client uploads them again by itself.
		next, err := alice.Submit(alice.ctx, alice.encrypt(6))
		if err == nil {
			alice.succeeds(job{next, 6}, 1)
		}
		return err
	})
}

func TestAllExpires(t *testing.T) {
	t.Parallel()
	outrun(t, time.Second, func(timeout time.Duration) error {
		c, retention := newCluster(t, tiny(t), 1), (3 * timeout).String()
		alice, j, err := c.firstJob(c.gateway("--job-timeout", timeout.String(), "--job-retention", retention, "--key-retention", retention), 0)
		if err != nil {
			return err
		}
		if _, _, err := alice.Fetch(alice.ctx, j.Job); !errors.Is(err, &jobs.Error{Code: "timed_out"}) {
			return errors.Join(errors.New("the job did not time out"), err)
		}
		status, err := alice.Status(alice.ctx, j.Job)
		if err != nil {
			return err
		}
		if status.State != jobs.Failed || status.Tries != 0 {
			t.Errorf("the job has the status %+v", status)
		}
		eventually(t, "the job is forgotten", func() bool { return alice.call("GET", "/v1/jobs/"+j.ID(), nil).status == http.StatusNotFound })
		inside := c.inside()
		eventually(t, "NATS holds nothing", func() bool { return inside.bytes() == 0 })
		return nil
	})
}

func TestAttestationComesWithTheResult(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	alice := c.newKeys(c.model.program).connect(c.gateway().address, func(config *remote.Config) {
		config.NotAttested, config.Gateway, config.Policy = false, true, attest.SimulatedPolicy(c.model.program.Spec().ID)
	})
	enclave := c.server(func(c *serve.Config) { c.Enclave, c.Token = "simulated", "the-token-of-the-enclave" })
	worker := c.worker(enclave.direct, "--server-token-file", writeFile(t, "token", "the-token-of-the-enclave"))
	alice.succeeds(alice.submit(7), 1)
	worker.Interrupt()
	worker.exits(0, "draining")

	c.worker(c.server().address)
	if response, _, err := alice.Fetch(alice.ctx, alice.submit(7).Job); response != nil || !errors.Is(err, attest.ErrRefused) {
		t.Errorf("a result from outside an enclave gives %v", err)
	}
}
