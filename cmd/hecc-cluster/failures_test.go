package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hecc/hecc/runtime/jobs"
)

// Jobs are submitted and fetched all through the three failures. A client never submits a sample a
// second time under another id, so a job that is lost fails the test.
func TestNoJobIsLostToAKilledWorkerNodeOrGateway(t *testing.T) {
	const clientCount, jobsEach, ahead = 8, 25, 2
	c := newCluster(t, trained(t, "lola"), 3)
	gateway := c.gateway("--lease", "5s")
	doomed := proxied(t, c.generatedServer().address)
	// On a slow machine, leases also run out by themselves, and each costs a try.
	victim := c.worker(doomed.address, "--tries", "100")
	c.worker(c.generatedServer().address, "--tries", "100")

	var clients []*client
	for range clientCount {
		clients = append(clients, c.client(gateway))
	}
	fetch := func(client *client, j job) error {
		response, _, err := client.Fetch(client.ctx, j.Job)
		if err != nil {
			return fmt.Errorf("job %s: %w", j.ID(), err)
		}
		return client.verify(j.sample, response)
	}
	group, failed := errgroup.WithContext(t.Context())
	var fetched atomic.Int32
	accepted := make([][]job, clientCount)
	for i, client := range clients {
		group.Go(func() error {
			for n := range jobsEach + ahead {
				if sample := (i*jobsEach + n) % len(c.model.inputs); n < jobsEach {
					submitted, err := client.Submit(client.ctx, client.encrypt(sample))
					if err != nil {
						return err
					}
					accepted[i] = append(accepted[i], job{submitted, sample})
				}
				if n >= ahead {
					if err := fetch(client, accepted[i][n-ahead]); err != nil {
						return err
					}
					fetched.Add(1)
				}
			}
			return nil
		})
	}
	after := func(results int32, event string, cause func()) {
		eventually(t, fmt.Sprint(results, " results have come"), func() bool { return fetched.Load() >= results || failed.Err() != nil })
		if failed.Err() != nil {
			must(t, group.Wait())
		}
		if cause(); fetched.Load() == clientCount*jobsEach {
			t.Errorf("%s too late to matter", event)
		}
		t.Logf("%s after %d results", event, fetched.Load())
	}
	after(30, "a worker was killed in mid-job", func() {
		doomed.hold()
		eventually(t, "the worker is in a job", func() bool { return doomed.held.Load() > 0 })
		victim.Kill()
	})
	after(70, "the NATS node that leads the queue was killed", func() {
		inside := c.inside()
		leader := inside.stream(inside.prefix + "jobs").Cluster.Leader
		inside.Conn().Close()
		c.nodes[slices.IndexFunc(c.nodes, func(node *part) bool { return node.Name == leader })].Kill()
	})
	after(120, "the gateway was killed", gateway.Kill)
	c.gateway("--lease", "5s", "--listen", gateway.address)
	must(t, group.Wait())

	// Every job is still there, with its result.
	done, tried := 0, map[int]int{}
	for i, client := range clients {
		for _, j := range accepted[i] {
			must(t, fetch(client, j))
			status := client.status(j)
			if tried[status.Tries]++; status.State == jobs.Done {
				done++
			}
		}
	}
	if t.Logf("%d jobs are done and correct; by their tries: %v", done, tried); done != clientCount*jobsEach || tried[1] == done {
		t.Error("a job is not done, or none was tried again")
	}
	inside := c.inside()
	eventually(t, "the queue is empty", func() bool { return inside.messages() == 0 })
}
