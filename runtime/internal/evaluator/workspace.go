package evaluator

import (
	"sync"
	"weak"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// Weights is encoded weights, and the buffers that the last evaluation with them left for the next.
type Weights struct {
	*weights.Encoded
	spare workspaces
}

// workspace is the large buffers of one evaluation.
type workspace struct{ batch, keys []uint64 }

// workspaces holds those that no evaluation is using. The collector may take all but the last. Until it does they serve
// again, since new ones beside them would take room that no plan counts, and that an enclave does not have.
type workspaces struct {
	mu   sync.Mutex
	idle []weak.Pointer[workspace]
	last *workspace
}

func (w *workspaces) put(space *workspace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle, w.last = append(w.idle, weak.Make(space)), space
}

// get returns nil if there is none.
func (w *workspaces) get() (space *workspace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for space == nil && len(w.idle) > 0 {
		space, w.idle = w.idle[len(w.idle)-1].Value(), w.idle[:len(w.idle)-1]
	}
	w.last = nil
	return space
}

// newEngine returns an evaluator that works within the memory plan, and a function to call after its
// last operation.
func newEngine(p *program.Program, w *Weights, k *Keys, threads int, usage *Usage) (e *engine.Evaluator, done func()) {
	plan := &p.Memory
	threads = plan.ThreadsFor(threads)
	space := w.spare.get()
	if space == nil {
		space = &workspace{batch: engine.NewWords(int(w.Program.Memory.BatchBuffer / 8))}
	}
	var source engine.KeySource = k.loaded
	var stream *keyStream
	if k.disk != nil {
		if words := k.disk.program.Memory.KeyBuffer / 8; int64(len(space.keys)) < words {
			space.keys = engine.NewWords(int(words))
		}
		stream = newKeyStream(k, space.keys, threads, usage)
		source = stream
	}
	e = engine.NewEvaluator(p.Params.Engine, countedKeys{source, p.Params.Engine, usage}, threads)
	e.EncodeInto(space.batch)
	return e, func() {
		if stream != nil {
			stream.close()
		}
		w.spare.put(space)
		usage.WeightBytes += e.MatrixBytesRead()
		// A burst of concurrent evaluations leaves no more behind than one.
		if plan.Budget > 0 {
			p.Params.Engine.Trim(plan.Evaluation - plan.BatchBuffer - plan.KeyBuffer + int64(threads)*plan.Thread)
		}
	}
}
