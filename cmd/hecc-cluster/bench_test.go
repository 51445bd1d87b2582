package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/jobs"
)

// Each benchmark here is one experiment, so run it with -benchtime 1x. It fails for a wrong answer
// or a broken limit, and never for a time.

// peakMiB returns the most resident memory that a running process has had. The figure that wait4
// gives would include the parent's.
func peakMiB(b *testing.B, p *part) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.ID()))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		b.Skip("no peak of memory in /proc:", err)
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64)
	return kib / 1024
}

func reportPeak(b *testing.B, what string, p *part, budgetMiB float64) {
	peak := peakMiB(b, p)
	if b.ReportMetric(peak, what+"-MiB"); budgetMiB > 0 && peak > budgetMiB {
		b.Errorf("the %s took %.0f MiB of memory, and has a budget of %.0f", what, peak, budgetMiB)
	}
}

// rate adds up turns of work.
type rate struct {
	done int
	took time.Duration
}

func (r rate) perSecond() float64 { return float64(r.done) / r.took.Seconds() }

// saturate repeats each of some calls for a while. It counts from the first end to the last before
// the time is up, so that neither the start nor the drain counts.
func (r *rate) saturate(b *testing.B, duration time.Duration, calls ...func() error) {
	var group errgroup.Group
	var mu sync.Mutex
	var ends []time.Time
	stop := time.Now().Add(duration)
	for _, call := range calls {
		group.Go(func() error {
			for time.Now().Before(stop) {
				if err := call(); err != nil {
					return err
				}
				if mu.Lock(); time.Now().Before(stop) {
					ends = append(ends, time.Now())
				}
				mu.Unlock()
			}
			return nil
		})
	}
	if must(b, group.Wait()); len(ends) < 2 {
		b.Fatalf("only %d calls ended in %v", len(ends), duration)
	}
	r.done, r.took = r.done+len(ends)-1, r.took+ends[len(ends)-1].Sub(ends[0])
}

// queuing returns four calls that each run a job as "client infer" does, enough to keep two workers busy.
func queuing(c *client) []func() error {
	request := c.encrypt(0)
	return slices.Repeat([]func() error{func() error {
		response, _, err := c.Evaluate(c.ctx, request)
		if err != nil {
			return err
		}
		return c.verify(0, response)
	}}, 4)
}

// warm has a server load a client's keys, and returns a call that evaluates there without the cluster.
func warm(c *client, server *part) func() error {
	direct, request := c.connect(server.address), c.requestFile(0)
	call := func() error { return direct.call("POST", "/v1/evaluate/"+c.name, request).err }
	must(c.t, call())
	return call
}

func onOneNodeAndThree(b *testing.B, experiment func(*testing.B, *cluster)) {
	for _, nodes := range []int{1, 3} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) { experiment(b, newCluster(b, trained(b, "lenet_square"), nodes)) })
	}
}

// One worker and two take turns, so that a drift in the machine's speed falls on both. So do one
// server and two without the cluster, which shows what the machine itself allows.
func BenchmarkTwoWorkers(b *testing.B) { onOneNodeAndThree(b, twoWorkers) }

func twoWorkers(b *testing.B, c *cluster) {
	alice, first, second := c.client(c.gateway()), c.generatedServer(), c.generatedServer()
	direct, queued := []func() error{warm(alice, first), warm(alice, second)}, queuing(alice)
	c.worker(first.address)
	var one, two, oneDirect, twoDirect rate
	const turn = 4 * time.Second
	for range 3 {
		oneDirect.saturate(b, turn/2, direct[0])
		one.saturate(b, turn, queued...)
		extra := c.worker(second.address)
		two.saturate(b, turn, queued...)
		extra.Interrupt()
		twoDirect.saturate(b, turn/2, direct...)
		extra.exits(0, "draining")
	}
	b.ReportMetric(one.perSecond(), "jobs/s-one")
	b.ReportMetric(two.perSecond(), "jobs/s-two")
	b.ReportMetric(two.perSecond()/one.perSecond(), "ratio")
	b.ReportMetric(twoDirect.perSecond()/oneDirect.perSecond(), "ratio-without-cluster")
}

// The same server answers the same request by turns directly, and as a job.
func BenchmarkAddedLatency(b *testing.B) { onOneNodeAndThree(b, addedLatency) }

func addedLatency(b *testing.B, c *cluster) {
	queued, server := c.client(c.gateway()), c.generatedServer()
	warm(queued, server)
	c.worker(server.address)
	direct, request := queued.connect(server.address), queued.requestFile(0)
	ways := []func(number int) answer{
		func(int) answer { return direct.expect(http.StatusOK, "POST", "/v1/evaluate/"+direct.name, request) },
		func(number int) answer {
			queued.expect(http.StatusAccepted, "PUT", submitPath(number, queued.name, request), request)
			return queued.expect(http.StatusOK, "GET", jobPath(number)+"/result?wait=25", nil)
		},
	}
	const pairs = 41
	var alone, added []float64
	for number := range pairs {
		var milliseconds [2]float64
		for _, way := range []int{number % 2, 1 - number%2} {
			start := time.Now()
			result := ways[way](number)
			milliseconds[way] = 1000 * time.Since(start).Seconds()
			must(b, queued.verifyFile(0, result.body))
		}
		alone, added = append(alone, milliseconds[0]), append(added, milliseconds[1]-milliseconds[0])
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[pairs/2] }
	b.ReportMetric(median(alone), "ms-direct")
	b.ReportMetric(median(added), "ms-added")
	b.ReportMetric(100*median(added)/median(alone), "%-added")
	b.ReportMetric(float64(len(request))/1e3, "kB-request")
}

// A key file may hold more keys than a program needs, so a real inference can use one of any size.
func BenchmarkLargeKeys(b *testing.B) {
	const leastBytes, gatewayMiB = 2200 << 20, 128
	c := newCluster(b, trained(b, "lenet_square"), 1)
	spec := c.model.program.Spec()
	spec.Keys = slices.Clone(spec.Keys)
	for step, size := 1, int64(0); size < leastBytes; step++ {
		key := runtime.Key{Kind: runtime.Rotation, Step: step, Level: spec.Parameters.Top()}
		if !slices.ContainsFunc(spec.Keys, func(k runtime.Key) bool { return k.Kind == key.Kind && k.Step == step }) {
			spec.Keys, size = append(spec.Keys, key), size+c.model.program.Parameters().KeyBytes(key)
		}
	}
	greedy, err := runtime.NewProgram(spec)
	must(b, err)
	alice := c.newKeys(greedy)
	file, err := alice.keys.Stat()
	must(b, err)
	gateway := c.gateway("--key-size", "3GiB", "--memory", fmt.Sprint(gatewayMiB, "MiB"))
	worker := c.worker(c.generatedServer("--key-size", "3GiB").address)

	start := time.Now()
	alice = alice.connect(gateway.address)
	b.ReportMetric(time.Since(start).Seconds(), "s-upload")
	start = time.Now()
	alice.succeeds(alice.submit(0), 1)
	b.ReportMetric(time.Since(start).Seconds(), "s-first-job")
	b.ReportMetric(float64(file.Size())/1e9, "GB-keys")
	reportPeak(b, "gateway", gateway, gatewayMiB)
	reportPeak(b, "worker", worker, 0)
	reportPeak(b, "nats", c.nodes[0], 0)
}

// Jobs arrive at a fixed rate, whatever became of those before, and none is offered twice.
func BenchmarkOverload(b *testing.B) {
	const factor, duration, places, gatewayMiB, serverMiB = 10, 20 * time.Second, 32, 128, 1024
	c := newCluster(b, trained(b, "lenet_square"), 3)
	gateway := c.gateway("--queue", fmt.Sprint(places), "--memory", fmt.Sprint(gatewayMiB, "MiB"))
	alice := c.client(gateway)
	var servers, workers []*part
	for i := range 2 {
		servers = append(servers, c.generatedServer("--memory", fmt.Sprint(serverMiB, "MiB")))
		workers = append(workers, c.worker(servers[i].address))
		warm(alice, servers[i])
	}
	var sustainable rate
	sustainable.saturate(b, 5*time.Second, queuing(alice)...)
	gap := sustainable.took / time.Duration(sustainable.done*factor)

	var requests [][]byte
	for sample := range 10 {
		requests = append(requests, alice.requestFile(sample))
	}
	var group errgroup.Group
	var accepted, refused, correct atomic.Int32
	offered, start := int(duration/gap), time.Now()
	for number := range offered {
		time.Sleep(time.Until(start.Add(time.Duration(number) * gap)))
		group.Go(func() error {
			sample := number % len(requests)
			a := alice.call("PUT", submitPath(number, alice.name, requests[sample]), requests[sample])
			if refusal, ok := errors.AsType[*jobs.Error](a.err); ok && a.status == http.StatusTooManyRequests && refusal.RetryAfter > 0 {
				refused.Add(1)
				return nil
			}
			if a.status == http.StatusAccepted {
				accepted.Add(1)
			}
			for a.status == http.StatusAccepted {
				a = alice.call("GET", jobPath(number)+"/result?wait=25", nil)
			}
			if a.err == nil {
				a.err = alice.verifyFile(sample, a.body)
			}
			if a.err == nil {
				correct.Add(1)
			}
			return a.err
		})
	}
	b.ReportMetric(float64(offered)/time.Since(start).Seconds(), "jobs/s-offered")
	must(b, group.Wait())
	b.ReportMetric(sustainable.perSecond(), "jobs/s-sustainable")
	b.ReportMetric(float64(accepted.Load()), "accepted")
	b.ReportMetric(float64(correct.Load()), "correct")
	b.ReportMetric(float64(refused.Load()), "refused-429")
	if refused.Load() == 0 || int(correct.Load()+refused.Load()) != offered {
		b.Errorf("of %d jobs, %d were answered rightly and %d refused", offered, correct.Load(), refused.Load())
	}
	largest := func(parts []*part) *part {
		return slices.MaxFunc(parts, func(p, q *part) int { return int(peakMiB(b, p) - peakMiB(b, q)) })
	}
	reportPeak(b, "gateway", gateway, gatewayMiB)
	reportPeak(b, "server", largest(servers), serverMiB)
	reportPeak(b, "worker", largest(workers), 0)
	reportPeak(b, "nats", largest(c.nodes), 0)
}

// One client's requests are timed alone, and then beside stalled connections and a client that keeps the queue as full as it may.
func BenchmarkFairness(b *testing.B) {
	for _, crowd := range []string{"stalled", "pushing"} {
		b.Run(crowd+"/gateway=256MiB", func(b *testing.B) { fairness(b, 256, true, crowd == "pushing") })
		b.Run(crowd+"/gateway=128MiB", func(b *testing.B) { fairness(b, 128, true, crowd == "pushing") })
		b.Run(crowd+"/server=256MiB", func(b *testing.B) { fairness(b, 256, false, crowd == "pushing") })
	}
}

// lingerAt sends the start of a request, or with nil not even the start of TLS, and waits until it is hung up on or ctx ends.
func lingerAt(ctx context.Context, address string, start []byte) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = raw.Close() }()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if start != nil {
		conn = tls.Client(raw, loopback.TLSClientConfig)
		_, _ = conn.Write(start)
	}
	_, _ = io.Copy(io.Discard, conn)
}

func fairness(b *testing.B, budgetMiB int, hasGateway, isPushed bool) {
	const stalledEach, arrivals, flooders, requests = 250, 100, 8, 41
	c, budget := newCluster(b, trained(b, "lola"), 1), []string{"--memory", fmt.Sprint(budgetMiB, "MiB")}
	var front, server *part
	if hasGateway {
		front, server = c.gateway(budget...), c.generatedServer()
	} else {
		server = c.generatedServer(append(budget, "--stored-jobs", "512")...)
		front = server
	}
	alice, mallory := c.client(front), c.client(front)
	// A gateway would refuse one client so many stalled jobs.
	sloths := []*client{c.client(front), c.client(front), c.client(front)}
	inside := c.inside()
	queued := func() int {
		if hasGateway {
			return int(inside.messages())
		}
		var info jobs.Info
		must(b, json.Unmarshal(alice.call("GET", "/v1/info", nil).body, &info))
		return info.Load.Queue
	}
	warm(mallory, server)
	evaluate, infer := warm(alice, server), queuing(alice)[0]
	measure := func(call func() error) (median, worst float64) {
		var milliseconds []float64
		for range requests {
			start := time.Now()
			must(b, call())
			milliseconds = append(milliseconds, 1000*time.Since(start).Seconds())
		}
		slices.Sort(milliseconds)
		return milliseconds[requests/2], milliseconds[requests-1]
	}
	evaluation, _ := measure(evaluate)
	if hasGateway {
		c.worker(server.address)
	}
	alone, _ := measure(infer)

	request := mallory.requestFile(0)
	ctx, disperse := context.WithCancel(b.Context())
	var crowd sync.WaitGroup
	defer crowd.Wait()
	defer disperse()
	// Whoever is hung up on or refused comes back. Each of two groups opens at most so many connections a second.
	staying, pushing := time.Tick(time.Second/arrivals), time.Tick(time.Second/arrivals)
	var present, arrived, newcomers atomic.Int32
	linger := func(pace <-chan time.Time, start []byte) {
		newcomers.Add(1)
		arrive := sync.OnceFunc(func() { newcomers.Add(-1) })
		crowd.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-pace:
				}
				arrive()
				arrived.Add(1)
				present.Add(1)
				lingerAt(ctx, front.address, start)
				present.Add(-1)
			}
		})
	}
	for i := range stalledEach {
		sloth := sloths[i%len(sloths)]
		job, part := submitPath(i, sloth.name, request), fmt.Sprintf("/v1/uploads/%064x/0", i)
		linger(staying, nil)
		linger(staying, sloth.unfinished("GET", "/v1/info", 0, nil))
		linger(staying, sloth.unfinished("PUT", job, len(request), request[:100]))
		linger(staying, sloth.unfinished("PUT", part, jobs.PartBytes, request[:100]))
		// These send enough to take memory, and so are soon hung up on.
		if isPushed {
			linger(pushing, sloth.unfinished("PUT", []string{job, part}[i%2], []int{len(request), jobs.PartBytes}[i%2], request[:len(request)-1]))
		}
	}
	eventually(b, "the crowd has come", func() bool { return newcomers.Load() == 0 })
	var flood sync.WaitGroup
	var numbers, refused atomic.Int32
	var isOver atomic.Bool
	defer flood.Wait()
	defer isOver.Store(true)
	query := submitPath(0, mallory.name, request)[len(jobPath(0)):]
	for range flooders {
		flood.Go(func() {
			for !isOver.Load() {
				// It asks again ten times as soon as it is told to.
				if mallory.call("PUT", jobPath(int(numbers.Add(1)))+query, request).err != nil {
					refused.Add(1)
					time.Sleep(time.Second / 10)
				}
			}
		})
	}
	eventually(b, "the flood has its share of the queue", func() bool { return queued() >= 180 })
	fewest, before, start := present.Load(), arrived.Load(), time.Now()
	crowded, worst := measure(func() error {
		fewest = min(fewest, present.Load())
		return infer()
	})
	b.ReportMetric(float64(fewest), "crowd-fewest")
	b.ReportMetric(float64(arrived.Load()-before)/time.Since(start).Seconds(), "returns/s")
	b.ReportMetric(float64(queued()), "jobs-queued")
	b.ReportMetric(float64(refused.Load()), "flood-refused")
	b.ReportMetric(evaluation, "ms-evaluation")
	b.ReportMetric(alone, "ms-alone")
	b.ReportMetric(crowded, "ms-crowded")
	b.ReportMetric(worst, "ms-crowded-worst")
	b.ReportMetric(crowded/alone, "ratio")
	reportPeak(b, "front", front, float64(budgetMiB))
}
