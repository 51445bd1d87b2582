package latency

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/runtime"
)

// Slowness returns how many times longer this machine takes, on one thread, than the cost model
// predicts for a small reference program.
func Slowness(ctx context.Context, display *progress.Display) (float64, error) {
	const runs = 15
	options := passes.Options{Lo: -1, Hi: 1, Tolerance: compiler.DefaultTolerance, Memory: compiler.DefaultMemory}
	compiled, err := passes.Run(ctx, reference(), options)
	if err != nil {
		return 0, err
	}
	parties, err := run.NewParties(ctx, compiled.HE, display)
	if err != nil {
		return 0, err
	}
	defer parties.Close()
	request, err := parties.Program.Encrypt(parties.Secret, run.AnySample(compiled.HE.Spec))
	if err != nil {
		return 0, err
	}
	seconds := make([]float64, runs)
	for i := range seconds {
		start := time.Now()
		if _, err := parties.Program.Evaluate(ctx, compiled.HE.Circuit(nil), parties.Weights, parties.Keys, request, runtime.Options{Threads: 1}); err != nil {
			return 0, err
		}
		seconds[i] = time.Since(start).Seconds()
	}
	return run.Median(seconds) / compiled.Report.PredictedSeconds, nil
}

// reference returns dense layers with squares between them, which mix the kernels much as real models do.
func reference() *tensor.Program {
	const width, layers = 256, 3
	p, shape, random := &tensor.Program{}, tensor.Shape{1, width}, rand.New(rand.NewPCG(1, 1))
	x := p.Add(&tensor.Input{Name: "x"}, shape, nil)
	for layer := range layers {
		if layer > 0 {
			x = p.Add(&tensor.Binary{Name: "mul"}, shape, nil, x, x)
		}
		weights := make([]float64, width*width)
		for i := range weights {
			weights[i] = random.NormFloat64() / math.Sqrt(width)
		}
		x = p.Add(&tensor.MatMul{}, shape, nil, x, p.Add(&tensor.Const{Data: weights}, tensor.Shape{width, width}, nil))
	}
	p.Outputs = []tensor.Output{{Name: "y", Value: x}}
	return p
}
