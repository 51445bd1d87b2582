package engine

import (
	"context"

	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// The baby steps are never whole in memory. A rotation maps each aligned tile of a half to another,
// so one tile of all of them is made in the cache, multiplied by every diagonal, and forgotten.
const (
	tileWords = 320 << 10 / 8 // what the tiles of all baby steps may take
	minTile   = 32
	maxTile   = 1024
	// tileRows is the two halves of two polynomials. Row 2·half + c belongs to polynomial c.
	tileRows = 4
)

// argument is a ciphertext that a linear map takes, with its digits once a rotation needs them.
type argument struct {
	pair   pair
	digits decomposition
}

// sweep is the baby steps and the inner sums of one batch.
type sweep struct {
	l         *Linear
	batch     *batch
	diagonals encodedBatch
	arguments []argument
	used      []usage    // for each argument
	keys      []*Key     // for each baby step that rotates
	indices   [][]uint32 // likewise
	tile      int
	families  [][]int
	inner     []pair // for each group
}

type usage struct{ rotated, unrotated bool }

// source is one limb of an argument, as the baby steps read it.
type source struct {
	digits [][]uint64
	// raised is the limb times the special primes, where the sums are extended. Nil stands for zero.
	raised [2][]uint64
	buffer poly
}

// babySteps returns, for each group of a batch, the sum of its diagonals times their baby steps.
func (e *Evaluator) babySteps(ctx context.Context, l *Linear, bt *batch, arguments []argument) ([]pair, error) {
	p := e.p
	s := &sweep{
		l: l, batch: bt, diagonals: bt.diagonals, arguments: arguments, used: make([]usage, len(arguments)),
		keys: make([]*Key, len(bt.babies)), indices: make([][]uint32, len(bt.babies)), tile: min(maxTile, p.Slots()),
		families: l.families(bt),
	}
	for k, b := range bt.babies {
		id, needed := l.m.babyKey(b.step, l.basis.keyLevel)
		if !needed {
			s.used[b.in].unrotated = true
			continue
		}
		var err error
		if s.keys[k], err = e.key(id); err != nil {
			return nil, err
		}
		s.indices[k], s.used[b.in].rotated = p.rotation(b.step), true
		if a := &arguments[b.in]; a.digits.rows == nil {
			a.digits = e.decompose(a.pair[1], l.basis, l.switching().digits)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.diagonals == nil {
		s.diagonals = e.encodeBatch(l, bt)
	}
	for s.tile > minTile && len(bt.babies)*tileRows*s.tile > tileWords {
		s.tile /= 2
	}
	for range bt.terms {
		s.inner = append(s.inner, p.newPair(l.primes))
	}
	// With few workers, each takes a limb and keeps its digits in its own cache. The limbs that are
	// left over, which may be all, are shared out by tiles.
	workers := e.team.Size()
	whole := len(l.primes) / workers * workers
	e.team.For(whole, func(worker, task int) {
		j := len(l.primes) - 1 - task // the last primes are the widest, and take longest
		sources := s.sources(j)
		s.tiles(&e.workers[worker], sources, j, 0, p.Slots()/s.tile)
		s.free(sources)
	})
	e.shareLimbs(s, len(l.primes)-whole)
	e.returnKeys(s.keys...)
	return s.inner, nil
}

// shareLimbs sweeps the first few limbs, with all workers in each.
func (e *Evaluator) shareLimbs(s *sweep, count int) {
	sources := make([][]source, count)
	e.team.For(len(sources), func(_, k int) { sources[k] = s.sources(k) })
	tiles := e.p.Slots() / s.tile
	parts := min(tiles, e.team.Size())
	e.team.For(len(sources)*parts, func(worker, task int) {
		k, part := task/parts, task%parts
		s.tiles(&e.workers[worker], sources[k], k, part*tiles/parts, (part+1)*tiles/parts)
	})
	for _, limb := range sources {
		s.free(limb)
	}
}

// sources prepares the arguments modulo working prime j.
func (s *sweep) sources(j int) []source {
	p, b, i := s.l.p, s.l.basis, s.l.primes[j]
	sources := make([]source, len(s.arguments))
	for in, a := range s.arguments {
		src, used := &sources[in], s.used[in]
		if !s.l.extended() {
			src.raised = [2][]uint64{a.pair[0][i], a.pair[1][i]}
			continue
		}
		src.buffer = p.newRows(0)
		if used.rotated {
			for range a.digits.rows {
				src.buffer = append(src.buffer, p.newLimb())
			}
			src.digits = a.digits.extend(make([][]uint64, 0, len(src.buffer)), src.buffer, j)
		}
		for c := range src.raised {
			if m := p.modulus(i); j < len(b.primes) && (used.unrotated || used.rotated && c == 0) {
				src.raised[c] = p.newLimb()
				src.buffer = append(src.buffer, src.raised[c])
				m.Combine(src.raised[c], 0, a.pair[c][i:i+1], b.switching().raise[j:j+1], m.Bits())
			}
		}
	}
	return sources
}

func (s *sweep) free(sources []source) {
	for _, src := range sources {
		s.l.p.free(src.buffer)
	}
}

// tiles computes the tiles [first, end) of every inner sum modulo working prime j.
func (s *sweep) tiles(w *worker, sources []source, j, first, end int) {
	p, i, tile := s.l.p, s.l.primes[j], s.tile
	if s.families != nil && p.modulus(i).CanMix((end-first)*tile) {
		s.mix(w, sources, j, first*tile, end*tile)
		return
	}
	// The margin keeps the baby steps out of each other's cache sets.
	size := tileRows*tile + kernel.Block
	buffer := p.newTiles((len(s.batch.babies) + 1) * size)
	defer p.tiles.put(buffer)
	scratch := buffer[len(s.batch.babies)*size:]
	for at := first * tile; at < end*tile; at += tile {
		for k, b := range s.batch.babies {
			s.babyTile(buffer[k*size:], scratch, &sources[b.in], k, i, at)
		}
		for g, terms := range s.batch.terms {
			w.x, w.y = w.x[:0], w.y[:0]
			for _, k := range terms {
				w.x = append(w.x, buffer[k*size:][:size])
			}
			for row := range tileRows {
				w.y = append(w.y, s.inner[g][row%2][i][row/2*p.Slots()+at:][:tile])
			}
			rows := tileRows / s.l.halves
			for half := range s.l.halves {
				s.diagonals[g][j][half].MulRows(w.y[half*rows:][:rows], w.x, half*rows*tile, tile, at)
			}
		}
	}
}

// babyTile sets dst to the rows of baby step k modulo a prime, from column at.
func (s *sweep) babyTile(dst, scratch []uint64, src *source, k, prime, at int) {
	p, tile := s.l.p, s.tile
	if s.keys[k] == nil {
		for row := range tileRows {
			if limb, out := src.raised[row%2], dst[row*tile:][:tile]; limb != nil {
				copy(out, limb[row/2*p.Slots()+at:])
			} else {
				clear(out)
			}
		}
		return
	}
	m, index := p.modulus(prime), s.indices[k][at:at+tile]
	product := [2][]uint64{scratch[:tile], scratch[tile : 2*tile]}
	for half := range 2 {
		from := half*p.Slots() + int(index[0])&^(tile-1)
		var add [2][]uint64
		if src.raised[0] != nil {
			add[0] = src.raised[0][from:]
		}
		// The tiles of the keys lie far apart, so each product prefetches for the next.
		next, nextFrom := k, from+p.Slots()
		if half == 1 && k+1 < len(s.keys) && s.keys[k+1] != nil {
			next, nextFrom = k+1, int(s.indices[k+1][at])&^(tile-1)
		} else if half == 1 {
			nextFrom = from
		}
		key := s.keys[k].limbs[prime].Before(from, &s.keys[next].limbs[prime], nextFrom)
		s.l.switching().mulKey(product, add, src.digits, &key, from)
		for c, x := range product {
			m.Permute(dst[(2*half+c)*tile:][:tile], x, index)
		}
	}
}
