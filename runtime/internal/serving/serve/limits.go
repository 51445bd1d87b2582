package serve

import (
	"cmp"
	"errors"
	"fmt"
	goruntime "runtime"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/sgx/hosted"
)

// Limits is serve.Limits, which explains its fields.
type Limits struct {
	Memory                         int64
	Evaluations, Queue, LoadedKeys int
	StoredKeys                     int
	KeyBytes                       int64
	KeyRetention                   time.Duration
	StoredJobs                     int
	JobRetention                   time.Duration
	Timeout                        time.Duration
}

const (
	defaultDisk      = 32 << 30
	mostStoredKeys   = 1024
	defaultRetention = 24 * time.Hour
	longestQueue     = 64
	defaultJobDisk   = 8 << 30
	mostStoredJobs   = 16384
	// jobBytes holds what is known of one stored job.
	jobBytes = 384
	// The prediction is for the fastest kernels, with a core to itself and no enclave paging.
	slowdown = 100
	// connectionBytes holds the buffers of one TLS connection and its handler. Beside those of the requests in memory there are
	// leastConnections, and up to mostConnections in all if there is room.
	connectionBytes                   = 256 << 10
	leastConnections, mostConnections = 32, 512
	// checkBytes holds those of the check of a whole upload, of which mostChecks run at once.
	checkBytes = 2 << 20
	mostChecks = 4
)

// planOf returns a program's memory plan, or a rough one if it was built without.
func planOf(p *runtime.Program) runtime.MemoryPlan {
	spec := p.Spec()
	if spec.Memory.Budget > 0 {
		return spec.Memory
	}
	const liveCiphertexts = 64
	limbs := int64(len(spec.Parameters.Q) + len(spec.Parameters.P))
	plan := runtime.MemoryPlan{Process: 32 << 20, Evaluation: liveCiphertexts * 2 * limbs * 8 << spec.Parameters.LogN}
	for _, key := range spec.Keys {
		plan.Keys += p.Parameters().KeyMemory(key)
	}
	plan.Budget = max(4<<30, plan.Peak(1, 1))
	return plan
}

// complete fills in the fields that are zero. The evaluator keeps its buffers for good, so memory
// is divided once: among evaluations first, then the queue, connections and loaded keys. There are never fewer
// places for keys than evaluations, so an admitted request never waits for memory.
func (l Limits) complete(m Model) (_ Limits, connections int, err error) {
	if min(l.Memory, int64(l.Evaluations), int64(l.Queue), int64(l.LoadedKeys), int64(l.StoredKeys), l.KeyBytes,
		int64(l.KeyRetention), int64(l.StoredJobs), int64(l.JobRetention), int64(l.Timeout)) < 0 {
		return l, 0, errors.New("a limit is negative")
	}
	plan := planOf(m.Program)
	l.Memory = cmp.Or(l.Memory, plan.Budget)
	// Keys outlive a retraining, so a file may hold some that this program does not need.
	l.KeyBytes = cmp.Or(l.KeyBytes, 2*protocol.KeyBytes(m.Program))
	l.StoredKeys = cmp.Or(l.StoredKeys, int(min(max(defaultDisk/protocol.KeyBytes(m.Program), 2), mostStoredKeys)))
	l.KeyRetention = cmp.Or(l.KeyRetention, defaultRetention)
	jobFile := max(protocol.RequestBytes(m.Program), protocol.ResponseBytes(m.Program))
	l.StoredJobs = cmp.Or(l.StoredJobs, int(min(max(defaultJobDisk/jobFile, 2*longestQueue), mostStoredJobs)))
	l.JobRetention = cmp.Or(l.JobRetention, defaultRetention)
	l.Timeout = cmp.Or(l.Timeout, time.Minute+time.Duration(slowdown*m.Seconds)*time.Second)

	// The plan's least peak is the compiler's promise, so what serving adds is counted beyond it.
	spare := l.Memory - min(plan.Peak(1, 1), plan.Budget)
	if spare < 0 {
		return l, 0, hint.Add(fmt.Errorf("the server needs at least %d MiB of memory, and has %d MiB", (l.Memory-spare+1<<20-1)>>20, l.Memory>>20),
			"give it more, or compile the model with a smaller --memory")
	}
	spare = max(spare-mostChecks*checkBytes-int64(l.StoredJobs)*jobBytes, 0)
	waiting := protocol.RequestBytes(m.Program) + protocol.ResponseBytes(m.Program) + connectionBytes
	keys := max(plan.Keys, 1)
	evaluation := plan.Peak(0, 1) - plan.Peak(0, 0) + waiting + keys

	// take settles one count, of which free cost nothing. By default it is as many as fit in a
	// part of the spare memory, up to most.
	take := func(count *int, what string, free int, each, part int64, most int) {
		if *count == 0 {
			*count = free + int(min(part/each, int64(max(most-free, 0))))
		}
		if fit := int64(free) + spare/each; int64(*count) > fit && err == nil {
			err = hosted.NoRoom{Err: hint.Add(fmt.Errorf("%d MiB of memory has room for %d %s, not %d", l.Memory>>20, fit, what, *count), "give the server more memory")}
		} else if err == nil {
			spare -= int64(*count-free) * each
		}
	}
	cores := goruntime.GOMAXPROCS(0)
	if l.LoadedKeys > 0 {
		if l.Evaluations > l.LoadedKeys {
			return l, 0, fmt.Errorf("%d evaluations at once need as many loaded key sets, not %d", l.Evaluations, l.LoadedKeys)
		}
		cores = min(cores, l.LoadedKeys)
	}
	take(&l.Evaluations, "evaluations at once", 1, evaluation, spare, cores)
	take(&l.Queue, "waiting requests", 0, waiting, spare/2, longestQueue)
	takeKeys := func() { take(&l.LoadedKeys, "loaded key sets", l.Evaluations, keys, spare, l.StoredKeys) }
	if l.LoadedKeys > 0 {
		takeKeys()
	}
	// A stored job may be read beside each request that is evaluated.
	reserve := int64(fair.WithReserve(l.StoredJobs)-l.StoredJobs) * jobBytes
	spare = max(spare-reserve-leastConnections*connectionBytes-int64(l.Evaluations)*waiting, 0)
	take(&connections, "connections", leastConnections+l.Evaluations+l.Queue, connectionBytes, spare/4, mostConnections)
	if l.LoadedKeys == 0 {
		takeKeys()
	}
	return l, connections, err
}
