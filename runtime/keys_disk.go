package runtime

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/reread"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// OpenKeys is ReadKeys for a file that stays open for as long as the keys are used. It checks the
// whole file, and loads only the keys that the memory plan does not leave on disk. Evaluations read
// the others, and fail if what they read has changed.
func (p *Program) OpenKeys(ctx context.Context, file io.ReaderAt) (*Keys, error) {
	source, err := reread.New(file)
	if err != nil {
		return nil, err
	}
	in, header, err := p.openKeys(source)
	if err != nil {
		return nil, err
	}
	if _, err := p.selectKeys(header.entries); err != nil {
		return nil, err
	}
	stored := make([]Key, len(header.entries))
	for i, entry := range header.entries {
		stored[i] = entry.key
	}
	// wanted[i] lists the program's keys that come from record i.
	wanted := make([][]int, len(stored))
	for k, key := range p.spec.Keys {
		i := p.params.smallestServing(stored, key)
		wanted[i] = append(wanted[i], k)
	}

	keys := &Keys{params: p.params, owner: header.owner, loaded: keySource{}}
	disk := &diskKeys{program: p, file: source, owner: header.owner, records: map[int]keyRecord{}}
	for i, entry := range header.entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := disk.open(in, keyRecord{entry, in.Offset()}, wanted[i], keys.loaded); err != nil {
			return nil, err
		}
	}
	if err := in.Close(); err != nil {
		return nil, err
	}
	if len(disk.records) > 0 {
		keys.disk = disk
	}
	return keys, nil
}

// smallestServing returns the place of the lowest key that can stand for need, or -1.
func (p *Parameters) smallestServing(keys []Key, need Key) int {
	best := -1
	for i, key := range keys {
		if p.serves(key, need) && (best < 0 || key.Level < keys[best].Level) {
			best = i
		}
	}
	return best
}

// diskKeys is the keys of one client that stay in their file. It is safe for concurrent use once open.
type diskKeys struct {
	program *Program
	file    *reread.File
	owner   secretID
	// records has a place in the program's Keys for its key.
	records map[int]keyRecord
}

type keyRecord struct {
	keyEntry
	offset int64
}

// open reads the next record, which serves the given keys of the program. It loads as much of it as
// those that are not left on disk need.
func (d *diskKeys) open(in *wire.Reader, record keyRecord, wanted []int, loaded keySource) error {
	p := d.program
	if len(wanted) == 0 {
		in.BeginRecord()
		return in.SkipRecord()
	}
	levels := []int{-1}
	for _, k := range wanted {
		if among(p.spec.Memory.OnDisk, k) {
			d.records[k] = record
		} else {
			levels = append(levels, p.spec.Keys[k].Level)
		}
	}
	if err := p.params.beginKeyRecord(in, d.owner, record.keyEntry); err != nil {
		return err
	}
	var err error
	if part := record.key; len(levels) == 1 {
		err = engine.CheckKey(p.params.engine, record.key.id(), in)
	} else {
		var key *engine.Key
		part.Level = slices.Max(levels)
		words := engine.NewWords(int(p.params.KeyMemory(part) / 8))
		if key, err = engine.ReadKeyPart(p.params.engine, record.key.id(), part.Level, in, words, p.spec.Memory.threads(allCores)); err == nil {
			loaded.add(p.params, key)
		}
	}
	if err != nil {
		in.Corrupt("%s: %v", record.key.describe(), err)
	}
	return in.SkipRecord()
}

// read makes one of the program's keys in words, as far as a level.
func (d *diskKeys) read(k, level int, words []uint64) (key *engine.Key, err error) {
	params, record := d.program.params, d.records[k]
	in := wire.NewReaderAt(d.file.Again(), wire.Keys, record.offset)
	if err = params.beginKeyRecord(in, d.owner, record.keyEntry); err == nil {
		key, err = engine.ReadKeyPart(params.engine, record.key.id(), level, in, words, 1)
	}
	switch {
	case errors.Is(err, reread.ErrChanged):
		return nil, fmt.Errorf("reading the evaluation keys from disk: %w"+
			"\n  hint: leave the key file as it is while the server uses it; restore it and load the keys again", err)
	case err != nil:
		return nil, fmt.Errorf("reading the evaluation keys from disk: %w", err)
	}
	return key, nil
}
