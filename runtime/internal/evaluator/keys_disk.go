package evaluator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/reread"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// OpenKeys is ReadKeys for a file that stays open for as long as the keys are used. It checks the
// whole file, and loads only the keys that the memory plan does not leave on disk. Evaluations read
// the others, and fail if what they read has changed.
func OpenKeys(ctx context.Context, p *program.Program, file io.ReaderAt) (*Keys, error) {
	source, err := reread.New(file)
	if err != nil {
		return nil, err
	}
	in, header, err := p.ReadKeysHeader(source)
	if err != nil {
		return nil, err
	}
	if _, err := p.SelectKeys(header.Entries); err != nil {
		return nil, err
	}
	stored := make([]program.Key, len(header.Entries))
	for i, entry := range header.Entries {
		stored[i] = entry.Key
	}
	// wanted[i] lists the program's keys that come from record i.
	wanted := make([][]int, len(stored))
	for k, key := range p.Keys {
		i := p.Params.SmallestServing(stored, key)
		wanted[i] = append(wanted[i], k)
	}

	keys := &Keys{params: p.Params, owner: header.Owner, loaded: keySource{}}
	disk := &diskKeys{program: p, file: source, owner: header.Owner, records: map[int]keyRecord{}}
	for i, entry := range header.Entries {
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

// diskKeys is the keys of one client that stay in their file. It is safe for concurrent use once open.
type diskKeys struct {
	program *program.Program
	file    *reread.File
	owner   program.SecretID
	// records has a place in the program's Keys for its key.
	records map[int]keyRecord
}

type keyRecord struct {
	program.KeyEntry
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
		if program.Among(p.Memory.OnDisk, k) {
			d.records[k] = record
		} else {
			levels = append(levels, p.Keys[k].Level)
		}
	}
	if err := p.Params.BeginKeyRecord(in, d.owner, record.KeyEntry); err != nil {
		return err
	}
	var err error
	if part := record.Key; len(levels) == 1 {
		err = engine.CheckKey(p.Params.Engine, record.Key.ID(), in)
	} else {
		var key *engine.Key
		part.Level = slices.Max(levels)
		words := engine.NewWords(int(p.Params.KeyMemory(part) / 8))
		if key, err = engine.ReadKeyPart(p.Params.Engine, record.Key.ID(), part.Level, in, words, p.Memory.ThreadsFor(program.AllCores)); err == nil {
			loaded.add(p.Params, key)
		}
	}
	if err != nil {
		in.Corrupt("%s: %v", record.Key.Describe(), err)
	}
	return in.SkipRecord()
}

// read makes one of the program's keys in words, as far as a level.
func (d *diskKeys) read(k, level int, words []uint64) (key *engine.Key, err error) {
	params, record := d.program.Params, d.records[k]
	in := wire.NewReaderAt(d.file.Again(), wire.Keys, record.offset)
	if err = params.BeginKeyRecord(in, d.owner, record.KeyEntry); err == nil {
		key, err = engine.ReadKeyPart(params.Engine, record.Key.ID(), level, in, words, 1)
	}
	switch {
	case errors.Is(err, reread.ErrChanged):
		return nil, hint.Add(fmt.Errorf("reading the evaluation keys from disk: %w", err),
			"leave the key file as it is while the server uses it; restore it and load the keys again")
	case err != nil:
		return nil, fmt.Errorf("reading the evaluation keys from disk: %w", err)
	}
	return key, nil
}
