package jobstore

import (
	"fmt"
	"slices"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/fair"
)

// FullError says that the store has no place for another job of some client's.
type FullError struct {
	Limit int
	// Wait is how long it is until a result expires, or 0 if unfinished jobs are in the way.
	Wait time.Duration
}

func (e FullError) Error() string {
	return fmt.Sprintf("the server already stores its limit of %d jobs, or this client's share of them", e.Limit)
}

// makeRoom forgets what has expired until the client may store one more job. Fetched jobs count against nobody, but go once
// the store is at its limit: the client's own first.
func (s *Store) makeRoom(client string) error {
	most := min(s.config.Unfinished, s.config.Jobs)
	if !admits(s.unfinished[client], s.queue.len()+s.running, most) {
		return FullError{Limit: most}
	}
	if len(s.jobs) >= s.config.Jobs && time.Until(s.nextExpiry) <= 0 {
		if err := s.expire(); err != nil {
			return err
		}
	}
	if !admits(s.unfetched[client], len(s.jobs)-len(s.fetched), s.config.Jobs) {
		return FullError{s.config.Jobs, max(time.Until(s.nextExpiry), time.Second)}
	}
	for len(s.jobs) >= s.config.Jobs && len(s.fetched) > 0 {
		own := slices.IndexFunc(s.fetched, func(j *job) bool { return j.client == client })
		if err := s.forget(s.fetched[max(own, 0)]); err != nil {
			return err
		}
	}
	return nil
}

func admits(held, taken, limit int) bool {
	total := fair.WithReserve(limit)
	return fair.Admits(held, total-taken, total)
}
