// Package latency times a compiled program, beside what the cost model predicted.
package latency

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Unless told how many, the benchmark evaluates for about this long, and this often at least and at most.
const (
	duration         = 3 * time.Second
	minRuns, maxRuns = 2, 1000
)

// Options says how to measure.
type Options struct {
	Runs, Threads int
	// Profile, if set, receives a CPU profile of the evaluations.
	Profile  io.Writer
	Progress *progress.Display
}

// Figures are the measurements. Times of evaluations run from input ciphertext to output ciphertext,
// or in the assisted mode from the request to the reply.
type Figures struct {
	Kernels string `json:"kernels"`
	Threads int    `json:"threads"`
	Runs    int    `json:"runs"`
	// EvalSeconds is the median.
	EvalSeconds      float64 `json:"eval_seconds"`
	FastestSeconds   float64 `json:"fastest_seconds"`
	SamplesPerSecond float64 `json:"samples_per_second"`
	// KeySeconds is for making the keys and loading them, and WeightSeconds for encoding the weights.
	KeySeconds    float64 `json:"key_seconds"`
	WeightSeconds float64 `json:"weight_seconds"`
	// PeakBytes is the peak resident memory of client and server together, or 0 where that is not known.
	PeakBytes       int64 `json:"peak_bytes"`
	KeyBytesRead    int64 `json:"key_bytes_read"`
	WeightBytesRead int64 `json:"weight_bytes_read"`
	Floor           Floor `json:"floor,omitzero"`
	// Slowness is as the function gives it, and ScaledSeconds is the prediction times that.
	Slowness      float64 `json:"machine_slowness,omitempty"`
	ScaledSeconds float64 `json:"scaled_predicted_seconds,omitempty"`
	// SecondsByOperation holds means.
	SecondsByOperation map[string]float64 `json:"seconds_by_operation"`
	// Split is nil in fhe mode.
	*Split
}

// Measure makes keys and evaluates one request again and again. The time does not depend on the input.
func Measure(ctx context.Context, p *he.Program, o Options) (*Figures, error) {
	forgetPeak()
	parties, err := run.NewParties(ctx, p, o.Progress)
	if err != nil {
		return nil, err
	}
	defer parties.Close()
	f := &Figures{
		Kernels: runtime.Kernels(), Threads: run.Threads(o.Threads), SecondsByOperation: map[string]float64{},
		KeySeconds: parties.KeyTime.Seconds(), WeightSeconds: parties.WeightTime.Seconds(),
	}
	request, _, err := parties.Program.EncryptBatch(parties.Secret, slices.Repeat([][][]float64{run.AnySample(p.Spec)}, p.Spec.BatchSize()))
	if err != nil {
		return nil, err
	}
	transforms, alone := parties.Program.Parameters().Transforms(func() { err = f.evaluate(ctx, p, parties, request, o) })
	if err != nil {
		return nil, err
	}
	f.Floor = newFloor(transforms/int64(f.Runs), alone/time.Duration(f.Runs), f.KeyBytesRead+f.WeightBytesRead, f.Threads)
	return f, nil
}

func (f *Figures) evaluate(ctx context.Context, p *he.Program, parties *run.Parties, request *runtime.Message, o Options) error {
	var last time.Time
	circuit := p.Circuit(func(v *he.Value, _ *runtime.Value) {
		if len(v.Args) > 0 {
			f.SecondsByOperation[run.Operation(v)] += time.Since(last).Seconds()
		}
		last = time.Now()
	})
	return f.measure(ctx, o, p.Spec.BatchSize(), func() error {
		var usage runtime.Usage
		_, err := parties.Program.Evaluate(ctx, circuit, parties.Weights, parties.Keys, request, runtime.Options{Threads: o.Threads, Usage: &usage})
		f.KeyBytesRead, f.WeightBytesRead = usage.KeyBytes, usage.WeightBytes
		return err
	})
}

// measure times the evaluations of a batch of some size, which add to SecondsByOperation.
func (f *Figures) measure(ctx context.Context, o Options, batch int, evaluate func() error) error {
	if o.Profile != nil {
		if err := pprof.StartCPUProfile(o.Profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	seconds, err := o.repeat(ctx, "evaluating", evaluate)
	if err != nil {
		return err
	}
	f.Runs, f.EvalSeconds, f.FastestSeconds, f.PeakBytes = len(seconds), run.Median(seconds), slices.Min(seconds), peakBytes()
	f.SamplesPerSecond = float64(batch) / f.EvalSeconds
	for operation := range f.SecondsByOperation {
		f.SecondsByOperation[operation] /= float64(f.Runs)
	}
	return nil
}

// repeat returns the time of each run of some work.
func (o Options) repeat(ctx context.Context, label string, work func() error) (seconds []float64, err error) {
	o.Progress.Step(label, int64(o.Runs))
	for began := time.Now(); o.wantsMore(len(seconds), time.Since(began)); o.Progress.Add(1) {
		start := time.Now()
		if err := errors.Join(work(), ctx.Err()); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	return seconds, nil
}

func (o Options) wantsMore(done int, spent time.Duration) bool {
	if o.Runs > 0 {
		return done < o.Runs
	}
	return done < minRuns || done < maxRuns && spent < duration
}

// forgetPeak leaves the compiler's memory out of the peak. Only Linux can, and only Linux reports one.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakBytes() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
	return kibibytes << 10
}
