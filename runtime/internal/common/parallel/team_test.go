package parallel

import (
	"runtime"
	"sync"
	"testing"
	"time"
)

func TestEachIterationRunsOnceOnAWorkerOfItsOwn(t *testing.T) {
	for _, size := range []int{0, 1, 2, 7} {
		team := NewTeam(size)
		busy := make([]sync.Mutex, team.Size())
		for count := range 200 {
			runs := make([]int, count)
			team.For(count, func(worker, i int) {
				if !busy[worker].TryLock() {
					t.Errorf("worker %d runs two iterations at once", worker)
					return
				}
				runtime.Gosched()
				runs[i]++
				busy[worker].Unlock()
			})
			for i, n := range runs {
				if n != 1 {
					t.Fatalf("iteration %d of %d ran %d times", i, count, n)
				}
			}
		}
	}
}

func TestAllWorkersJoinInAndThenEnd(t *testing.T) {
	team := NewTeam(3)
	for pause := range 50 {
		// No iteration ends until all have begun. The pauses straddle the moment when a worker gives up.
		var begun sync.WaitGroup
		begun.Add(team.Size())
		team.For(team.Size(), func(int, int) {
			begun.Done()
			begun.Wait()
		})
		time.Sleep(time.Duration(pause) * team.patience / 25)
	}
	for worker, start := 0, time.Now(); worker < team.Size(); time.Sleep(team.patience) {
		if !team.active[worker].Load() {
			worker++
		} else if time.Since(start) > 2*time.Minute {
			t.Fatalf("worker %d is still running", worker)
		}
	}
}
