package keystore

import (
	"io"
	"maps"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// hasRoom refuses at once an upload that would have no place now.
func (s *Store) hasRoom(from Sender) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.makeRoom(from, false)
}

// makeRoom finds a place, and frees it if evict is set.
func (s *Store) makeRoom(from Sender, evict bool) error {
	if !s.mayOccupy(from.Name) {
		return FullError{s.limits.Sets, time.Second}
	}
	for s.taken() >= s.limits.Sets {
		remove, wait := s.longestUnused()
		if wait > 0 {
			var isBusy bool
			if remove, isBusy = s.overShare(from); isBusy {
				wait = time.Second
			}
		}
		if remove == nil {
			return FullError{s.limits.Sets, wait}
		}
		if !evict {
			return nil
		}
		if err := remove(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) taken() int {
	taken := len(s.places())
	for _, count := range s.uploading {
		taken += count
	}
	return taken
}

// mayOccupy reports whether a client may have one more place that cannot make way: an upload that is being sent, or a set that
// is held. Only clients with tokens of their own can be told apart.
func (s *Store) mayOccupy(client string) bool {
	if client == "" {
		return true
	}
	bySender, free := maps.Clone(s.uploading), s.limits.Sets
	for _, p := range s.places() {
		if !p.isIdle {
			bySender[p.sender]++
		}
	}
	for _, count := range bySender {
		free -= count
	}
	return fair.Admits(bySender[client], free, s.limits.Sets)
}

var errTooManyHeld = jobs.Busy("this client has requests waiting for too many of the server's key sets", time.Second)

// Hold keeps a key set from making way until release is called, which is safe after an error too.
func (s *Store) Hold(name protocol.Digest) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, stored := s.lastUse[name]; !stored {
		return func() {}, ErrUnknown
	} else if s.holds[name] == 0 && !s.mayOccupy(s.senders[name]) {
		return func() {}, errTooManyHeld
	}
	s.holds[name]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.holds[name]--; s.holds[name] == 0 {
			delete(s.holds, name)
		}
	}, nil
}

// longestUnused returns what removes the key set or upload whose time runs out first, and when that is.
func (s *Store) longestUnused() (remove func() error, wait time.Duration) {
	wait = s.limits.Retention
	for _, p := range s.places() {
		if left := p.safe - time.Since(p.used); p.isIdle && left <= wait {
			wait, remove = left, p.remove
		}
	}
	return remove, wait
}

// overShare returns what removes the least recently used of what the client with the most has stored, if that is more than the
// sender would then have. All those without a token of their own count as one, who also has what was stored before a restart.
// isBusy says that something could make way once it is idle.
func (s *Store) overShare(from Sender) (remove func() error, isBusy bool) {
	all, stored := s.places(), map[string]int{}
	for _, p := range all {
		stored[p.sender]++
	}
	most, oldest := stored[from.Name]+2, time.Now()
	for _, p := range all {
		if count := stored[p.sender]; !p.isIdle {
			isBusy = isBusy || count >= most
		} else if count > most || count == most && !p.used.After(oldest) {
			most, oldest, remove = count, p.used, p.remove
		}
	}
	return remove, isBusy
}

// place is a key set, or an upload of which a whole part has come. Only an idle one may be removed.
type place struct {
	sender string
	used   time.Time
	// safe is how long after its use it stays, even for a client that is not over its share.
	safe   time.Duration
	isIdle bool
	remove func() error
}

func (s *Store) places() (all []place) {
	for name, used := range s.lastUse {
		all = append(all, place{s.senders[name], used, s.limits.Retention, s.holds[name] == 0, func() error { return s.remove(name) }})
	}
	for id, u := range s.partials {
		if u.size.Load() > 0 {
			all = append(all, place{u.sender, u.lastUse, idleUpload, u.users == 0, func() error { return s.removeUpload(id) }})
		}
	}
	return all
}

// placing takes a place for a file once as much as a part of it has come, so that a sender who stalls before that holds none.
type placing struct {
	io.Reader
	store    *Store
	from     Sender
	read     int64
	isPlaced bool
	full     error
}

func (p *placing) Read(b []byte) (int, error) {
	if p.read >= jobs.PartBytes && p.place() != nil {
		return 0, p.full
	}
	n, err := p.Reader.Read(b)
	p.read += int64(n)
	return n, err
}

func (p *placing) place() error {
	if !p.isPlaced && p.full == nil {
		p.store.mu.Lock()
		defer p.store.mu.Unlock()
		if p.full = p.store.makeRoom(p.from, true); p.full == nil {
			p.isPlaced = true
			p.store.uploading[p.from.Name]++
		}
	}
	return p.full
}

func (p *placing) leave() {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	if p.isPlaced {
		p.store.uploading[p.from.Name]--
	}
}
