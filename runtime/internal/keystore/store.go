// Package keystore keeps clients' evaluation keys on a disk that is not trusted. A file's name is
// its SHA-256, so the store needs no secret, and outlives a change of the enclave's sealing key.
package keystore

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/protocol"
)

const (
	storedSuffix  = ".keys"
	partialSuffix = ".partial"
	// Each system call leaves the enclave, so writes are large.
	writeSize = 1 << 20
)

// ErrUnknown is the error for a key set that the store does not have.
var ErrUnknown = errors.New("the server does not have these evaluation keys")

// FullError says that the store has no place for another key set.
type FullError struct {
	Limit int
	// Wait is how long it is until a place may be free.
	Wait time.Duration
}

func (e FullError) Error() string {
	return fmt.Sprintf("the server already stores its limit of %d key sets", e.Limit)
}

// InvalidError says that an upload is not the file that it should be.
type InvalidError struct{ error }

func (e InvalidError) Unwrap() error { return e.error }

// Limits bound a store.
type Limits struct {
	Sets     int
	SetBytes int64
	// Retention is how long an unused key set is safe from making way for another.
	Retention time.Duration
}

// Store is a folder of key files, which one process owns. It is safe for concurrent use.
type Store struct {
	dir    string
	limits Limits

	mu        sync.Mutex
	lastUse   map[protocol.Digest]time.Time
	uploading int
}

// Open makes the folder if need be, and removes what interrupted uploads left in it.
func Open(dir string, limits Limits) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := syncDir(filepath.Dir(dir)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, limits: limits, lastUse: map[protocol.Digest]time.Time{}}
	for _, entry := range entries {
		stem, _, _ := strings.Cut(entry.Name(), ".")
		switch name, err := protocol.ParseDigest(stem); {
		case err != nil:
		case entry.Name() == stem+storedSuffix:
			s.lastUse[name] = time.Now()
		case strings.HasSuffix(entry.Name(), partialSuffix):
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *Store) path(name protocol.Digest) string {
	return filepath.Join(s.dir, name.String()+storedSuffix)
}

// Touch reports whether a key set is stored, and counts that as a use.
func (s *Store) Touch(name protocol.Digest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, stored := s.lastUse[name]
	if stored {
		s.lastUse[name] = time.Now()
	}
	return stored
}

// Len returns the number of stored key sets.
func (s *Store) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.lastUse)
}

// Put stores a key file as it streams through check, which must read it to its end. Once Put has
// succeeded the file survives a crash. Until then no part of it has the name.
func (s *Store) Put(name protocol.Digest, r io.Reader, check func(io.Reader) error) (err error) {
	if err := s.reserve(); err != nil {
		return err
	}
	partial := filepath.Join(s.dir, name.String()+"."+rand.Text()+partialSuffix)
	defer func() {
		if err != nil {
			_ = os.Remove(partial)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.uploading--; err == nil {
			s.lastUse[name] = time.Now()
		}
	}()
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(receive(file, name, r, check), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial, s.path(name)); err != nil {
		return err
	}
	return syncDir(s.dir)
}

func receive(file *os.File, name protocol.Digest, r io.Reader, check func(io.Reader) error) error {
	hash, disk := sha256.New(), bufio.NewWriterSize(file, writeSize)
	checkErr := check(io.TeeReader(r, io.MultiWriter(hash, disk)))
	// A failed write sticks, and is then why the check failed.
	if err := disk.Flush(); err != nil {
		return err
	}
	if checkErr != nil {
		return InvalidError{checkErr}
	}
	if found := protocol.Digest(hash.Sum(nil)); found != name {
		return InvalidError{fmt.Errorf("the SHA-256 of the upload is %s, and not its name", found)}
	}
	return file.Sync()
}

func syncDir(path string) error {
	if goruntime.GOOS == "windows" { // which cannot flush a folder
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// reserve takes a place for an upload, if need be from a key set whose retention is over.
func (s *Store) reserve() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.lastUse)+s.uploading >= s.limits.Sets {
		var oldest protocol.Digest
		idle := time.Duration(-1)
		for name, used := range s.lastUse {
			if since := time.Since(used); since > idle {
				oldest, idle = name, since
			}
		}
		if idle < s.limits.Retention {
			return FullError{s.limits.Sets, s.limits.Retention - max(idle, 0)}
		}
		if err := s.remove(oldest); err != nil {
			return err
		}
	}
	s.uploading++
	return nil
}

// Remove deletes a key set, if it is stored.
func (s *Store) Remove(name protocol.Digest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(name)
}

func (s *Store) remove(name protocol.Digest) error {
	if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	delete(s.lastUse, name)
	return nil
}
