package keystore

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

const (
	uploadSuffix = ".upload"
	// An upload that is left alone makes way in a full store after idleUpload, and goes after abandonedUpload.
	idleUpload      = 10 * time.Minute
	abandonedUpload = 24 * time.Hour
)

// Upload names one client's upload of a key set. The owner must be safe in a file's name.
type Upload struct {
	Name  protocol.Digest
	Owner string
}

// partial is the start of a key file. Once it has a part, it takes the place of a key set.
type partial struct {
	path, sender string
	// lastUse and users belong to the store's lock.
	lastUse time.Time
	users   int

	// mu guards the file, and changes to size, which counts the bytes of its whole parts.
	mu   sync.Mutex
	size atomic.Int64
	// turn numbers the one call that may write. A new call takes over at once, since the old one may
	// be waiting on a connection that its client has lost.
	turn int
	gone bool
}

// errOvertaken reaches a client only if it runs twice at once.
var errOvertaken = jobs.Busy("another connection has taken over this upload", time.Second)

// recoverUpload trusts only full parts, since a crash may have cut the last one short.
func (s *Store) recoverUpload(id Upload, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	u := &partial{path: path, lastUse: time.Now()}
	if info.ModTime().Before(u.lastUse) {
		u.lastUse = info.ModTime()
	}
	u.size.Store(info.Size() - info.Size()%jobs.PartBytes)
	s.partials[id] = u
	return nil
}

func (u *partial) parts() int { return int((u.size.Load() + jobs.PartBytes - 1) / jobs.PartBytes) }

// Parts counts the parts of an upload that have arrived.
func (s *Store) Parts(id Upload) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.partials[id]; u != nil {
		return u.parts()
	}
	return 0
}

// withUpload calls use with an upload, which it makes if begin is set. It does nothing if the key
// set is stored, as it may be by another client.
func (s *Store) withUpload(from Sender, id Upload, begin bool, use func(*partial) error) error {
	u, err := s.holdUpload(from, id, begin)
	if u == nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		u.lastUse = time.Now()
		if u.users--; u.users == 0 && (u.gone || u.size.Load() == 0) {
			_ = s.removeUpload(id) // Expire tries again
		}
	}()
	return use(u)
}

func (s *Store) holdUpload(from Sender, id Upload, begin bool) (*partial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, stored := s.lastUse[id.Name]; stored {
		return nil, nil
	}
	u := s.partials[id]
	if u == nil {
		if !begin {
			return nil, jobs.ErrBadUpload
		}
		if err := s.makeRoom(from, false); err != nil {
			return nil, err
		}
		u = &partial{sender: from.Name, path: filepath.Join(s.dir, id.Name.String()+"."+id.Owner+uploadSuffix)}
		s.partials[id] = u
	}
	u.users++
	return u, nil
}

func (s *Store) removeUpload(id Upload) error {
	err := atomicfile.Remove(s.partials[id].path)
	if err == nil {
		delete(s.partials, id)
	}
	return err
}

// PutPart adds the next part to an upload, and ignores one that it has. The first must pass
// checkHeader. A part is not flushed: Finish finds whatever a power cut has spoiled.
func (s *Store) PutPart(from Sender, id Upload, index int, part io.Reader, checkHeader func(io.Reader) error) error {
	return s.withUpload(from, id, index == 0, func(u *partial) error {
		w, err := u.beginPart(index)
		if w == nil {
			return err
		}
		w.disk = from.Disk
		disk := bufio.NewWriterSize(w, writeSize)
		if index == 0 {
			if err := checkHeader(io.TeeReader(part, disk)); err != nil {
				return InvalidError{err}
			}
		}
		if _, err := io.Copy(disk, part); err != nil {
			return err
		}
		if err := disk.Flush(); err != nil {
			return err
		}
		return w.inTurn(func() error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if index == 0 {
				if err := s.makeRoom(from, true); err != nil {
					return err
				}
			}
			u.size.Store(w.offset)
			return nil
		})
	})
}

// partWriter writes one part for as long as no other call has taken over.
type partWriter struct {
	upload *partial
	turn   int
	offset int64
	disk   atomicfile.Gate
}

// beginPart returns nil for a part that has arrived.
func (u *partial) beginPart(index int) (*partWriter, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch offset := int64(index) * jobs.PartBytes; {
	case u.gone:
		return nil, errOvertaken
	case offset < u.size.Load():
		return nil, nil
	case offset > u.size.Load():
		// Nothing can follow a short part.
		u.gone = u.size.Load()%jobs.PartBytes != 0
		return nil, jobs.ErrBadUpload
	}
	u.turn++
	return &partWriter{upload: u, turn: u.turn, offset: u.size.Load()}, nil
}

func (w *partWriter) inTurn(work func() error) error {
	w.upload.mu.Lock()
	defer w.upload.mu.Unlock()
	if w.upload.gone || w.upload.turn != w.turn {
		return errOvertaken
	}
	return work()
}

func (w *partWriter) Write(b []byte) (n int, err error) {
	err = w.inTurn(func() error {
		err := w.disk(func() error {
			file, err := os.OpenFile(w.upload.path, os.O_WRONLY|os.O_CREATE, 0o600)
			if err != nil {
				return err
			}
			n, err = file.WriteAt(b, w.offset)
			return errors.Join(err, file.Close())
		})
		// On a full disk, the space is of more use than the parts.
		w.upload.gone = err != nil
		return err
	})
	w.offset += int64(n)
	return n, err
}

// Finish makes a key set of an upload, if it has its name and passes check. Either way the upload is
// over, unless it has fewer than so many parts.
func (s *Store) Finish(from Sender, id Upload, parts int, check func(io.Reader) error) error {
	return s.withUpload(from, id, false, func(u *partial) error {
		u.mu.Lock()
		defer u.mu.Unlock()
		if s.Touch(id.Name) {
			return nil
		}
		if u.gone || u.parts() < parts {
			return jobs.ErrBadUpload
		}
		u.gone = true
		var file *os.File
		err := from.Disk(func() (err error) {
			file, err = os.OpenFile(u.path, os.O_RDWR, 0)
			return err
		})
		if err != nil {
			return errors.Join(jobs.ErrBadUpload, err)
		}
		err = verify(from.Disk.Reader(io.LimitReader(file, u.size.Load())), id.Name, check)
		return from.Disk(func() error {
			if err == nil {
				// A part that was cut off may have reached further than the one that replaced it.
				err = errors.Join(file.Truncate(u.size.Load()), atomicfile.Sync(file))
			}
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			return s.publish(from, u.path, id.Name)
		})
	})
}

func verify(file io.Reader, name protocol.Digest, check func(io.Reader) error) error {
	hash := sha256.New()
	whole := io.TeeReader(bufio.NewReaderSize(file, readSize), hash)
	checkErr := check(whole)
	// The digest tells parts that were spoiled, and are worth sending again, from a bad key file.
	switch _, err := io.Copy(io.Discard, whole); {
	case err != nil:
		return err
	case protocol.Digest(hash.Sum(nil)) != name:
		return jobs.ErrBadUpload
	case checkErr != nil:
		return InvalidError{checkErr}
	}
	return nil
}

// Expire removes the uploads that were abandoned, or whose key set another client has stored.
func (s *Store) Expire() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, u := range s.partials {
		if _, stored := s.lastUse[id.Name]; u.users == 0 && (stored || u.gone || time.Since(u.lastUse) >= abandonedUpload) {
			err = errors.Join(err, s.removeUpload(id))
		}
	}
	return err
}
