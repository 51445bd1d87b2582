// Package protection measures what an enclave's protection costs a generated server, as far as that
// can be seen without SGX.
package protection

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/hint"
)

// Options bound the benchmark.
type Options struct {
	// Clients lists the numbers of concurrent clients to try.
	Clients []int
	// Duration is how long each side is measured at each number, and up to 10 s how long start-ups are.
	Duration time.Duration
}

// Result compares one server binary with its protection off and on.
type Result struct {
	// Off is a plain process with plain weights. On is a simulated enclave with encrypted weights, a
	// token and receipts, and under gramine-direct if LibraryOS says so. Both speak TLS.
	LibraryOS bool `json:"gramine_direct"`
	// SGX is false: no figure includes the cost of enclave exits, memory encryption or paging.
	SGX       bool      `json:"sgx"`
	Cores     int       `json:"cores"`
	Loads     []Load    `json:"loads"`
	Expansion Expansion `json:"expansion"`
	// SystemCalls is nil without strace.
	SystemCalls *Pair[Calls] `json:"system_calls"`
	Startup     Startup      `json:"startup"`
}

// Pair is one figure with protection off and on.
type Pair[T any] struct {
	Off T `json:"off"`
	On  T `json:"on"`
}

// Load is the outcome at one number of clients, each of which has one request out at a time.
type Load struct {
	Clients int `json:"clients"`
	Pair[Timing]
	// Retained is the throughput with protection over that without.
	Retained float64 `json:"throughput_retained"`
	// Interval is a 95% confidence interval for Retained, from so many Rounds of one turn for each side.
	Interval [2]float64 `json:"throughput_retained_interval"`
	Rounds   int        `json:"rounds"`
}

// Timing sums up the requests to one side. A latency includes verifying the receipt, and neither
// encrypting nor decrypting.
type Timing struct {
	Requests      int     `json:"requests"`
	PerSecond     float64 `json:"requests_per_second"`
	MedianSeconds float64 `json:"median_seconds"`
	P95Seconds    float64 `json:"p95_seconds"`
}

// Expansion compares the bytes of one sample, or one full batch, with those of its numbers as float32.
type Expansion struct {
	InputBytes    int     `json:"input_bytes"`
	RequestBytes  int     `json:"request_bytes"`
	Request       float64 `json:"request"`
	OutputBytes   int     `json:"output_bytes"`
	ResponseBytes int     `json:"response_bytes"`
	Response      float64 `json:"response"`
	// ReceiptBytes is without the quote and collateral of a real enclave.
	ReceiptBytes int `json:"receipt_bytes"`
}

// Startup is the median time until a plain process listens.
type Startup struct {
	Runs             int     `json:"runs"`
	PlainSeconds     float64 `json:"plain_seconds"`
	EncryptedSeconds float64 `json:"encrypted_seconds"`
	// Added is the part of PlainSeconds that encrypted weights add.
	Added float64 `json:"added"`
}

// Run builds a program's server, and measures it on loopback. It needs the Go toolchain.
func Run(ctx context.Context, program *compiler.Program, o Options, display *progress.Display) (_ *Result, err error) {
	dir, err := os.MkdirTemp("", "hecc-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	display.Step("building the server", 0)
	site, err := build(ctx, program, dir, slices.Max(o.Clients))
	if err != nil {
		return nil, err
	}
	display.Step("making keys", int64(slices.Max(o.Clients)))
	clients := make([]*client, slices.Max(o.Clients))
	for i := range clients {
		if clients[i], err = site.newClient(ctx, i); err != nil {
			return nil, err
		}
		defer clients[i].close()
		display.Add(1)
	}
	r := &Result{LibraryOS: site.gramine, Cores: site.cores}
	if err := r.measureLoads(ctx, site, clients, o, display); err != nil {
		return nil, err
	}
	brief := min(o.Duration, 10*time.Second)
	display.Step("counting system calls", 0)
	if r.SystemCalls, err = site.countCalls(ctx, clients[0], brief/4); err != nil {
		display.Say(fmt.Sprint("warning: system calls are not counted: ", hint.Add(err, "install strace, where tracing is allowed")))
	}
	display.Step("timing start-ups", 0)
	r.Startup, err = site.timeStartups(ctx, brief)
	return r, err
}

func (r *Result) measureLoads(ctx context.Context, site *site, clients []*client, o Options, display *progress.Display) error {
	display.Step("uploading keys", 0)
	both, err := site.startBoth(ctx, clients, nil)
	if err != nil {
		return err
	}
	defer both.Off.stop()
	defer both.On.stop()
	if r.Expansion, err = site.compareAnswers(ctx, both); err != nil {
		return err
	}
	for _, n := range o.Clients {
		display.Step(fmt.Sprintf("measuring with %d at once", n), 0)
		rounds, err := alternate(ctx, Pair[[]caller]{both.Off.callers[:n], both.On.callers[:n]}, o.Duration)
		if err != nil {
			return err
		}
		all := pool(rounds)
		load := Load{Clients: n, Pair: Pair[Timing]{all.Off.timing(), all.On.timing()}, Retained: retained(rounds), Interval: interval(rounds), Rounds: len(rounds)}
		r.Loads = append(r.Loads, load)
	}
	return nil
}
