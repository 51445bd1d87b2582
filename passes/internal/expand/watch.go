package expand

import (
	"context"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// watcher is shown batches that hold some values of a program.
type watcher struct {
	values []*tensor.Value
	see    func(*calibrate.Batch)
}

// watch runs the samples through as much of a program as the watchers need, once for all of them.
func watch(ctx context.Context, p *tensor.Program, samples []calibrate.Sample, watchers []watcher) error {
	if len(watchers) == 0 {
		return nil
	}
	needed := &tensor.Program{Values: slices.Clone(p.Values)}
	for _, w := range watchers {
		for _, v := range w.values {
			needed.Outputs = append(needed.Outputs, tensor.Output{Value: v})
		}
	}
	needed.Prune()
	return calibrate.Trace(ctx, needed, samples, func(batch *calibrate.Batch) error {
		for _, w := range watchers {
			w.see(batch)
		}
		return nil
	})
}
