// Package keystore keeps clients' evaluation keys on a disk that is not trusted. A file's name is
// its SHA-256, so the store needs no secret, and outlives a change of the enclave's sealing key.
package keystore

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

const (
	storedSuffix = ".keys"
	// Each system call leaves the enclave, so reads are large. Every connection may hold a buffer for writing.
	readSize, writeSize = 1 << 20, 64 << 10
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

	mu       sync.Mutex
	lastUse  map[protocol.Digest]time.Time
	partials map[Upload]*partial
	// senders names the client that stored a key set, if it has a token of its own and did so since the start.
	senders map[protocol.Digest]string
	// uploading counts the calls of Put that have a place, by sender.
	uploading map[string]int
	// holds counts the requests and jobs that wait for each key set.
	holds map[protocol.Digest]int
}

// Open makes the folder if need be. Of interrupted uploads, it keeps only those that came in parts.
func Open(dir string, limits Limits) (*Store, error) {
	files, err := atomicfile.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, limits: limits, lastUse: map[protocol.Digest]time.Time{}, partials: map[Upload]*partial{}, senders: map[protocol.Digest]string{}}
	s.uploading, s.holds = map[string]int{}, map[protocol.Digest]int{}
	for _, file := range files {
		stem, rest, _ := strings.Cut(file, ".")
		owner, isUpload := strings.CutSuffix(rest, uploadSuffix)
		switch name, err := protocol.ParseDigest(stem); {
		case err != nil:
		case file == stem+storedSuffix:
			s.lastUse[name] = time.Now()
		case isUpload:
			if err := s.recoverUpload(Upload{name, owner}, filepath.Join(dir, file)); err != nil {
				return nil, err
			}
		}
	}
	return s, s.Expire()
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

// Sender is who uploads.
type Sender struct {
	// Name is "" for a client without a token of its own.
	Name string
	Disk atomicfile.Gate
}

// Put stores a key file as it streams through check, which must read it to its end. Once Put has
// succeeded the file survives a crash. Until then no part of it has the name.
func (s *Store) Put(from Sender, name protocol.Digest, r io.Reader, check func(io.Reader) error) error {
	if err := s.hasRoom(from); err != nil {
		return err
	}
	upload := &placing{Reader: r, store: s, from: from}
	defer upload.leave()
	return atomicfile.Stage(s.dir, from.Disk, func(file io.Writer) error {
		if err := receive(file, name, upload, check); err != nil {
			return cmp.Or(upload.full, err)
		}
		return upload.place()
	}, func(staged string) error { return s.publish(from, staged, name) })
}

func (s *Store) publish(from Sender, staged string, name protocol.Digest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := atomicfile.Publish(staged, s.path(name))
	if err == nil {
		s.lastUse[name], s.senders[name] = time.Now(), from.Name
	}
	return err
}

func receive(file io.Writer, name protocol.Digest, r io.Reader, check func(io.Reader) error) error {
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
	return nil
}

// Remove deletes a key set, if it is stored.
func (s *Store) Remove(name protocol.Digest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(name)
}

func (s *Store) remove(name protocol.Digest) error {
	if err := atomicfile.Remove(s.path(name)); err != nil {
		return err
	}
	delete(s.lastUse, name)
	delete(s.senders, name)
	return nil
}
