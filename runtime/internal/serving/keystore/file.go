package keystore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// ErrTampered is matched by the error for a key file that does not match its name.
var ErrTampered = errors.New("the evaluation keys were changed on the server's disk")

// File is a key set that is open for evaluations.
type File struct {
	Keys *runtime.Keys
	file *os.File
}

// Close closes the file, once no evaluation uses the keys.
func (f *File) Close() { _ = f.file.Close() }

// Get opens a stored key set, unless its file does not match its name.
func (s *Store) Get(ctx context.Context, p *runtime.Program, name protocol.Digest) (*File, error) {
	file, err := os.Open(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrUnknown
	} else if err != nil {
		return nil, err
	}
	source := &firstReading{disk: io.NewSectionReader(file, 0, s.limits.SetBytes), hash: sha256.New()}
	keys, openErr := p.OpenKeys(ctx, source)
	// The digest also tells a file that was changed from one that was uploaded so.
	digest, err := source.finish(ctx)
	switch {
	case err != nil:
	case digest != name:
		err = fmt.Errorf("%w: the file no longer has the SHA-256 that names it", ErrTampered)
	case openErr != nil:
		err = InvalidError{openErr}
	default:
		return &File{keys, file}, nil
	}
	_ = file.Close()
	return nil, err
}

// OpenKeys is Program.OpenKeys that also returns the SHA-256 of the very bytes that the keys came from.
func OpenKeys(ctx context.Context, p *runtime.Program, file io.ReaderAt, progress io.Writer) (*runtime.Keys, protocol.Digest, error) {
	source := &firstReading{disk: file, hash: sha256.New(), progress: progress}
	keys, err := p.OpenKeys(ctx, source)
	if err != nil {
		return nil, protocol.Digest{}, err
	}
	digest, err := source.finish(ctx)
	return keys, digest, err
}

// firstReading hashes a file while Program.OpenKeys reads it in order. The runtime checks every
// later read against that first one, so the digest holds for those too. Hashing in a pass of its
// own would let the host change the file in between.
type firstReading struct {
	disk     io.ReaderAt
	progress io.Writer
	// hash is nil once the first reading is over.
	hash   hash.Hash
	hashed int64
}

func (r *firstReading) ReadAt(b []byte, offset int64) (int, error) {
	if r.hash == nil {
		return r.disk.ReadAt(b, offset)
	}
	if offset != r.hashed {
		return 0, errors.New("the key file was not read in order")
	}
	n, err := r.disk.ReadAt(b, offset)
	r.hash.Write(b[:n])
	r.hashed += int64(n)
	if r.progress != nil {
		_, _ = r.progress.Write(b[:n])
	}
	return n, err
}

func (r *firstReading) finish(ctx context.Context) (protocol.Digest, error) {
	if err := ctx.Err(); err != nil {
		return protocol.Digest{}, err
	}
	if _, err := io.Copy(r.hash, io.NewSectionReader(r.disk, r.hashed, math.MaxInt64-r.hashed)); err != nil {
		return protocol.Digest{}, err
	}
	digest := protocol.Digest(r.hash.Sum(nil))
	r.hash = nil
	return digest, nil
}
