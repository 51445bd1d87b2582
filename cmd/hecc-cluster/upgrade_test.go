package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// firstReleasesWorker asks for jobs as one of the first release does. It evaluates nothing, and returns a check that it gets some job.
func (in inside) firstReleasesWorker() (gets func(job)) {
	consumer, err := in.Consumer(in.ctx, in.prefix+"jobs", "workers")
	must(in.t, err)
	var taken sync.Map
	go func() {
		for in.ctx.Err() == nil {
			var order struct{ Name string }
			if message, err := consumer.Next(jetstream.FetchMaxWait(time.Second)); err == nil && json.Unmarshal(message.Data(), &order) == nil {
				taken.Store(order.Name[strings.Index(order.Name, ".")+1:], message.Ack())
			}
		}
	}()
	return func(j job) {
		in.t.Helper()
		eventually(in.t, "the first release's worker has the job", func() bool {
			_, ok := taken.Load(j.ID())
			return ok
		})
	}
}

func TestTheFirstReleasesWorkersGetJobs(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway()
	alice := c.client(gateway)
	before := alice.submit(0)
	worker := c.worker(c.server().address)
	alice.succeeds(before, 1)
	gateway.awaitText(inLanes)
	worker.Kill()
	gateway.awaitText(outOfLanes)
	// This is a rollback, in which no worker runs for a while.
	between := alice.submit(1)
	gets := c.inside().firstReleasesWorker()
	gets(between)

	// While it has nothing to do, it gets the jobs, though a newer worker is there.
	later := c.gateway()
	c.queue()
	time.Sleep(2 * time.Second)
	gets(alice.connect(later.address).submit(2))
}

// redefineAsFirstRelease does to the queue what a gateway of that release does as it starts.
func (c *cluster) redefineAsFirstRelease(in inside) jetstream.Consumer {
	config := in.stream(in.prefix + "jobs").Config
	config.Subjects = []string{c.jobsSubject() + "*"}
	_, err := in.UpdateStream(in.ctx, config)
	must(c.t, err)
	workers, err := in.CreateOrUpdateConsumer(in.ctx, config.Name, jetstream.ConsumerConfig{
		Durable: "workers", AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Minute, MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 1 << 14})
	must(c.t, err)
	return workers
}

func TestAWorkerOutlivesARollbackOfTheGateways(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway()
	c.client(gateway).submit(0)
	gateway.Kill()
	q, in := c.queue()
	work, err := in.Stream(in.ctx, in.prefix+"jobs")
	must(t, err)
	message, err := work.GetMsg(in.ctx, 1)
	must(t, err)
	defer pull(t, q).Close()
	c.redefineAsFirstRelease(in)
	_, err = in.Publish(in.ctx, message.Subject, message.Data)
	must(t, err)
	pull(t, q).Close()
}

func TestAGatewayOfTheFirstReleaseMayStartAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway, in := c.gateway(), c.inside()
	alice := c.client(gateway)
	c.worker(c.server().address)
	gateway.awaitText(inLanes)
	workers := c.redefineAsFirstRelease(in)
	eventually(t, "the consumers no longer overlap", func() bool {
		info, err := workers.Info(in.ctx)
		return err == nil && info.Config.FilterSubject != ""
	})
	alice.succeeds(alice.submit(0), 1)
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
