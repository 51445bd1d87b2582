package serve

import (
	"context"
	goruntime "runtime"
	"sync"
	"time"
)

// admission decides which requests are taken on, and when each is evaluated.
type admission struct {
	limits Limits
	// turns holds a token for each running evaluation. A channel serves its senders in order.
	turns chan struct{}

	mu sync.Mutex
	// admitted counts requests from before their body is read until they are answered, and
	// competing those of them that have a turn or wait for one.
	admitted, competing int
	// left is signalled when a place is given up.
	left sync.Cond
	// typical is a moving average of the time of an evaluation.
	typical time.Duration
}

func newAdmission(limits Limits) *admission {
	a := &admission{limits: limits, turns: make(chan struct{}, limits.Evaluations)}
	a.left.L = &a.mu
	return a
}

// enter takes a place at once, to be given up by leave. It refuses if there is none, or if the
// request could not be answered in time, and then says when to ask again.
func (a *admission) enter() (ok bool, wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	rounds := time.Duration(a.admitted / a.limits.Evaluations)
	if a.admitted >= a.limits.Evaluations+a.limits.Queue || rounds > 0 && (rounds+1)*a.typical > a.limits.Timeout {
		return false, a.typical
	}
	a.admitted++
	return true, 0
}

// await is enter for a job, which was accepted long ago. Every place is given up within its time limit.
func (a *admission) await() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.admitted >= a.limits.Evaluations+a.limits.Queue {
		a.left.Wait()
	}
	a.admitted++
}

// pace returns about how long it is until an evaluation ends.
func (a *admission) pace() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.typical
}

func (a *admission) leave() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.admitted--
	a.left.Signal()
}

// run waits for a turn, and calls evaluate with its share of the cores: all of them if it is alone.
func (a *admission) run(ctx context.Context, evaluate func(threads int) error) error {
	a.compete(1)
	defer a.compete(-1)
	select {
	case a.turns <- struct{}{}:
		defer func() { <-a.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	start := time.Now()
	if err := evaluate(max(1, goruntime.GOMAXPROCS(0)/min(a.compete(0), a.limits.Evaluations))); err != nil {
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
}

func (a *admission) compete(change int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.competing += change
	return a.competing
}

// load returns the numbers of requests that are being evaluated and that are not.
func (a *admission) load() (running, waiting int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	running = len(a.turns)
	return running, a.admitted - running
}
