package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
	"github.com/hecc/hecc/runtime/jobs"
)

func (p *part) isReady() bool {
	p.t.Helper()
	response, err := http.Get("http://" + p.await(process.MetricsListens) + "/readyz")
	must(p.t, err)
	must(p.t, response.Body.Close())
	return response.StatusCode == http.StatusOK
}

// replaceNATS kills the one server, and starts one with an empty store at its address.
func (c *cluster) replaceNATS(jetStream string) {
	c.t.Helper()
	old := c.nodes[0]
	old.Kill()
	program, err := natsProgram()
	must(c.t, err)
	config := fmt.Sprintf("listen: %q\njetstream { store_dir: %q\n%s }", old.address, c.t.TempDir(), jetStream)
	c.nodes[0] = start(c.t, "nats", exec.Command(program, "--config", writeFile(c.t, "nats.conf", config)))
	c.nodes[0].address = c.nodes[0].await(process.NATSListens)
}

func TestTheClusterOutlivesItsStore(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway, server := c.gateway("--metrics", anyPort, "--key-store", "64MiB"), c.server()
	worker, alice := c.worker(server.address, "--metrics", anyPort), c.client(gateway)
	release := server.hold()
	evaluated := make(chan error, 1)
	request := alice.encrypt(1)
	go func() {
		response, _, err := alice.Evaluate(alice.ctx, request)
		if err == nil {
			err = alice.verify(1, response)
		}
		evaluated <- err
	}()
	server.awaitEvaluations(t, 1)

	// This one has no room for the streams.
	c.replaceNATS("max_file_store: 1MB")
	gateway.awaitText("connected to NATS again")
	worker.awaitText("connected to NATS again")
	if gateway.isReady() || worker.isReady() || alice.call("GET", "/readyz", nil).status != http.StatusServiceUnavailable {
		t.Fatal("a part says that it is ready, and there are no streams")
	}
	c.replaceNATS("")
	eventually(t, "both are ready", func() bool { return gateway.isReady() && worker.isReady() })
	release()
	must(t, <-evaluated)

	// A stream can also go while the connection stays.
	inside := c.inside()
	must(t, inside.DeleteStream(inside.ctx, inside.prefix+"jobs"))
	alice.succeeds(alice.submit(2), 1)
}

func TestAJobFromALostStoreIsNotTakenForANewOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	alice := c.client(c.gateway())
	q, inside := c.queue()
	// Each job is the first of its store, and in the same lane.
	lost, stale := alice.submit(0), pull(t, q)
	defer stale.Close()
	_, err := stale.Claim(inside.ctx, 1)
	must(t, err)
	c.replaceNATS("")
	eventually(t, "the worker is connected again", func() bool { return q.Check(inside.ctx) == nil })
	alice.submit(1)
	defer pull(t, q).Close()
	if stale.Finish(inside.ctx, []byte("an answer"), 0) == nil {
		t.Error("the lost job was finished")
	}
	alice.expect(http.StatusNotFound, "GET", "/v1/jobs/"+lost.ID(), nil)
	if waiting, running, err := q.Depth(inside.ctx); err != nil || waiting != 0 || running != 1 {
		t.Errorf("%d jobs wait and %d run, want the new one to run: %v", waiting, running, err)
	}
}

// The streams are written here as the first release wrote them, without the queue's code.
func TestTheFirstReleasesStreamsAreServed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	in, alice, program := c.inside(), c.newKeys(c.model.program), c.model.program.Spec().ID
	root, records := fmt.Sprintf("hecc.%.16s.", program), "$KV."+in.prefix+"records."
	for _, config := range []jetstream.StreamConfig{
		{Name: in.prefix + "jobs", Subjects: []string{root + "jobs.*"}, Retention: jetstream.WorkQueuePolicy, MaxMsgs: 256},
		{Name: "KV_" + in.prefix + "records", Subjects: []string{records + ">"}, MaxMsgsPerSubject: 1, AllowRollup: true, DenyDelete: true,
			RePublish: &jetstream.RePublish{Source: records + "job.>", Destination: root + "changed.>", HeadersOnly: true}},
	} {
		config.Discard, config.MaxAge = jetstream.DiscardNew, time.Hour
		_, err := in.CreateStream(in.ctx, config)
		must(t, err)
	}
	workers, err := in.CreateConsumer(in.ctx, in.prefix+"jobs", jetstream.ConsumerConfig{
		Durable: "workers", AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Second, MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 1 << 14})
	must(t, err)
	store := func(what string, content []byte) string {
		bucket, err := in.CreateOrUpdateObjectStore(in.ctx, jetstream.ObjectStoreConfig{Bucket: in.prefix + what, TTL: time.Hour})
		must(t, err)
		_, err = bucket.PutBytes(in.ctx, fmt.Sprintf("%x.ABCDEFGH", sha256.Sum256(content)), content)
		must(t, err)
		return fmt.Sprintf(`{"sha256":"%x","bytes":%d,"pieces":["%[1]x.ABCDEFGH"]}`, sha256.Sum256(content), len(content))
	}
	publish := func(subject, format string, args ...any) {
		_, err := in.Publish(in.ctx, subject, fmt.Appendf(nil, format, args...))
		must(t, err)
	}
	keys, err := io.ReadAll(io.NewSectionReader(alice.keys, 0, jobs.PartBytes))
	must(t, err)
	now, later := time.Now().Format(time.RFC3339), time.Now().Add(time.Hour).Format(time.RFC3339)
	publish(records+"keys."+alice.name, `{"hecc_keys":1,"file":%s,"until":%q}`, store("keys", keys), later)
	const held, waiting, done = 1, 2, 3
	for _, number := range []int{held, waiting, done} {
		name := fmt.Sprintf("%.16x.%032x", sha256.Sum256([]byte("hecc owner v1\x00"+alice.secret.Credential())), number)
		order := fmt.Sprintf(`"hecc_job":1,"program":%q,"name":%q,"keys":%q,"input":%s,"accepted":%q,"deadline":%q,"replaces":0`,
			program, name, alice.name, store("data", alice.requestFile(number)), now, later)
		state := `"queued"`
		if number == done {
			state = fmt.Sprintf(`"done","ended":%q,"result":%s`, now, store("data", []byte("an old result")))
		} else {
			publish(root+"jobs."+alice.name, "{%s}", order)
		}
		publish(records+"job."+name, `{%s,"sequence":%d,"tries":0,"state":%s}`, order, number, state)
	}
	// The worker that takes this is stopped for the upgrade.
	_, err = workers.Next()
	must(t, err)

	alice.address, alice.token = c.gateway("--lease", "1s").address, token
	request := alice.requestFile(4)
	alice.expect(http.StatusAccepted, "PUT", submitPath(4, alice.name, request), request)
	c.worker(c.server().address, "--tries", "100")
	for _, number := range []int{held, waiting, 4} {
		must(t, alice.verifyFile(number, alice.awaitResult(http.StatusOK, number).body))
	}
	if got := alice.awaitResult(http.StatusOK, done).body; string(got) != "an old result" {
		t.Errorf("the old result is %q", got)
	}
	alice.expect(http.StatusNoContent, "DELETE", jobPath(done), nil)
}
