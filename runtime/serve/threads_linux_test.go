package serve_test

import (
	"fmt"
	"os"
	goruntime "runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/serve"
)

func threads(t *testing.T) int {
	tasks, err := os.ReadDir("/proc/self/task")
	must(t, err)
	return len(tasks)
}

// An enclave ends at one thread too many, and Go takes one for each call that blocks.
func TestASlowDiskTakesFewThreads(t *testing.T) {
	const clients = 500
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1}})
	client, _ := connect(t, m, s.plain())
	request := client.Request(t, 0, 0)

	var isSlow atomic.Bool
	isSlow.Store(true)
	defer func(sync func(*os.File) error) { atomicfile.Sync = sync }(atomicfile.Sync)
	atomicfile.Sync = func(*os.File) error {
		for isSlow.Load() {
			_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 20e6}, nil)
		}
		return nil
	}
	before := threads(t)
	var all sync.WaitGroup
	var connected atomic.Int32
	for i := range clients {
		all.Go(func() {
			config := s.plain()
			config.Credential, config.Patience = fmt.Sprintf("%064x", i), time.Minute
			connection, err := client.Connect(t, config)
			if connected.Add(1); err == nil {
				_, err = connection.Submit(t.Context(), request)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	// Every submission is then in a flush, or waits for the disk.
	await(t, func() bool {
		stacks := make([]byte, 32<<20)
		return connected.Load() == clients && strings.Count(string(stacks[:goruntime.Stack(stacks, true)]), "jobstore.(*Store).Submit(") >= clients
	})
	if more := threads(t) - before; more > 16 {
		t.Errorf("%d clients took %d more threads", clients, more)
	}
	isSlow.Store(false)
	all.Wait()
	must(t, s.stop())
}
