//go:build unix

package clientcmd_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/assisted/client"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
)

// There are more clients than the budget holds, so some wait for others.
func TestConcurrentClientsGetTheirOwnAnswers(t *testing.T) {
	enclave := launch(t, serve+setUp(t).Address)
	var clients sync.WaitGroup
	for i := range 12 {
		clients.Go(func() {
			connection, err := dial(t, enclave.Address)
			if err != nil {
				t.Error(err)
				return
			}
			defer connection.Close()
			var callers sync.WaitGroup
			for j := range 4 {
				callers.Go(func() {
					if err := ask(t, connection, float64(i), float64(-j)); err != nil {
						t.Error(err)
					}
				})
			}
			callers.Wait()
		})
	}
	clients.Wait()
}

func TestAnIdleClientIsHungUpOn(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address+" --idle 1s")
	idle, err := dial(t, enclave.Address)
	must(t, err)
	must(t, ask(t, idle, 1, 2))
	<-host.sent
	for range 2 {
		if err := ask(t, idle, 1, 2); err == nil || !strings.Contains(err.Error(), "hung up") {
			t.Errorf("after being idle: %v", err)
		}
	}
}

// hold makes a proxy keep back the host's first product. It returns a channel that closes once it does.
func hold(t *testing.T, host *proxy) (held chan struct{}, release func()) {
	held = make(chan struct{})
	released, release := context.WithCancel(t.Context())
	arrive := sync.OnceFunc(func() { close(held) })
	host.set(func(offset int, piece []byte) []byte {
		if offset+len(piece) > firstProduct {
			arrive()
			<-released.Done()
		}
		return piece
	})
	return held, release
}

func signal(t *testing.T, d *servetest.Daemon) {
	t.Helper()
	must(t, d.Cmd.Process.Signal(syscall.SIGTERM))
	servetest.Await(t, "a draining server", func() bool { return strings.Contains(d.Log(), "draining") })
}

func TestDrainingLetsABusyClientFinish(t *testing.T) {
	behind := setUp(t)
	host := newProxy(t, behind.Address)
	enclave := launch(t, serve+host.address+" --idle 1h")
	idle, err := dial(t, enclave.Address)
	must(t, err)
	must(t, ask(t, idle, 1, 2))
	held, release := hold(t, host)
	var busy sync.WaitGroup
	// A second sample would race the drain's short wait, which the server's own tests cover on a fake clock.
	busy.Go(func() { run(t, infer(enclave.Address)+" --limit 1 --output y.npy", 0, "wrote 1 sample") })
	<-held
	signal(t, enclave)
	signal(t, behind)
	release()
	busy.Wait()
	// The idle connection holds neither process up.
	must(t, errors.Join(enclave.Cmd.Wait(), behind.Cmd.Wait()))
	if got := readOutputs(t)[0][0]; !near(got, answer([]float64{1, 2})) {
		t.Errorf("the answer is %v", got)
	}
}

func TestDrainingEndsInTime(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address+" --drain 50ms --host-timeout 1h")
	held, _ := hold(t, host)
	var stuck sync.WaitGroup
	stuck.Go(func() { run(t, infer(enclave.Address), 1, "hung up") })
	<-held
	signal(t, enclave)
	stuck.Wait()
	if err := enclave.Cmd.Wait(); err == nil || !strings.Contains(enclave.Log(), "had not finished after 50ms") {
		t.Errorf("the enclave ended with %v", err)
	}
}

func TestAHostThatIsFullGetsTheRoomOfAnIdleSession(t *testing.T) {
	setUp(t)
	host := newProxy(t, launch(t, "host serve --weights weights.bin --listen 127.0.0.1:0 --memory 48MiB").Address)
	enclave := launch(t, serve+host.address+" --memory 4GiB --idle 1h")
	const most = 48 // a connection takes the host over a mebibyte
	for admitted := 0; len(host.sent) == 0; admitted++ {
		connection, err := dial(t, enclave.Address)
		must(t, err)
		if err := ask(t, connection, 1, 2); err != nil || admitted > most {
			t.Fatalf("after %d connections: %v", admitted, err)
		}
	}
}

func TestACancelledExchangeEndsTheConnection(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address)
	if _, err := client.Dial(t.Context(), spec, client.Config{Server: enclave.Address}); err == nil {
		t.Error("dialled without a policy")
	}
	connection, err := client.Dial(t.Context(), spec, client.Config{Server: enclave.Address, Policy: attest.SimulatedPolicy(spec.ID)})
	must(t, err)
	if _, err := connection.Exchange(t.Context(), make([]byte, 3)); err == nil {
		t.Error("a short request was sent")
	}
	held, release := hold(t, host)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		<-held
		cancel()
	}()
	if _, err := connection.Exchange(ctx, make([]byte, spec.RequestBytes())); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled exchange gave %v", err)
	}
	// The reply to the first request must not pass for that to the next.
	release()
	if err := ask(t, connection, 1, 2); !errors.Is(err, context.Canceled) {
		t.Errorf("the next exchange gave %v", err)
	}
}
