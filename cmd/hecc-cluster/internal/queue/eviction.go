package queue

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// keyGrace is how long a piece may wait for its record, an upload for its next part, and new keys for their first job.
const keyGrace = 30 * time.Second

// unnamed begins no client's name.
const unnamed = "~"

// clientName is "" for all those without one, since a credential costs nothing to make up.
func (r keysRecord) clientName() string {
	name, _, _ := strings.Cut(r.Holder, unnamed)
	return name
}

// putKeyPiece stores a piece of an upload. If the store is full, other keys make way, which their clients can upload again.
func (q *Queue) putKeyPiece(ctx context.Context, upload string, index int, piece []byte) (name string, err error) {
	limit := q.settings.KeyLimit()
	put := func() error {
		if err = q.checkKeyRoom(ctx, len(piece)); err == nil {
			name, err = q.keys.put(ctx, piece)
		}
		return err
	}
	if !errors.Is(put(), errNoRoom) || int64(index)*jobs.PartBytes+int64(len(piece)) > limit {
		return name, err
	}
	err = q.evicting(ctx, jobs.ClientName(ctx), func() error {
		for errors.Is(put(), errNoRoom) {
			// Each search reads every record, so it frees more than one piece needs.
			if err := q.evictKeys(ctx, upload, limit/16); err != nil {
				return err
			}
		}
		return err
	})
	return name, err
}

func (q *Queue) checkKeyRoom(ctx context.Context, bytes int) error {
	state, err := q.stateOf(ctx, q.keys.stream)
	// A piece has one subject for its description, and one for its chunks.
	if err == nil && (int64(state.Bytes)+int64(bytes) > q.settings.KeyLimit() || int(state.NumSubjects/2) >= q.settings.KeyPieces) {
		return errNoRoom
	}
	return err
}

// isJunk says that a file has had its last part, which alone is short, and cannot be the program's keys.
func (q *Queue) isJunk(f file) bool {
	return q.isTooShort(f) && f.Bytes < int64(len(f.Pieces))*jobs.PartBytes
}

// storedKeys is a key set or an upload.
type storedKeys struct {
	key     string
	record  *keysRecord
	pieces  []string
	written time.Time
}

// evictKeys deletes about so many bytes, but nothing of the upload with some key, and no keys that a job needs. It fails
// if it can delete nothing.
func (q *Queue) evictKeys(ctx context.Context, upload string, bytes int64) error {
	objects, err := q.keys.list(ctx)
	if err != nil {
		return err
	}
	var freed int64
	drop := func(pieces ...string) {
		for _, name := range pieces {
			if q.keys.delete(ctx, name) == nil {
				freed += max(int64(objects[name].Size), q.settings.KeyLimit()/int64(q.settings.KeyPieces))
			}
		}
	}
	sets, strays, err := q.listKeys(ctx, objects)
	if err != nil {
		return err
	}
	drop(strays...)
	queued, err := q.census(ctx)
	if err != nil {
		return err
	}
	hasOthers := slices.ContainsFunc(sets, func(s storedKeys) bool { return s.key != upload })
	sender, byName, byHolder := jobs.ClientName(ctx), map[string]int{}, map[string]int{}
	for _, s := range sets {
		byName[s.record.clientName()]++
		byHolder[s.record.Holder]++
	}
	// What serves no new job goes first, and then the oldest of whoever has most: by name, and within that by credential.
	rank := func(s storedKeys) int {
		switch name := s.record.clientName(); {
		case s.key == upload || queued.byKeys[strings.TrimPrefix(s.key, keysPrefix)] > 0:
			return 0
		case !s.record.current() || q.isJunk(s.record.File):
			return math.MaxInt
		case byName[name] < byName[sender]:
			return 0
		case byHolder[s.record.Holder] == 1 && time.Since(s.written) < keyGrace && (name != "" || sender == ""):
			return 0
		default:
			return byName[name]*len(sets) + byHolder[s.record.Holder]
		}
	}
	for freed < bytes && len(sets) > 0 {
		first := slices.MaxFunc(sets, func(a, b storedKeys) int { return cmp.Or(rank(a)-rank(b), b.written.Compare(a.written)) })
		if rank(first) == 0 {
			break
		}
		sets = slices.DeleteFunc(sets, func(s storedKeys) bool { return s.key == first.key })
		byName[first.record.clientName()]--
		byHolder[first.record.Holder]--
		unused, err := q.withdraw(ctx, first.key)
		if err != nil {
			return err
		}
		drop(slices.DeleteFunc(first.pieces, func(name string) bool { return !slices.Contains(unused, name) })...)
	}
	switch {
	case freed > 0:
		return nil
	case hasOthers:
		return errKeysInUse
	default:
		return errNoRoom
	}
}

// listKeys sorts the objects of the key store by their records. Strays have had none for a while.
func (q *Queue) listKeys(ctx context.Context, objects map[string]*jetstream.ObjectInfo) (sets []storedKeys, strays []string, err error) {
	// An upload becomes a key set before its record goes, so in this order its pieces are seen, and end up the set's.
	owners := map[string]*storedKeys{}
	for _, prefix := range []string{uploadPrefix, keysPrefix} {
		subjects, err := q.subjects(ctx, q.index, q.recordSubject(prefix+">"))
		if err != nil {
			return nil, nil, err
		}
		for subject := range subjects {
			s := &storedKeys{key: strings.TrimPrefix(subject, q.recordSubject(""))}
			if s.record, err = lookUp[keysRecord](ctx, q, s.key); err != nil && !errors.Is(err, ErrDamaged) {
				return nil, nil, err
			} else if s.record != nil {
				for _, name := range s.record.File.Pieces {
					owners[name] = s
				}
			}
		}
	}
	var found []*storedKeys
	for name, object := range objects {
		s := owners[name]
		if s == nil {
			if object.Deleted || time.Since(object.ModTime) > keyGrace {
				strays = append(strays, name)
			}
			continue
		}
		if s.pieces = append(s.pieces, name); len(s.pieces) == 1 {
			found = append(found, s)
		}
		if object.ModTime.After(s.written) {
			s.written = object.ModTime
		}
	}
	for _, s := range found {
		sets = append(sets, *s)
	}
	return sets, strays, nil
}
