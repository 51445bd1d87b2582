//go:build unix

package clientcmd_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/internal/assisted/split"
)

func call(t *testing.T, address string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn.(*net.TCPConn)
}

// askWithoutProof speaks to a host as an enclave of the first release does.
func askWithoutProof(t *testing.T, host string) error {
	t.Helper()
	enclave, err := split.NewEnclave(t.Context(), &tiny.Plan, bytes.NewReader(weightsOf(tiny)))
	must(t, err)
	session, err := enclave.Connect(t.Context(), call(t, host))
	if err != nil {
		return err
	}
	request, err := spec.Request([][]float64{{1, 2}})
	must(t, err)
	reply, err := session.Answer(t.Context(), request)
	must(t, errors.Join(err, session.Close()))
	if y, err := spec.Reply(reply); err != nil || !near(y[0], []float64{7, -4}) {
		t.Errorf("got %v, %v", y, err)
	}
	return nil
}

func TestTheHostWantsProofUnlessItAdmitsAnyone(t *testing.T) {
	host := setUp(t)
	if askWithoutProof(t, host.Address) == nil || !strings.Contains(host.Log(), "--admit-anyone") {
		t.Error("the host worked for a stranger, or did not say how it would")
	}
	open := launch(t, "host serve --weights weights.bin --listen 127.0.0.1:0 --admit-anyone")
	must(t, askWithoutProof(t, open.Address))
	wantAnswers(t, infer(launch(t, serve+open.Address).Address))
	if !strings.Contains(open.Log(), "can read the weights out") {
		t.Error("the host gave no warning")
	}
}

func TestAHostOfTheFirstReleaseIsNamed(t *testing.T) {
	setUp(t)
	host, err := split.NewHost(t.Context(), &tiny.Plan, bytes.NewReader(weightsOf(tiny)), 1)
	must(t, err)
	enclave := launch(t, serve+accept(t, func(conn net.Conn) { _ = host.Serve(t.Context(), conn) }))
	wantNothing(t, infer(enclave.Address), 1, "could not begin to work with its host")
	if !strings.Contains(enclave.Log(), "another version of hecc") {
		t.Error("the enclave did not log the cause")
	}
}

func TestARecordingOfTheLinkIsOfNoUse(t *testing.T) {
	host, recordings := setUp(t), make(chan [2][]byte, 2)
	tap := accept(t, func(enclave net.Conn) {
		conn, err := net.Dial("tcp", host.Address)
		if err != nil {
			t.Error(err)
			return
		}
		var asked, answered bytes.Buffer
		go func() {
			_, _ = io.Copy(io.MultiWriter(&asked, conn), enclave)
			_ = conn.Close()
		}()
		_, _ = io.Copy(io.MultiWriter(&answered, enclave), conn)
		recordings <- [2][]byte{asked.Bytes(), answered.Bytes()}
	})
	wantAnswers(t, infer(launch(t, serve+tap).Address))
	recording := <-recordings
	if len(recording[0]) == openingBytes {
		recording = <-recordings
	}

	// In plain, a reply begins with the 40 bytes that its request does.
	const proofAt, greetingAt, requestAt = openingBytes, openingBytes + 32, 2*openingBytes + 32
	asked, answered := recording[0], recording[1]
	if string(asked[greetingAt:][:8]) != "HECCHOST" || bytes.Contains(answered, asked[requestAt:][:40]) {
		t.Error("the host's replies are not encrypted")
	}
	for name, proof := range map[string]func(opening []byte) []byte{
		"recorded":   func([]byte) []byte { return asked[proofAt:greetingAt] },
		"host's own": func(opening []byte) []byte { return opening[openingBytes-32:] },
	} {
		conn, opening := call(t, host.Address), make([]byte, openingBytes)
		_, err := conn.Write(asked[:proofAt])
		must(t, err)
		_, err = io.ReadFull(conn, opening)
		must(t, err)
		_, err = conn.Write(proof(opening))
		must(t, err)
		if n, err := conn.Read(opening); n > 0 || !errors.Is(err, io.EOF) {
			t.Errorf("the %s proof got %d bytes and %v", name, n, err)
		}
	}
}

func TestStrangersDoNotFillTheHost(t *testing.T) {
	setUp(t)
	host := launch(t, "host serve --weights weights.bin --listen 127.0.0.1:0 --memory 48MiB")
	for range 200 {
		call(t, host.Address)
	}
	wantAnswers(t, infer(launch(t, serve+host.Address).Address))
}
