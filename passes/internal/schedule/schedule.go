// Package schedule fits a program into the server's memory. It chooses which matrices are encoded
// ahead and which keys stay on disk, and when those are read.
package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
)

// Result is a plan and what it costs.
type Result struct {
	Plan runtime.MemoryPlan
	// Peak is the server's predicted peak resident memory on two threads.
	Peak int64
	// ExtraSeconds is what an evaluation on one thread takes beyond one with everything in memory.
	ExtraSeconds float64
}

// TooSmall refuses a budget, and gives the least that can be met.
type TooSmall struct{ Least int64 }

func (e *TooSmall) Error() string { return e.Unwrap().Error() }

func (e *TooSmall) Unwrap() error {
	mebibytes := (e.Least + 1<<20 - 1) >> 20
	return hint.Add(fmt.Errorf("the server needs at least %d MiB of memory, even with its keys on disk and its weights encoded on demand", mebibytes),
		"pass --memory %dMiB or more", mebibytes)
}

// batches are the amounts of diagonals to encode at a time. A smaller one repeats more baby steps.
var batches = []int64{256 << 20, 64 << 20, 16 << 20, 4 << 20, 1 << 20}

// Run returns the fastest plan that it finds within a budget. The program has its keys.
func Run(ctx context.Context, p *he.Program, parameters *runtime.Parameters, budget int64) (*Result, error) {
	s, err := newSizer(ctx, p, parameters)
	if err != nil {
		return nil, err
	}
	if s.whole.peak <= budget {
		return s.finish(s.whole, budget, budget), nil
	}
	starts, err := s.starts(ctx)
	if err != nil {
		return nil, err
	}
	least := slices.MinFunc(starts, func(a, b *candidate) int { return cmp.Compare(a.peak, b.peak) })
	if least.peak > budget {
		return nil, &TooSmall{least.peak}
	}
	// A little is kept back for more threads.
	const moreThreads = 14
	target := max(least.peak, budget-min(budget/32, moreThreads*least.footprint.Thread))
	var best *Result
	for _, start := range starts {
		if start.peak > target {
			continue
		}
		filled, err := s.fill(ctx, start, target)
		if err != nil {
			return nil, err
		}
		if r := s.finish(filled, target, budget); best == nil || r.ExtraSeconds < best.ExtraSeconds {
			best = r
		}
	}
	return best, nil
}

// starts returns the choices that a search begins from. They do not depend on the budget, so the
// least of them is a budget that Run meets. Holding all of one kind is tried apart, because only
// the last of a kind saves its buffer.
func (s *sizer) starts(ctx context.Context) ([]*candidate, error) {
	var starts []*candidate
	for _, batch := range append([]int64{0}, batches...) {
		for _, allKeys := range []bool{true, false} {
			c := choice{
				batch: batch, ahead: slices.Repeat([]bool{batch == 0}, len(s.whole.ahead)), resident: slices.Repeat([]bool{allKeys}, len(s.keys)),
			}
			start, err := s.size(ctx, c)
			if err != nil {
				return nil, err
			}
			starts = append(starts, start)
		}
	}
	return starts, nil
}

// item is a matrix or a key that could be held, and the time that this would save.
type item struct {
	isKey   bool
	index   int
	bytes   int64
	seconds float64
}

// items returns what a choice does not hold, with the most time saved for each byte first.
func (s *sizer) items(c *candidate) []item {
	var items []item
	for i, m := range c.footprint.Matrices {
		if !c.ahead[i] {
			items = append(items, item{index: i, bytes: m.Bytes, seconds: encodingSeconds(m)})
		}
	}
	reading := make([]float64, len(s.keys))
	for _, read := range s.reads(c, c.keyBuffer) {
		reading[read.Key] += s.readSeconds(read)
	}
	for k, key := range s.keys {
		if !c.resident[k] {
			items = append(items, item{isKey: true, index: k, bytes: s.parameters.KeyMemory(key), seconds: reading[k]})
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(b.seconds/float64(b.bytes), a.seconds/float64(a.bytes)) })
	return items
}

// fill holds as much more than start as fits. What is held changes the buffers and the scratch, so
// it corrects its room by what each attempt turns out to take.
func (s *sizer) fill(ctx context.Context, start *candidate, target int64) (*candidate, error) {
	const attempts = 4
	// Reading ahead needs room beside the keys in use.
	target -= min((target-start.peak)/8, 2*s.largestOnDisk(start))
	items, best, room := s.items(start), start, withoutGarbage(target-start.peak)
	for range attempts {
		c := choice{batch: start.batch, ahead: slices.Clone(start.ahead), resident: slices.Clone(start.resident)}
		var taken int64
		for _, it := range items {
			if taken+it.bytes > room {
				continue
			}
			if taken += it.bytes; it.isKey {
				c.resident[it.index] = true
			} else {
				c.ahead[it.index] = true
			}
		}
		tried, err := s.size(ctx, c)
		if err != nil {
			return nil, err
		}
		if tried.peak <= target && s.extraSeconds(tried, tried.keyBuffer) <= s.extraSeconds(best, best.keyBuffer) {
			best = tried
		}
		room = taken + withoutGarbage(target-tried.peak)
	}
	return best, nil
}
