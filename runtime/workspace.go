package runtime

import "github.com/hecc/hecc/runtime/internal/evaluator/engine"

// workspace is the large buffers of one evaluation. Weights keeps one for the next.
type workspace struct{ batch, keys []uint64 }

// newEngine returns an evaluator that works within the memory plan, and a function to call after its
// last operation.
func (p *Program) newEngine(w *Weights, k *Keys, threads int, usage *Usage) (e *engine.Evaluator, done func()) {
	plan := &p.spec.Memory
	threads = plan.threads(threads)
	space := w.spare.Swap(nil)
	if space == nil {
		space = &workspace{batch: engine.NewWords(int(w.program.spec.Memory.BatchBuffer / 8))}
	}
	var source engine.KeySource = k.loaded
	var stream *keyStream
	if k.disk != nil {
		if words := k.disk.program.spec.Memory.KeyBuffer / 8; int64(len(space.keys)) < words {
			space.keys = engine.NewWords(int(words))
		}
		stream = newKeyStream(k, space.keys, threads, usage)
		source = stream
	}
	e = engine.NewEvaluator(p.params.engine, countedKeys{source, p.params.engine, usage}, threads)
	e.EncodeInto(space.batch)
	return e, func() {
		if stream != nil {
			stream.close()
		}
		w.spare.Store(space)
		usage.WeightBytes += e.MatrixBytesRead()
		// A burst of concurrent evaluations leaves no more behind than one.
		if plan.Budget > 0 {
			p.params.engine.Trim(plan.Evaluation - plan.BatchBuffer - plan.KeyBuffer + int64(threads)*plan.Thread)
		}
	}
}
