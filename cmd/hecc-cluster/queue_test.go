package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/runtime/jobs"
)

// inside is what the operator of NATS can see and do, by the names in docs/operate/cluster.md.
type inside struct {
	jetstream.JetStream
	t      testing.TB
	ctx    context.Context
	prefix string
}

func (c *cluster) inside() inside {
	conn, err := nats.Connect(c.flags[1], nats.MaxReconnects(-1), nats.ReconnectWait(time.Second/10))
	must(c.t, err)
	c.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(c.t, err)
	return inside{js, c.t, bounded(c.t), fmt.Sprintf("hecc_%.16s_", c.model.program.Spec().ID)}
}

// queue lets a test be a worker.
func (c *cluster) queue() (*queue.Queue, inside) {
	in := c.inside()
	q, err := queue.Open(in.ctx, in.Conn(), c.model.program.Spec().ID, slog.New(slog.DiscardHandler))
	must(c.t, err)
	c.t.Cleanup(q.Close)
	return q, in
}

// What a gateway logs as it finds that workers read the lanes, or that not all do.
const inLanes, outOfLanes = "new jobs go to their clients' lanes", "new jobs go to one lane"

func pull(t *testing.T, q *queue.Queue) (d *queue.Delivery) {
	t.Helper()
	eventually(t, "a job is delivered", func() bool {
		var err error
		d, err = q.Pull()
		must(t, err)
		return d != nil
	})
	return d
}

func (in inside) stream(name string) *jetstream.StreamInfo {
	stream, err := in.Stream(in.ctx, name)
	must(in.t, err)
	return stream.CachedInfo()
}

func (in inside) messages() uint64 { return in.stream(in.prefix + "jobs").State.Msgs }

func (in inside) bytes() (sum uint64) {
	for _, name := range []string{"%sjobs", "%sstored", "KV_%srecords", "OBJ_%skeys", "OBJ_%sdata"} {
		sum += in.stream(fmt.Sprintf(name, in.prefix)).State.Bytes
	}
	return sum
}

func (in inside) deliveries() (sum uint64) {
	stream, err := in.Stream(in.ctx, in.prefix+"jobs")
	must(in.t, err)
	consumers := stream.ListConsumers(in.ctx)
	for info := range consumers.Info() {
		sum += info.Delivered.Consumer
	}
	must(in.t, consumers.Err())
	return sum
}

func (in inside) bucket(what string) jetstream.ObjectStore {
	bucket, err := in.ObjectStore(in.ctx, in.prefix+what)
	must(in.t, err)
	return bucket
}

// objects does without ObjectStore.List, which waits for ever for an object that is purged meanwhile.
func (in inside) objects(bucket string) (names []string) {
	stream, err := in.Stream(in.ctx, "OBJ_"+in.prefix+bucket)
	must(in.t, err)
	prefix := "$O." + in.prefix + bucket + ".M."
	info, err := stream.Info(in.ctx, jetstream.WithSubjectFilter(prefix+">"))
	must(in.t, err)
	for subject := range info.State.Subjects {
		name, err := base64.URLEncoding.DecodeString(strings.TrimPrefix(subject, prefix))
		must(in.t, err)
		names = append(names, string(name))
	}
	return names
}

// alter replaces the object that has some hash, as neatly as NATS's own client can.
func (in inside) alter(bucket, hash string, change func([]byte) []byte) {
	in.t.Helper()
	names := in.objects(bucket)
	i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, hash) })
	if i < 0 {
		in.t.Fatalf("no object has the hash %s", hash)
	}
	content, err := in.bucket(bucket).GetBytes(in.ctx, names[i])
	must(in.t, err)
	_, err = in.bucket(bucket).PutBytes(in.ctx, names[i], change(content))
	must(in.t, err)
}

// rewrite replaces a text in the record whose key ends in some way.
func (in inside) rewrite(suffix, old, text string) {
	in.t.Helper()
	records, err := in.KeyValue(in.ctx, in.prefix+"records")
	must(in.t, err)
	keys, err := records.Keys(in.ctx)
	must(in.t, err)
	entry, err := records.Get(in.ctx, keys[slices.IndexFunc(keys, func(key string) bool { return strings.HasSuffix(key, suffix) })])
	if must(in.t, err); !bytes.Contains(entry.Value(), []byte(old)) {
		in.t.Fatalf("%s does not hold %s", entry.Value(), old)
	}
	_, err = records.Put(in.ctx, entry.Key(), bytes.Replace(entry.Value(), []byte(old), []byte(text), 1))
	must(in.t, err)
}

func TestTheQueueIsNotTrusted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway, inside := c.gateway(), c.inside()
	flip := func(content []byte) []byte {
		content[len(content)/2] ^= 1
		return content
	}
	alice, bob, carol := c.client(gateway), c.client(gateway), c.client(gateway)
	flipped, swollen, badKeys, otherLength := alice.submit(0), alice.submit(1), bob.submit(2), carol.submit(3)
	inside.alter("data", alice.status(flipped).Input, flip)
	inside.alter("data", alice.status(swollen).Input, func([]byte) []byte { return make([]byte, jobs.PartBytes+1) })
	inside.alter("keys", bob.name, flip)
	inside.rewrite("keys."+carol.name, `"bytes":`, `"bytes":1`)
	for _, text := range []string{"", "{}", `{"hecc_job":1,"name":"*.>","keys":"../provision"}`} {
		_, err := inside.Publish(inside.ctx, fmt.Sprintf("hecc.%.16s.jobs.x", c.model.program.Spec().ID), []byte(text))
		must(t, err)
	}

	server := c.server()
	c.worker(server.address, "--tries", "1")
	alice.fails(flipped, "tampered", 1)
	alice.fails(swollen, "tampered", 1)
	bob.fails(badKeys, "tampered", 1)
	if carol.fails(otherLength, "tampered", 1); server.evaluations.Load() != 0 {
		t.Error("the server was sent something that had been changed")
	}

	// The damaged keys were withdrawn, so their client uploads them again.
	before := inside.objects("data")
	mended := bob.submit(4)
	bob.succeeds(mended, 1)
	input := bob.status(mended).Input
	result := slices.DeleteFunc(inside.objects("data"), func(name string) bool { return slices.Contains(before, name) || strings.HasPrefix(name, input) })
	inside.alter("data", result[0], flip)
	for _, harm := range [][2]string{{"", ""}, {`"state":"done"`, `"receipt_bytes":-1,"state":"done"`}, {"{", "["}} {
		inside.rewrite(mended.ID(), harm[0], harm[1])
		if a := bob.call("GET", "/v1/jobs/"+mended.ID()+"/result", nil); !errors.Is(a.err, queue.ErrDamaged) {
			t.Errorf("after the change %q a result gives status %d and %v", harm, a.status, a.err)
		}
	}
}

func TestOnlyTheFirstResultStands(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	alice := c.client(c.gateway("--lease", "1s"))
	q, inside := c.queue()
	j := alice.submit(0)
	// Each worker falls silent until the job has gone to the next.
	var deliveries []*queue.Delivery
	for range 3 {
		d := pull(t, q)
		_, err := d.Claim(inside.ctx, 3)
		must(t, err)
		d.Close()
		deliveries = append(deliveries, d)
	}
	must(t, deliveries[0].Fail(inside.ctx, jobs.ErrGaveUp))
	must(t, deliveries[0].HandBack(inside.ctx, false))
	if status := alice.status(j); status.State != jobs.Running || status.Tries != 3 {
		t.Errorf("a worker that had lost the job gave it the status %+v", status)
	}
	first := []byte("the first answer")
	must(t, deliveries[1].Finish(inside.ctx, first, 0))
	for _, late := range []int{2, 0} {
		if err := deliveries[late].Finish(inside.ctx, []byte("a later answer"), 0); !errors.Is(err, queue.ErrEnded) {
			t.Errorf("a later result gives %v", err)
		}
	}
	must(t, deliveries[2].Fail(inside.ctx, jobs.ErrGaveUp))
	if got := alice.expect(http.StatusOK, "GET", "/v1/jobs/"+j.ID()+"/result", nil).body; !bytes.Equal(got, first) {
		t.Errorf("the result is %q", got)
	}
	eventually(t, "only that result is left", func() bool { return inside.messages() == 0 && len(inside.objects("data")) == 1 })
}
