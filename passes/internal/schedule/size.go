package schedule

import (
	"context"
	"fmt"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

const (
	// processBytes is a server that has loaded nothing, with room for its garbage.
	processBytes = 14 << 20
	// churnBytes is how far the collector lags behind the garbage of a server that reads from disk as it works.
	churnBytes = 5 << 20
	// One part in garbageShare more than what is live keeps the collector from running all the time.
	garbageShare = 14
	// leastThreads is how many threads every plan has room for, and predicts for.
	leastThreads = 2
	maxThreads   = 1024
)

func withGarbage(live int64) int64 { return live + live/garbageShare }

// withoutGarbage is the inverse of withGarbage, rounded down.
func withoutGarbage(total int64) int64 { return total - total/(garbageShare+1) - 2 }

// choice says what is held, by its place in a footprint's Matrices or among the program's keys.
type choice struct {
	batch           int64
	ahead, resident []bool
}

// candidate is a choice with the memory that it takes.
type candidate struct {
	choice
	footprint *footprint
	// keyBuffer is the least that holds the keys on disk which are in use at once.
	keyBytes, keyBuffer, peak int64
}

// footprint is a runtime.Footprint whose requests are matched with the program's keys.
type footprint struct {
	*runtime.Footprint
	groups [][]use
	// keyTraffic is the bytes of keys that the operations run through, and of one more for each
	// group, whose digits take about as long to extend.
	keyTraffic int64
}

// use is the requests of one group for one of the program's keys, and the highest level among them.
type use struct {
	key, level, requests int
	bytes                int64
}

// sizer finds the memory and the time of choices for one program.
type sizer struct {
	parameters *runtime.Parameters
	special    []int
	keys       []runtime.Key
	meter      *runtime.Meter
	footprints map[string]*footprint
	serving    map[runtime.Key]int
	// whole holds everything.
	whole *candidate
}

func newSizer(ctx context.Context, p *he.Program, parameters *runtime.Parameters) (*sizer, error) {
	constants, _ := p.Constants()
	var inputs []runtime.Input
	for _, input := range p.Spec.Encrypted() {
		inputs = append(inputs, *input)
	}
	meter, err := parameters.NewMeter(inputs, constants, p.Circuit(nil))
	if err != nil {
		return nil, err
	}
	s := &sizer{
		parameters: parameters, special: p.Spec.Parameters.Special, keys: p.Spec.Keys, meter: meter,
		footprints: map[string]*footprint{}, serving: map[runtime.Key]int{},
	}
	f, err := s.measure(ctx, runtime.MemoryPlan{})
	if err != nil {
		return nil, err
	}
	all := choice{ahead: make([]bool, len(f.Matrices)), resident: make([]bool, len(s.keys))}
	for _, held := range [][]bool{all.ahead, all.resident} {
		for i := range held {
			held[i] = true
		}
	}
	s.whole = s.candidate(all, f)
	return s, nil
}

// encoding returns the part of a choice's plan that concerns matrices.
func (s *sizer) encoding(c choice) runtime.MemoryPlan {
	plan := runtime.MemoryPlan{Batch: c.batch}
	for i, m := range s.whole.footprint.Matrices {
		switch {
		case c.ahead[i]:
		case m.Stage:
			plan.StagesOnDemand = append(plan.StagesOnDemand, m.Number)
		default:
			plan.OnDemand = append(plan.OnDemand, m.Number)
		}
	}
	return plan
}

func (s *sizer) size(ctx context.Context, c choice) (*candidate, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f, err := s.measure(ctx, s.encoding(c))
	if err != nil {
		return nil, err
	}
	return s.candidate(c, f), nil
}

func (s *sizer) candidate(c choice, f *footprint) *candidate {
	sized := &candidate{choice: c, footprint: f}
	for k, key := range s.keys {
		if c.resident[k] {
			sized.keyBytes += s.parameters.KeyMemory(key)
		}
	}
	for _, group := range f.groups {
		var bytes int64
		for _, u := range group {
			if !c.resident[u.key] {
				bytes += u.bytes
			}
		}
		sized.keyBuffer = max(sized.keyBuffer, bytes)
	}
	sized.peak = sized.peakWith(sized.keyBuffer)
	return sized
}

func (c *candidate) evaluation(keyBuffer int64) int64 {
	return c.footprint.Ciphertexts + c.footprint.BatchBuffer + keyBuffer
}

// peakWith returns the peak for a key buffer. A server loads its weights before any key.
func (c *candidate) peakWith(keyBuffer int64) int64 {
	f, process := c.footprint, int64(processBytes)
	if f.BatchBuffer > 0 || c.keyBuffer > 0 {
		process += churnBytes
	}
	return process + withGarbage(f.Tables+leastThreads*f.Thread+max(f.Loading, f.Weights+c.keyBytes+c.evaluation(keyBuffer)))
}

func (s *sizer) measure(ctx context.Context, plan runtime.MemoryPlan) (*footprint, error) {
	name := fmt.Sprint(plan.Batch, plan.OnDemand, plan.StagesOnDemand)
	if f := s.footprints[name]; f != nil {
		return f, nil
	}
	measured, err := s.meter.MeasureContext(ctx, plan)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("internal error: %w", err)
	}
	f := &footprint{Footprint: measured}
	for _, requests := range measured.Keys {
		var group []use
		places := map[int]int{}
		for _, request := range requests {
			k := s.serve(request)
			if k < 0 {
				return nil, fmt.Errorf("internal error: the program lacks the key %+v", request)
			}
			if _, known := places[k]; !known {
				places[k], group = len(group), append(group, use{key: k})
			}
			u, bytes := &group[places[k]], s.parameters.KeyMemory(request)
			u.level, u.bytes, u.requests = max(u.level, request.Level), max(u.bytes, bytes), u.requests+1
			f.keyTraffic += bytes
		}
		f.groups, f.keyTraffic = append(f.groups, group), f.keyTraffic+group[0].bytes
	}
	s.footprints[name] = f
	return f, nil
}

// serve returns the place of the key that the server uses for a request: the lowest that can.
func (s *sizer) serve(request runtime.Key) int {
	best, known := s.serving[request]
	if known {
		return best
	}
	best = -1
	for k, key := range s.keys {
		if key.Kind == request.Kind && key.Step == request.Step && key.Level >= request.Level &&
			s.special[key.Level] == s.special[request.Level] && (best < 0 || key.Level < s.keys[best].Level) {
			best = k
		}
	}
	s.serving[request] = best
	return best
}

func (s *sizer) largestOnDisk(c *candidate) (largest int64) {
	for k, key := range s.keys {
		if !c.resident[k] {
			largest = max(largest, s.parameters.KeyMemory(key))
		}
	}
	return largest
}

// finish gives the key buffer what is left of target, as far as that helps, and threads the rest of
// the budget.
func (s *sizer) finish(c *candidate, target, budget int64) *Result {
	f, plan := c.footprint, s.encoding(c.choice)
	var onDisk int64
	for k, key := range s.keys {
		if !c.resident[k] {
			plan.OnDisk, onDisk = append(plan.OnDisk, k), onDisk+s.parameters.KeyMemory(key)
		}
	}
	// Whole cache lines keep every key aligned.
	spare := max(withoutGarbage(target-c.peak), 0) &^ 63
	plan.KeyBuffer = min(c.keyBuffer+spare, onDisk, 2*(c.keyBuffer+s.largestOnDisk(c)))
	plan.Reads = s.reads(c, plan.KeyBuffer)
	peak := c.peakWith(plan.KeyBuffer)

	plan.Budget, plan.Weights, plan.Keys = budget, f.Weights, c.keyBytes
	plan.Evaluation, plan.BatchBuffer, plan.Thread = c.evaluation(plan.KeyBuffer), f.BatchBuffer, f.Thread
	plan.Threads = int(min(leastThreads+(budget-peak)/f.Thread, maxThreads))
	plan.Process = peak - plan.Weights - plan.Keys - plan.Evaluation - leastThreads*plan.Thread
	return &Result{Plan: plan, Peak: peak, ExtraSeconds: s.extraSeconds(c, plan.KeyBuffer)}
}
