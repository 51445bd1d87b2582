// Package parallel shares short loops among cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Team runs one loop at a time on several goroutines. They end by themselves once idle.
type Team struct {
	current atomic.Pointer[loop]
	active  []atomic.Bool
	// patience is how long an idle goroutine polls before it gives up its core. Waking one costs as much as a whole iteration
	// of the loops that a Team runs, and more in an enclave.
	patience time.Duration
	// instead, if set, takes the place of every loop.
	instead func()
}

type loop struct {
	body       func(worker, i int)
	count      int64
	next, done atomic.Int64
	finished   sync.WaitGroup
}

// NewTeam returns a team of the given size, or with a worker for each core if that is not positive.
func NewTeam(size int) *Team {
	if size <= 0 {
		size = runtime.GOMAXPROCS(0)
	}
	// Most gaps between an evaluation's loops are shorter.
	return &Team{active: make([]atomic.Bool, size), patience: time.Millisecond}
}

// NewImpatientTeam is NewTeam for loops that are followed by waits for a peer, which may need the same cores meanwhile.
func NewImpatientTeam(size int) *Team {
	t := NewTeam(size)
	t.patience = 20 * time.Microsecond
	return t
}

// NewIdleTeam returns a team of one that skips each loop, and calls a function in its place.
func NewIdleTeam(instead func()) *Team {
	return &Team{active: make([]atomic.Bool, 1), instead: instead}
}

// Size returns the number of workers.
func (t *Team) Size() int { return len(t.active) }

// For calls body for each i in [0, count), and returns when all calls have. Calls that overlap have
// different workers, in [0, Size). The body must not use the team.
func (t *Team) For(count int, body func(worker, i int)) {
	if t.instead != nil {
		t.instead()
		return
	}
	workers := min(t.Size(), count)
	if workers <= 1 {
		for i := range count {
			body(0, i)
		}
		return
	}
	l := &loop{body: body, count: int64(count)}
	l.finished.Add(1)
	t.current.Store(l)
	for worker := 1; worker < workers; worker++ {
		if t.active[worker].CompareAndSwap(false, true) {
			go t.help(worker)
		}
	}
	l.work(0)
	t.poll(func() bool { return l.done.Load() == l.count })
	l.finished.Wait()
	t.current.Store(nil)
}

func (t *Team) help(worker int) {
	var l *loop
	unclaimed := func() bool {
		l = t.current.Load()
		return l != nil && l.next.Load() < l.count
	}
	for {
		for t.poll(unclaimed) {
			l.work(worker)
		}
		// A loop that began just now saw this worker as active, and did not start another.
		t.active[worker].Store(false)
		if !unclaimed() || !t.active[worker].CompareAndSwap(false, true) {
			return
		}
	}
}

func (l *loop) work(worker int) {
	for i := l.next.Add(1) - 1; i < l.count; i = l.next.Add(1) - 1 {
		l.body(worker, int(i))
		if l.done.Add(1) == l.count {
			l.finished.Done()
		}
	}
}

// poll reports whether ready became true before patience ran out. It does not yield: where Go has a thread to
// spare, each yield wakes that one, which then takes a worker's core.
func (t *Team) poll(ready func() bool) bool {
	for start := time.Now(); !ready(); {
		if time.Since(start) > t.patience {
			return false
		}
	}
	return true
}
