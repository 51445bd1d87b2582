//go:build unix && !aix && !solaris

package sgxtest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Device serves a stand-in for /dev/attestation until the test ends, and returns its folder. As in
// Gramine, the quote is made when it is opened, from the report data last written, so one process
// at a time may ask. The sealing key depends on the machine and on MRENCLAVE.
func (p *Platform) Device(t testing.TB) string {
	t.Helper()
	machine := *p
	sealingKey := sha256.Sum256(fmt.Append(nil, p.sealingSecret, p.Config.MREnclave))
	dir := WriteFolder(t, map[string][]byte{
		"attestation_type": []byte("dcap"), "user_report_data": nil, "keys/_sgx_mrenclave": sealingKey[:16],
	})
	quote := filepath.Join(dir, "quote")
	if err := freshPipe(quote); err != nil {
		t.Fatal(err)
	}
	var stopping atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for !stopping.Load() {
			if err := machine.answer(dir); err != nil {
				t.Errorf("the stand-in for /dev/attestation: %v", err)
				_ = os.Remove(quote) // so that no reader waits for good
				return
			}
		}
	}()
	t.Cleanup(func() {
		stopping.Store(true)
		for {
			// A reader releases the goroutine from its open.
			if f, err := os.OpenFile(quote, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
				_ = f.Close()
			}
			select {
			case <-stopped:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	return dir
}

func freshPipe(path string) error {
	if err := syscall.Mkfifo(path+".next", 0o600); err != nil {
		return err
	}
	return os.Rename(path+".next", path)
}

// answer waits for a reader of the quote. Each gets a pipe of its own, and so exactly one quote.
func (p *Platform) answer(dir string) error {
	path := filepath.Join(dir, "quote")
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = pipe.Close() }()
	written, err := os.ReadFile(filepath.Join(dir, "user_report_data"))
	if err := errors.Join(err, freshPipe(path)); err != nil {
		return err
	}
	var data [64]byte
	copy(data[:], written)
	quote := p.Quote(data)
	if p.Config.EditQuote != nil {
		quote = p.Config.EditQuote(quote)
	}
	_, _ = pipe.Write(quote) // The reader may have gone.
	return nil
}
