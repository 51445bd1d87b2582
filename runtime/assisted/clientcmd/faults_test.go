//go:build unix

package clientcmd_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
)

// firstProduct is an offset within the first ciphertext that a host sends.
const firstProduct = 1000

func alter(offset int, piece []byte) []byte {
	if at := firstProduct - offset; at >= 0 && at < len(piece) {
		piece[at] ^= 1
	}
	return piece
}

func drop(offset int, piece []byte) []byte {
	return piece[:min(max(firstProduct-offset, 0), len(piece))]
}

// The first sample is the one that fails, so a client or an enclave that reacted would send the host less.
func TestTheHostSeesNoReaction(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address)
	started := enclave.Log()
	wantAnswers(t, infer(enclave.Address))
	honest := <-host.sent

	write(t, "far.csv", "1000,0\n1,2\n0,0\n")
	run(t, infer(enclave.Address)+" --input far.csv --output y.csv", 3, "flagged 1 of 3 samples.*sample 1\n  sample 1: it takes a layer far past")
	written, err := os.ReadFile("y.csv")
	if !regexp.MustCompile(`(?i)\nnan,nan\n[67][.\d]*,-[34][.\d]*\n`).Match(written) {
		t.Errorf("with a blown fuse the client wrote %q: %v", written, err)
	}
	blown := <-host.sent

	host.set(alter)
	wantNothing(t, infer(enclave.Address), 1, "sample 1: the host's work failed")
	altered := <-host.sent

	enclave.Terminate(t)
	if blown != honest || altered != honest || len(host.sent) > 0 {
		t.Errorf("the host got %d bytes, %d with a blown fuse and %d after cheating, and %d more connections", honest, blown, altered, len(host.sent))
	}
	if since := strings.TrimPrefix(enclave.Log(), started); !regexp.MustCompile(`^.* msg=draining\n.* msg=stopped\n$`).MatchString(since) {
		t.Errorf("the enclave logged:\n%s", since)
	}
}

func TestAFailedCheckSpendsOneConnection(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address)
	honest, err := dial(t, enclave.Address)
	must(t, err)
	must(t, ask(t, honest, 1, 2))
	host.set(alter)
	cheated, err := dial(t, enclave.Address)
	must(t, err)
	for range 3 {
		if err := ask(t, cheated, 1, 2); !errors.Is(err, assisted.ErrHostFailed) {
			t.Errorf("after an altered product: %v", err)
		}
	}
	must(t, ask(t, honest, 3, 4))
}

func TestAFailedCheckOutlastsItsSession(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address+" --connections 1")
	cheated, honest := connect(t, enclave, ""), connect(t, enclave, "")
	host.set(alter)
	for range 3 {
		if err := ask(t, cheated, 1, 2); !errors.Is(err, assisted.ErrHostFailed) {
			t.Errorf("after an altered product: %v", err)
		}
		host.fault.Store(nil)
		must(t, ask(t, honest, 3, 4))
	}
	// The host cannot tell the two apart by what their sessions send.
	for first, i := <-host.sent, 0; i < 4; i++ {
		if sent := <-host.sent; sent != first {
			t.Errorf("one session sent %d bytes, and another %d", first, sent)
		}
	}
}

func TestAMissingHostIsNamedBeforeAnInputIsSent(t *testing.T) {
	host := setUp(t)
	enclave := launch(t, serve+host.Address)
	spent := connect(t, enclave, "")
	host.Terminate(t)
	if err := ask(t, spent, 1, 2); !errors.Is(err, assisted.ErrHostFailed) {
		t.Errorf("without a host: %v", err)
	}
	wantNothing(t, infer(enclave.Address), 1, "could not begin to work with its host")

	launch(t, "host serve --weights weights.bin --listen "+host.Address)
	wantAnswers(t, infer(enclave.Address))
	if err := ask(t, spent, 1, 2); !errors.Is(err, assisted.ErrHostFailed) {
		t.Errorf("on the connection that saw the failure: %v", err)
	}
}

func TestADroppedMessageEndsInAnError(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	host.set(drop)
	// The limit also holds for the host's greeting, so a machine that is too slow for that gets a longer one.
	var enclave *servetest.Daemon
	for limit := time.Second; ; limit *= 2 {
		enclave = launch(t, serve+host.address+" --host-timeout "+limit.String())
		command := servetest.Command(t, infer(enclave.Address)+" --output y.npy")
		said, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() == 1 && strings.Contains(string(said), "the host's work failed the enclave's check, or did not arrive") {
			break
		}
		if !strings.Contains(string(said), "could not begin to work with its host") || limit > time.Minute {
			t.Fatalf("with a limit of %v the client said: %s", limit, said)
		}
	}
	if _, err := os.Stat("y.npy"); err == nil {
		t.Error("the client wrote an output")
	}
	if log := enclave.Log(); strings.Count(log, "level=WARN") != 2 || !strings.Contains(log, "timeout") {
		t.Errorf("want one warning of the simulation and one of the host in:\n%s", log)
	}

	// The client has a limit of its own, since the host can also stop the enclave's clock.
	patient := launch(t, serve+host.address)
	wantNothing(t, infer(patient.Address)+" --timeout 500ms", 1, "no answer came within 500ms|deadline|timeout")
}
