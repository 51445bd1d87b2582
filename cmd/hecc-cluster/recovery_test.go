package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/process"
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
