package evaluator

import (
	"context"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// Keys holds one client's evaluation keys. Concurrent evaluations can share it.
type Keys struct {
	params *program.Parameters
	owner  program.SecretID
	loaded keySource
	// disk is nil unless some keys stay in their file.
	disk *diskKeys
}

// ReadKeys loads the keys that the program needs from a key file, and passes over any others.
// It holds them all in memory, whatever the memory plan says: OpenKeys follows the plan.
func ReadKeys(ctx context.Context, p *program.Program, r io.Reader) (*Keys, error) {
	in, header, err := p.ReadKeysHeader(r)
	if err != nil {
		return nil, err
	}
	selected, err := p.SelectKeys(header.Entries)
	if err != nil {
		return nil, err
	}
	keys := &Keys{params: p.Params, owner: header.Owner, loaded: keySource{}}
	for i, entry := range header.Entries {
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
		key, err := p.Params.ReadKeyRecord(in, header.Owner, entry)
		if err != nil {
			return nil, err
		}
		keys.loaded.add(p.Params, key)
	}
	if err := in.Close(); err != nil {
		return nil, err
	}
	return keys, nil
}

// Loaded names the key in memory that serves each use.
func (k *Keys) Loaded() (ids []engine.KeyID) {
	for _, key := range k.loaded {
		ids = append(ids, key.ID())
	}
	return ids
}

// keySource maps each use of a key to the smallest loaded key that serves it.
type keySource map[program.Key]*engine.Key

func (s keySource) add(params *program.Parameters, key *engine.Key) {
	have := program.KeyOf(key.ID())
	for use := have; use.Level >= 0; use.Level-- {
		if old := s[use]; params.Serves(have, use) && (old == nil || old.ID().Level > have.Level) {
			s[use] = key
		}
	}
}

// Key implements engine.KeySource.
func (s keySource) Key(id engine.KeyID) (*engine.Key, error) {
	key := s[program.KeyOf(id)]
	if key == nil {
		return nil, fmt.Errorf("%s is not among the evaluation keys", program.KeyOf(id).Describe())
	}
	return key, nil
}
