package serve

import (
	"context"
	goruntime "runtime"
	"slices"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/fair"
)

// A client that is slower than this with a request or its answer loses its seat to one that needs it and has fewer.
const (
	slowestStart = 250 * time.Millisecond
	slowestRate  = 1 << 20
)

// admission decides which requests are held in memory, and when each request or job is evaluated.
type admission struct {
	limits Limits
	cores  int
	turns  *fair.Turns

	mu    sync.Mutex
	seats []*seat
	// competing counts the requests and jobs that have a turn or wait for one, and running those that have.
	competing, running int
	// typical is a moving average of the time of an evaluation.
	typical time.Duration
}

// seat is the memory of one request, from before its body is read until it is answered.
type seat struct {
	client string
	// due is when the client should have sent or taken a file. It is zero while the server works.
	due    time.Time
	hangUp func()
}

func newAdmission(limits Limits) *admission {
	return &admission{limits: limits, cores: goruntime.GOMAXPROCS(0), turns: fair.NewTurns(limits.Evaluations)}
}

// enter takes a seat at once, for a request of some size, to be given up by leave. It returns nil if there is none or if the
// request could not be answered in time, and then says when to ask again.
func (a *admission) enter(client string, size int64, hangUp func()) (_ *seat, wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for held := a.held(); !a.hasSeatFor(client, held); held = a.held() {
		slow := slices.IndexFunc(a.seats, func(s *seat) bool {
			return !s.due.IsZero() && time.Now().After(s.due) && (s.client == client || held[s.client] > held[client])
		})
		if slow < 0 {
			return nil, a.typical
		}
		a.seats[slow].hangUp()
		a.seats = slices.Delete(a.seats, slow, slow+1)
	}
	s := &seat{client, dueFor(size), hangUp}
	a.seats = append(a.seats, s)
	return s, 0
}

func dueFor(size int64) time.Time {
	return time.Now().Add(slowestStart + time.Duration(size)*(time.Second/slowestRate))
}

func (a *admission) held() map[string]int {
	held := map[string]int{}
	for _, s := range a.seats {
		held[s.client]++
	}
	return held
}

func (a *admission) hasSeatFor(client string, held map[string]int) bool {
	// Clients take turns, so none has more of the others' requests before its own than it has itself.
	ahead := 0
	for _, count := range held {
		ahead += min(count, held[client]+1)
	}
	total, rounds := a.limits.Evaluations+a.limits.Queue, time.Duration(ahead/a.limits.Evaluations)
	return fair.Admits(held[client], total-len(a.seats), total) && (rounds == 0 || (rounds+1)*a.typical <= a.limits.Timeout)
}

// await says what a seat now waits for: the client until some time, or with zero the server. It reports whether the seat is still held.
func (a *admission) await(s *seat, due time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.due = due
	return slices.Contains(a.seats, s)
}

func (a *admission) leave(s *seat) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seats = slices.DeleteFunc(a.seats, func(other *seat) bool { return other == s })
}

// pace returns about how long it is until an evaluation ends.
func (a *admission) pace() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.typical
}

// run waits for a client's turn, and calls evaluate with its share of the cores: all of them if it is alone.
func (a *admission) run(ctx context.Context, client string, evaluate func(threads int) error) error {
	a.count(&a.competing, 1)
	defer a.count(&a.competing, -1)
	return a.turns.Do(ctx, client, func() error {
		a.count(&a.running, 1)
		defer a.count(&a.running, -1)
		start := time.Now()
		if err := evaluate(max(1, a.cores/min(a.count(&a.competing, 0), a.limits.Evaluations))); err != nil {
			return err
		}
		took := time.Since(start)
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.typical == 0 {
			a.typical = took
		}
		a.typical += (took - a.typical) / 4
		return nil
	})
}

func (a *admission) count(counter *int, change int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter += change
	return *counter
}

// load returns the numbers of requests and jobs that are being evaluated, and that are in memory and are not.
func (a *admission) load() (running, waiting int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting = a.competing - a.running
	for _, s := range a.seats {
		if !s.due.IsZero() {
			waiting++
		}
	}
	return a.running, waiting
}
