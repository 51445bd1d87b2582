package queue

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/jobs"
)

// file says which pieces make up a key file, an input or a result.
type file struct {
	SHA256 string   `json:"sha256"`
	Bytes  int64    `json:"bytes"`
	Pieces []string `json:"pieces"`
}

func (f file) valid() bool {
	return hashPattern.MatchString(f.SHA256) && f.Bytes >= int64(len(f.Pieces)) && f.Bytes <= int64(len(f.Pieces))*jobs.PartBytes &&
		!slices.ContainsFunc(f.Pieces, func(name string) bool { return !piecePattern.MatchString(name) })
}

// hashOf returns the hash in a piece's name, which spares a file of one piece from being hashed twice.
func hashOf(piece string) string { return piece[:2*sha256.Size] }

// readPiece reads up to a piece, of a file that has at most limit bytes. It is empty at the end.
func readPiece(r io.Reader, limit int64) ([]byte, error) {
	piece := bytes.NewBuffer(make([]byte, 0, min(limit, jobs.PartBytes)+bytes.MinRead))
	_, err := piece.ReadFrom(io.LimitReader(r, jobs.PartBytes))
	return piece.Bytes(), err
}

// write stores what a reader gives, which is at most limit bytes, and holds one piece at a time.
func (s *store) write(ctx context.Context, r io.Reader, limit int64) (f file, err error) {
	hash := sha256.New()
	for more := true; more; {
		var name string
		piece, err := readPiece(r, limit-f.Bytes)
		if more = len(piece) == jobs.PartBytes; err == nil && len(piece) > 0 {
			name, err = s.put(ctx, piece)
			f.Pieces = append(f.Pieces, name)
		}
		if err != nil {
			s.remove(f.Pieces...)
			return file{}, err
		}
		if f.Bytes += int64(len(piece)); len(f.Pieces) == 1 && f.Bytes < jobs.PartBytes {
			f.SHA256 = hashOf(name)
			return f, nil
		}
		hash.Write(piece)
	}
	f.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return f, nil
}

// Reader gives a stored file, and holds one piece at a time. It gives no byte of a piece before
// that has passed its check, nor of the last before the whole file has.
type Reader struct {
	ctx   context.Context
	store *store
	file  file
	// hash and seen cover the first fetched pieces, and unread is the end of the last of them.
	hash    hash.Hash
	seen    int64
	fetched int
	unread  []byte
}

// open fetches the first piece, so that a small file fails before any use.
func (s *store) open(ctx context.Context, f file) (*Reader, error) {
	r := &Reader{ctx: ctx, store: s, file: f, hash: sha256.New()}
	if err := r.fetch(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return r, nil
}

// Size returns the file's length.
func (r *Reader) Size() int64 { return r.file.Bytes }

func (r *Reader) Read(b []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.fetch(); err != nil {
			return 0, err
		}
	}
	n := copy(b, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *Reader) isAtEnd() bool {
	return r.seen == r.file.Bytes && len(r.unread) == 0 && r.sum() == r.file.SHA256
}

func (r *Reader) sum() string {
	if len(r.file.Pieces) == 1 {
		return hashOf(r.file.Pieces[0])
	}
	return hex.EncodeToString(r.hash.Sum(nil))
}

func (r *Reader) fetch() error {
	var piece []byte
	if r.fetched < len(r.file.Pieces) {
		var err error
		if piece, err = r.store.get(r.ctx, r.file.Pieces[r.fetched]); err != nil {
			return err
		}
		if len(r.file.Pieces) > 1 {
			r.hash.Write(piece)
		}
		r.seen += int64(len(piece))
		r.fetched++
	}
	last := r.fetched == len(r.file.Pieces)
	if last != (r.seen >= r.file.Bytes) || last && (r.seen != r.file.Bytes || r.sum() != r.file.SHA256) {
		return damaged("the objects of a file do not have its length or its hash")
	}
	if r.unread = piece; last && len(piece) == 0 {
		return io.EOF
	}
	return nil
}
