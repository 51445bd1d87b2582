package runtime

import (
	"context"
	"fmt"
	"io"
	goruntime "runtime"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// keygenMemory bounds the keys that WriteKeys holds at once, unless two of them take more.
const keygenMemory = 768 << 20

// WriteKeys generates the evaluation keys on all cores and streams them to w. They are public, and
// serve every program with the same parameters that needs no others.
func (p *Program) WriteKeys(ctx context.Context, w io.Writer, sk *SecretKey) error {
	secret, err := p.expand(sk)
	if err != nil {
		return err
	}
	header := keysHeader{parameters: p.params.literal, distribution: uniformTernary, owner: sk.id}
	largest := int64(1)
	for _, key := range p.spec.Keys {
		header.entries = append(header.entries, p.params.entryFor(key))
		largest = max(largest, p.params.KeyBytes(key))
	}
	out := wire.NewWriter(w, wire.Keys)
	if err := header.write(out); err != nil {
		return err
	}

	// Each key in the queue has a goroutine. One more than the cores keeps them busy during a write.
	window := int(min(int64(goruntime.GOMAXPROCS(0)+1), max(2, keygenMemory/largest)))
	var queue []chan []byte
	defer func() {
		for _, unfinished := range queue {
			<-unfinished
		}
	}()
	var spare []byte
	for i, key := range p.spec.Keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, next := range p.spec.Keys[i+len(queue) : min(i+window, len(p.spec.Keys))] {
			buffer, done := spare, make(chan []byte, 1)
			go func() { done <- engine.AppendKey(buffer, p.params.engine, secret, next.id()) }()
			queue, spare = append(queue, done), nil
		}
		content := <-queue[0]
		queue, spare = queue[1:], content[:0]
		if err := writeKeyRecord(out, sk.id, key, content); err != nil {
			return err
		}
	}
	return out.Close()
}

// Keys holds one client's evaluation keys. Concurrent evaluations can share it.
type Keys struct {
	params *Parameters
	owner  secretID
	loaded keySource
	// disk is nil unless some keys stay in their file.
	disk *diskKeys
}

// ReadKeys loads the keys that the program needs from what WriteKeys wrote, and passes over any others.
// It holds them all in memory, whatever the memory plan says: OpenKeys follows the plan.
func (p *Program) ReadKeys(ctx context.Context, r io.Reader) (*Keys, error) {
	in, header, err := p.openKeys(r)
	if err != nil {
		return nil, err
	}
	selected, err := p.selectKeys(header.entries)
	if err != nil {
		return nil, err
	}
	keys := &Keys{params: p.params, owner: header.owner, loaded: keySource{}}
	for i, entry := range header.entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !selected[i] {
			in.BeginRecord()
			if err := in.SkipRecord(); err != nil {
				return nil, err
			}
			continue
		}
		key, err := p.params.readKeyRecord(in, header.owner, entry)
		if err != nil {
			return nil, err
		}
		keys.loaded.add(p.params, key)
	}
	if err := in.Close(); err != nil {
		return nil, err
	}
	return keys, nil
}

// keySource maps each use of a key to the smallest loaded key that serves it.
type keySource map[Key]*engine.Key

func (s keySource) add(params *Parameters, key *engine.Key) {
	have := keyOf(key.ID())
	for use := have; use.Level >= 0; use.Level-- {
		if old := s[use]; params.serves(have, use) && (old == nil || old.ID().Level > have.Level) {
			s[use] = key
		}
	}
}

// Key implements engine.KeySource.
func (s keySource) Key(id engine.KeyID) (*engine.Key, error) {
	key := s[keyOf(id)]
	if key == nil {
		return nil, fmt.Errorf("%s is not among the evaluation keys", keyOf(id).describe())
	}
	return key, nil
}
