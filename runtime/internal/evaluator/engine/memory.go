package engine

import (
	"context"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/parallel"
)

// KeyLender is a KeySource that reuses a key's memory once it has the key back. An evaluator returns
// a key once for each time that it asked for it, unless an error ends the operation.
type KeyLender interface {
	KeySource
	Return(k *Key)
}

// returnKeys ends the use of keys, of which any may be nil.
func (e *Evaluator) returnKeys(keys ...*Key) {
	lender, ok := e.keys.(KeyLender)
	for _, k := range keys {
		if ok && k != nil {
			lender.Return(k)
		}
	}
}

// batchBudget turns a batch's bytes, or 0 for the default, into words.
func batchBudget(bytes int64) int {
	if bytes == 0 {
		return batchWords
	}
	return int(bytes / 8)
}

// NewLinearOnDemand prepares a map whose diagonals each evaluation encodes, about batch bytes at a
// time. Each batch repeats the baby steps that it needs.
func NewLinearOnDemand(p *Params, m *LinearMap, batch int64) *Linear {
	return p.planLinear(m, m.basis(p), p.Scale(m.Level), p.Scale(m.Level-1), false, batchBudget(batch))
}

// EncodeInto gives the evaluator a buffer for diagonals that are encoded on demand. It makes its
// own if they do not fit.
func (e *Evaluator) EncodeInto(buffer []uint64) { e.slab = buffer }

// encodeBatch returns a batch's diagonals, which last until the next call.
func (e *Evaluator) encodeBatch(l *Linear, bt *batch) encodedBatch {
	if e.dry != nil {
		e.dry.encode(l, bt)
		return nil
	}
	if len(e.slab) < bt.words {
		e.slab = NewWords(bt.words)
	}
	if e.coders == nil {
		e.coders = make([]*encoder, e.team.Size())
	}
	return l.encode(e.team, e.coders, bt, e.slab)
}

// allStages returns the distinct stages of all periods. Their places here are their numbers.
func (b *Bootstrapper) allStages() []stage {
	var stages []stage
	for _, period := range b.spec.Periods {
		stages = append(stages, b.newStages(period)...)
	}
	return stages
}

// StageBytes returns the memory that each of the matrices takes if it is encoded ahead.
func (b *Bootstrapper) StageBytes() []int64 {
	var sizes []int64
	for _, s := range b.allStages() {
		var words int64
		for _, bt := range b.p.planStage(s, b.p.chain[s.level], true).batches {
			words += int64(bt.words)
		}
		sizes = append(sizes, 8*words)
	}
	return sizes
}

// EncodeExcept returns a bootstrapper like b that holds its matrices, but for those with the given
// numbers. Each use encodes those, about batch bytes at a time.
func (b *Bootstrapper) EncodeExcept(ctx context.Context, onDemand []int, batch int64, threads int) (*Bootstrapper, error) {
	team := parallel.NewTeam(threads)
	ready := b.holding(onDemand, batch, func(l *Linear) {
		if ctx.Err() == nil {
			l.encodeAhead(team)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return ready, nil
}

func (b *Bootstrapper) holding(onDemand []int, batch int64, encode func(*Linear)) *Bootstrapper {
	ready := *b
	ready.encoded, ready.batch = map[stage]*Linear{}, batch
	for i, s := range b.allStages() {
		if !slices.Contains(onDemand, i) {
			ready.encoded[s] = b.p.planStage(s, b.p.chain[s.level], true)
			encode(ready.encoded[s])
		}
	}
	return &ready
}

// stageOnDemand plans a stage that b does not hold.
func (e *Evaluator) stageOnDemand(b *Bootstrapper, s stage, under *basis) *Linear {
	l := e.p.planLinear(s.linearMap(), under, e.p.last(under), s.scale, false, batchBudget(b.batch))
	if e.dry != nil {
		e.dry.stage(l, slices.Index(b.allStages(), s))
	}
	return l
}

// Trim leaves to the collector the spare buffers beyond a number of bytes.
func (p *Params) Trim(keep int64) {
	p.limbs.mu.Lock()
	defer p.limbs.mu.Unlock()
	if surplus := len(p.limbs.items) - int(keep/p.limbBytes()); surplus > 0 {
		p.limbs.items = slices.Delete(p.limbs.items, 0, surplus)
	}
}

func (p *Params) limbBytes() int64 { return 8 * int64(p.n()) }
