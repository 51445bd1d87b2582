package program

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
)

// AllCores asks for as many threads as a plan allows.
const AllCores = 0

// MemoryPlan says how a server stays within a budget, as runtime.MemoryPlan explains.
type MemoryPlan struct {
	Budget, Process, Weights, Keys, Evaluation, Thread int64
	Threads                                            int

	OnDemand, StagesOnDemand []int
	Batch, BatchBuffer       int64

	OnDisk    []int
	Reads     []KeyRead
	KeyBuffer int64
}

// KeyRead is one read of a key from disk, as runtime.KeyRead explains.
type KeyRead struct {
	Key, Level int
	At         int64
	Uses       int
}

// ThreadsFor returns how many threads an evaluation gets when it asks for so many.
func (m MemoryPlan) ThreadsFor(asked int) int {
	if asked == AllCores {
		asked = goruntime.GOMAXPROCS(0)
	}
	if m.Threads > 0 {
		return min(asked, m.Threads)
	}
	return asked
}

func (m MemoryPlan) check(keys []Key, params *Parameters) error {
	if min(m.Budget, m.Process, m.Weights, m.Keys, m.Evaluation, m.Thread, int64(m.Threads), m.Batch, m.BatchBuffer, m.KeyBuffer) < 0 {
		return errors.New("it has a negative size")
	}
	if m.BatchBuffer > m.Evaluation || m.KeyBuffer > m.Evaluation-m.BatchBuffer || m.Evaluation > m.Budget {
		return errors.New("its parts exceed their whole")
	}
	for _, list := range [][]int{m.OnDemand, m.StagesOnDemand, m.OnDisk} {
		for i, n := range list {
			if n < 0 || i > 0 && n <= list[i-1] {
				return fmt.Errorf("the numbers %v do not rise from 0", list)
			}
		}
	}
	if len(m.OnDisk) > 0 && slices.Max(m.OnDisk) >= len(keys) {
		return fmt.Errorf("it leaves key %d of %d on disk", slices.Max(m.OnDisk), len(keys))
	}
	for i, read := range m.Reads {
		if !Among(m.OnDisk, read.Key) || read.Level < 0 || !params.Serves(keys[read.Key], read.Part(keys)) ||
			read.Uses < 1 || read.At < 0 || read.At%8 != 0 || read.At > m.KeyBuffer-params.KeyMemory(read.Part(keys)) {
			return fmt.Errorf("read %d is not of a key on disk into the key buffer", i)
		}
	}
	return nil
}

// Part returns the key that a read makes.
func (r KeyRead) Part(keys []Key) Key {
	key := keys[r.Key]
	key.Level = r.Level
	return key
}

// Among reports whether one of a plan's lists holds n.
func Among(rising []int, n int) bool {
	_, found := slices.BinarySearch(rising, n)
	return found
}
