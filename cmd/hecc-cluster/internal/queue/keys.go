package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// MostKeyBytes bounds a key file, so that the list of its pieces fits in the default max_payload.
const MostKeyBytes = 48 << 30

// currentKeys returns the record of an upload or a key set, unless its time is over.
func (q *Queue) currentKeys(ctx context.Context, key string) (*keysRecord, error) {
	r, err := lookUp[keysRecord](ctx, q, key)
	if errors.Is(err, ErrDamaged) {
		// A new upload then mends it.
		return nil, q.forget(ctx, key, (*keysRecord).current)
	}
	if err != nil || !r.current() {
		return nil, err
	}
	return r, nil
}

// forget deletes a record, unless it is one to keep. KeyValue.Delete would leave a marker, which every eviction would look up.
func (q *Queue) forget(ctx context.Context, key string, isKept func(*keysRecord) bool) error {
	return q.persist(ctx, func(ctx context.Context) error {
		r, revision, err := read[keysRecord](ctx, q, key)
		if err != nil && !errors.Is(err, ErrDamaged) {
			return err
		} else if revision == 0 || isKept(r) {
			return nil
		}
		return q.index.Purge(ctx, jetstream.WithPurgeSubject(q.recordSubject(key)), jetstream.WithPurgeSequence(revision+1))
	})
}

// FindKeys returns jobs.ErrUnknownKeys unless a key set would outlive a job that is accepted now.
func (q *Queue) FindKeys(ctx context.Context, name string) error {
	r, err := q.currentKeys(ctx, keysPrefix+name)
	if err == nil && r == nil {
		return jobs.ErrUnknownKeys
	}
	return err
}

// DeleteKeys withdraws a key set from new jobs. If an accepted job needs it, it stays until it expires.
func (q *Queue) DeleteKeys(ctx context.Context, name string) error {
	unused, err := q.withdraw(ctx, keysPrefix+name)
	q.keys.remove(unused...)
	return err
}

// WithdrawKeys withdraws a key set from new jobs, and leaves its pieces. It is for workers, which know nothing of holds.
func (q *Queue) WithdrawKeys(ctx context.Context, name string) error {
	_, err := q.expire(ctx, keysPrefix+name)
	return err
}

// expire ends the time of the key set or upload with some key.
func (q *Queue) expire(ctx context.Context, key string) (*keysRecord, error) {
	return modify(ctx, q, key, func(r *keysRecord, _ uint64) *keysRecord {
		if !r.current() {
			return nil
		}
		r.Until = time.Time{}
		return r
	})
}

// withdraw is expire that returns the pieces, unless something needs them.
func (q *Queue) withdraw(ctx context.Context, key string) (unused []string, err error) {
	r, err := q.expire(ctx, key)
	if err != nil || r == nil {
		return nil, err
	}
	// A hold ends only after what it was for can be seen, so it is looked for first.
	name := key[strings.LastIndex(key, ".")+1:]
	if isHeld, err := q.isHeld(ctx, name); err != nil || isHeld {
		return nil, err
	}
	if strings.HasPrefix(key, uploadPrefix) {
		// A call that finishes the upload may have given its pieces to the key set.
		set, err := lookUp[keysRecord](ctx, q, keysPrefix+name)
		if err != nil || set != nil && slices.ContainsFunc(set.File.Pieces, func(piece string) bool { return slices.Contains(r.File.Pieces, piece) }) {
			return nil, err
		}
	} else if queued, err := q.census(ctx); err != nil || queued.byKeys[name] > 0 {
		return nil, err
	} else if !q.isTooShort(r.File) {
		// A server may have these keys, and its next worker finds them by their record.
		return r.File.Pieces, nil
	}
	return r.File.Pieces, q.forget(ctx, key, (*keysRecord).current)
}

// KeyNames lists the key sets that have been uploaded and have not expired.
func (q *Queue) KeyNames(ctx context.Context) (names []string, err error) {
	subjects, err := q.subjects(ctx, q.index, q.recordSubject(keysPrefix+"*"))
	for subject := range subjects {
		if name := strings.TrimPrefix(subject, q.recordSubject(keysPrefix)); hashPattern.MatchString(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// OpenKeys opens the key file of an accepted job.
func (q *Queue) OpenKeys(ctx context.Context, name string) (*Reader, error) {
	r, err := lookUp[keysRecord](ctx, q, keysPrefix+name)
	if err != nil {
		return nil, err
	}
	if r == nil || r.File.SHA256 != name {
		return nil, damaged("the record of a job's keys is missing, or is that of others")
	}
	return q.keys.open(ctx, r.File)
}

// Parts counts the stored parts of an upload.
func (q *Queue) Parts(ctx context.Context, upload jobs.Ref) (int, error) {
	r, err := q.currentKeys(ctx, uploadPrefix+upload.String())
	if r == nil {
		return 0, err
	}
	return len(r.File.Pieces), nil
}

// PutPart adds the next part to an upload, and ignores one that it has.
func (q *Queue) PutPart(ctx context.Context, upload jobs.Ref, index int, part io.Reader) error {
	ctx = onConnection(ctx, q.connection())
	key, until := uploadPrefix+upload.String(), time.Now().Add(q.settings.KeyRetention)
	if parts, err := q.Parts(ctx, upload); err != nil || index < parts {
		return err
	} else if index > parts {
		return jobs.ErrBadUpload
	}
	piece, err := readPiece(part, jobs.PartBytes)
	if err != nil {
		return err
	}
	name, err := q.putKeyPiece(ctx, key, index, piece)
	if err != nil {
		return err
	}
	r, err := modify(ctx, q, key, func(r *keysRecord, _ uint64) *keysRecord {
		if !r.current() {
			r = &keysRecord{Version: version, Until: until, Holder: cmp.Or(jobs.ClientName(ctx), unnamed+upload.Owner)}
		}
		if len(r.File.Pieces) != index {
			return nil
		}
		return r.with(name, piece)
	})
	if err != nil || r.current() && slices.Contains(r.File.Pieces, name) {
		return err
	}
	// A repeat of this call came first, or the upload has been discarded.
	if q.keys.remove(name); r.current() && index < len(r.File.Pieces) {
		return nil
	}
	return jobs.ErrBadUpload
}

// with returns an upload that is longer by one piece.
func (r keysRecord) with(name string, piece []byte) *keysRecord {
	hash := sha256.New()
	// After a damaged state the hash is wrong, and the upload is refused at its end.
	_ = hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(r.Hash)
	hash.Write(piece)
	r.Hash, _ = hash.(encoding.BinaryMarshaler).MarshalBinary()
	r.File = file{hex.EncodeToString(hash.Sum(nil)), r.File.Bytes + int64(len(piece)), append(r.File.Pieces, name)}
	return &r
}

// FinishUpload makes an upload a key set if it has the hash that names it. If it has all its parts
// and another hash, it is discarded.
func (q *Queue) FinishUpload(ctx context.Context, upload jobs.Ref, parts int) error {
	ctx, key := onConnection(ctx, q.connection()), uploadPrefix+upload.String()
	var isSpoilt bool
	err := q.holding(ctx, upload.ID, func(ctx context.Context) error {
		r, err := q.currentKeys(ctx, key)
		if r == nil {
			return err
		} else if len(r.File.Pieces) < parts {
			return jobs.ErrBadUpload
		} else if isSpoilt = len(r.File.Pieces) > parts || r.File.SHA256 != upload.ID; isSpoilt {
			return nil
		}
		r.Hash = nil
		_, err = modify(ctx, q, keysPrefix+upload.ID, func(old *keysRecord, _ uint64) *keysRecord {
			// Jobs that have been accepted count on the longer life.
			if old.current() {
				return nil
			}
			return r
		})
		return err
	})
	if err != nil {
		return err
	} else if isSpoilt {
		unused, err := q.withdraw(ctx, key)
		if err != nil {
			return err
		}
		q.keys.remove(unused...)
	}
	if err := q.forget(ctx, key, func(*keysRecord) bool { return false }); err != nil {
		return err
	}
	if err = q.FindKeys(ctx, upload.ID); errors.Is(err, jobs.ErrUnknownKeys) {
		return jobs.ErrBadUpload
	}
	return err
}
