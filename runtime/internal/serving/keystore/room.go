package keystore

import (
	"io"
	"maps"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/fair"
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
	// What is on its way cannot make way, so one client's uploads must leave room.
	if own, all := s.arriving(from.Name); from.Name != "" && !fair.Admits(own, s.limits.Sets-all, s.limits.Sets) {
		return FullError{s.limits.Sets, time.Second}
	}
	for s.taken() >= s.limits.Sets {
		remove, wait := s.longestUnused()
		if wait > 0 {
			remove = s.overShare(from)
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

// taken counts the key sets, and the uploads of which a whole part has come.
func (s *Store) taken() int {
	taken := len(s.lastUse)
	for _, count := range s.uploading {
		taken += count
	}
	for _, u := range s.partials {
		if u.size.Load() > 0 {
			taken++
		}
	}
	return taken
}

// arriving counts the uploads that have a place and are being sent now: a client's, and all.
func (s *Store) arriving(client string) (own, all int) {
	bySender := maps.Clone(s.uploading)
	for _, u := range s.partials {
		if u.users > 0 && u.size.Load() > 0 {
			bySender[u.sender]++
		}
	}
	for _, count := range bySender {
		all += count
	}
	return bySender[client], all
}

// longestUnused returns what removes the key set or upload whose time runs out first, and when that is.
func (s *Store) longestUnused() (remove func() error, wait time.Duration) {
	wait = s.limits.Retention
	for name, used := range s.lastUse {
		if left := s.limits.Retention - time.Since(used); left <= wait {
			wait, remove = left, func() error { return s.remove(name) }
		}
	}
	for id, u := range s.partials {
		if left := idleUpload - time.Since(u.lastUse); left <= wait && u.users == 0 && u.size.Load() > 0 {
			wait, remove = left, func() error { return s.removeUpload(id) }
		}
	}
	return remove, wait
}

// overShare returns what removes the least recently used of what the client with the most has stored, if that is more than the
// sender would then have. Only clients with tokens of their own can be told apart.
func (s *Store) overShare(from Sender) (remove func() error) {
	held := map[string]int{}
	s.eachPlace(func(client string, _ time.Time, _ func() error) { held[client]++ })
	most, oldest := held[from.Name]+2, time.Now()
	s.eachPlace(func(client string, used time.Time, removeIt func() error) {
		if client != "" && (held[client] > most || held[client] == most && !used.After(oldest)) {
			most, oldest, remove = held[client], used, removeIt
		}
	})
	return remove
}

func (s *Store) eachPlace(visit func(client string, used time.Time, remove func() error)) {
	for name, used := range s.lastUse {
		visit(s.senders[name], used, func() error { return s.remove(name) })
	}
	for id, u := range s.partials {
		if u.users == 0 && u.size.Load() > 0 {
			visit(u.sender, u.lastUse, func() error { return s.removeUpload(id) })
		}
	}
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
