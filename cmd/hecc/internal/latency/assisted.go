package latency

import (
	"context"
	"time"

	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

// Split holds the further measurements of the assisted mode.
type Split struct {
	// SetupSeconds is for one connection: a new key, and new vectors for the check.
	SetupSeconds float64 `json:"setup_seconds"`
	// HostShare is the part of an evaluation's time in which the host works.
	HostShare float64 `json:"host_share"`
	// PlaintextSeconds is the median for the model unencrypted, as the enclave would run it alone.
	PlaintextSeconds float64 `json:"plaintext_seconds"`
	Traffic          Traffic `json:"traffic"`
	// R16Seconds is the yardstick, and EvalR16 the latency as a multiple of it.
	R16Seconds float64 `json:"r16_seconds"`
	EvalR16    float64 `json:"eval_r16"`
	// FHESeconds is the latency in fhe mode, if that was measured, and SavedPercent what this mode saves of it.
	FHESeconds   float64  `json:"fhe_eval_seconds,omitempty"`
	SavedPercent *float64 `json:"saved_percent,omitempty"`
}

// Traffic is what was seen to cross the enclave's boundary for one sample.
type Traffic struct {
	Messages   int   `json:"messages"`
	ToHost     int64 `json:"bytes_to_host"`
	FromHost   int64 `json:"bytes_from_host"`
	ToClient   int64 `json:"bytes_to_client"`
	FromClient int64 `json:"bytes_from_client"`
}

// MeasureAssisted times one connection, and then the plaintext model and the yardstick. Its input is
// zeros: the enclave takes as long on any other, and on one that it flags.
func MeasureAssisted(ctx context.Context, p *assisted.Program, o Options) (*Figures, error) {
	var sample [][]float64
	for _, input := range p.Plan.Spec.Inputs {
		sample = append(sample, run.AnyElements(input.Admits, input.Size()))
	}
	f, err := measureConnection(ctx, p, sample, o)
	if err != nil {
		return nil, err
	}
	if f.PlaintextSeconds, err = plaintextSeconds(ctx, p, sample, o); err != nil {
		return nil, err
	}
	o.Progress.Step("making the yardstick's key", 0)
	if f.R16Seconds, err = r16(ctx, o); err != nil {
		return nil, err
	}
	f.EvalR16 = f.EvalSeconds / f.R16Seconds
	return f, nil
}

func measureConnection(ctx context.Context, p *assisted.Program, sample [][]float64, o Options) (*Figures, error) {
	forgetPeak()
	c, err := run.Connect(ctx, p, o.Threads, o.Progress)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	f := &Figures{
		Kernels: runtime.Kernels(), Threads: c.Threads, SecondsByOperation: map[string]float64{"host": 0, "enclave": 0},
		WeightSeconds: c.StartTime.Seconds(), Split: &Split{SetupSeconds: c.SetupTime.Seconds()},
	}
	var last time.Time
	observe := func(op int, _ []float64) {
		where := "enclave"
		if p.Plan.Ops[op].Kind == "host" {
			where = "host"
		}
		f.SecondsByOperation[where] += time.Since(last).Seconds()
		last = time.Now()
	}
	var whole, onHost time.Duration
	err = f.measure(ctx, o, 1, func() error {
		last = time.Now()
		batch, err := c.Answer(ctx, sample, observe)
		whole, onHost = whole+batch.Took, onHost+c.HostTime()
		return err
	})
	f.Traffic, f.HostShare = Traffic(c.Traffic()), min(onHost.Seconds()/whole.Seconds(), 1)
	return f, err
}

func plaintextSeconds(ctx context.Context, p *assisted.Program, sample [][]float64, o Options) (float64, error) {
	simulator, err := local.NewSimulator(p)
	if err != nil {
		return 0, err
	}
	seconds, err := o.repeat(ctx, "evaluating without encryption", func() error {
		_, err := run.Single(simulator.Infer(ctx, sample, nil, nil))
		return err
	})
	return run.Median(seconds), err
}

// CompareWithFHE adds the latency that the same model has in that mode.
func (f *Figures) CompareWithFHE(fhe *Figures) {
	f.FHESeconds, f.SavedPercent = fhe.EvalSeconds, new(100*(1-f.EvalSeconds/fhe.EvalSeconds))
}
