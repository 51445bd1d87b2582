package runtime

import (
	"github.com/hecc/hecc/runtime/internal/common/memlimit"
	"github.com/hecc/hecc/runtime/internal/common/program"
)

// MemoryPlan says how a server stays within a budget. It changes no result and no file. The zero
// plan holds everything in memory and predicts nothing. All sizes are in bytes.
type MemoryPlan struct {
	// Budget bounds the peak resident memory of a server with one client and one evaluation at a time.
	Budget int64
	// Process is the server's code, its tables and room for garbage, and Weights its Weights.
	Process, Weights int64
	// Keys is what OpenKeys holds for one client.
	Keys int64
	// Evaluation is one call of Evaluate with its request and response, without its threads. Each of
	// those takes Thread more, and it uses at most Threads.
	Evaluation, Thread int64
	Threads            int

	// OnDemand lists, in rising order, the linear maps that each evaluation encodes afresh, by their
	// number among the constants. OpenWeights leaves them in their file. StagesOnDemand lists such
	// matrices of bootstrapping's.
	OnDemand, StagesOnDemand []int
	// Batch is about how much of those is encoded at a time, or 0 for the default, and BatchBuffer the
	// part of Evaluation that holds it.
	Batch, BatchBuffer int64

	// OnDisk lists, in rising order, the places in Spec.Keys of the keys that OpenKeys leaves in their file.
	OnDisk []int
	// Reads lists, in order, the reads of those keys that one evaluation makes.
	Reads []KeyRead
	// KeyBuffer is the part of Evaluation that they are read into.
	KeyBuffer int64
}

// KeyRead is one read of a key from disk. It starts once all earlier reads that it would overwrite
// have had their uses.
type KeyRead struct {
	// Key is a place in Spec.Keys. The key is read only as far as Level.
	Key, Level int
	// At is its offset in the key buffer, where it stays for Uses requests.
	At   int64
	Uses int
}

// Peak predicts the peak resident memory of a server on this machine that holds the keys of some
// clients, and runs some evaluations at once.
func (m MemoryPlan) Peak(clients, evaluations int) int64 {
	evaluation := m.Evaluation + int64(m.inner().ThreadsFor(program.AllCores))*m.Thread
	return m.Process + m.Weights + int64(clients)*m.Keys + int64(evaluations)*evaluation
}

// LimitMemory makes the collector keep the whole process's resident memory under a bound, such as a
// plan's Peak or Budget, and returns a function that undoes this. Without it garbage can double what
// is live. It does nothing if the bound is 0 or GOMEMLIMIT is set.
func LimitMemory(bound int64) (undo func()) { return memlimit.Set(bound) }

func (m MemoryPlan) inner() program.MemoryPlan {
	return program.MemoryPlan{
		Budget: m.Budget, Process: m.Process, Weights: m.Weights, Keys: m.Keys,
		Evaluation: m.Evaluation, Thread: m.Thread, Threads: m.Threads,
		OnDemand: m.OnDemand, StagesOnDemand: m.StagesOnDemand, Batch: m.Batch, BatchBuffer: m.BatchBuffer,
		OnDisk: m.OnDisk, Reads: each(m.Reads, func(r KeyRead) program.KeyRead { return program.KeyRead(r) }), KeyBuffer: m.KeyBuffer,
	}
}
