//go:build unix

package clientcmd_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/assisted/client"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
)

const alice, bob = "alice-0123456789abcdef", "bob-0123456789abcdef"

// list writes clients.json, with each client's name and any more of its fields.
func list(t *testing.T, clients map[string]string) {
	t.Helper()
	var entries []string
	for name, fields := range clients {
		token := name + "-0123456789abcdef"
		entries = append(entries, fmt.Sprintf(`{"name": %q, "token": %q%s}`, name, token, fields))
		write(t, name, token)
	}
	write(t, "clients.json", "["+strings.Join(entries, ",")+"]")
}

func dialAs(t *testing.T, enclave *servetest.Daemon, token string) (*client.Connection, error) {
	return client.Dial(t.Context(), spec, client.Config{Server: enclave.Address, Policy: attest.SimulatedPolicy(spec.ID), Token: token})
}

func connect(t *testing.T, enclave *servetest.Daemon, token string) *client.Connection {
	t.Helper()
	connection, err := dialAs(t, enclave, token)
	must(t, err)
	t.Cleanup(connection.Close)
	return connection
}

// sayHello returns a connection that has sent its hello and some bytes of requests, and what welcome it got.
func sayHello(t *testing.T, enclave *servetest.Daemon, token string, more int) (net.Conn, string) {
	t.Helper()
	conn, err := tls.Dial("tcp", enclave.Address, attest.Verifier{Policy: attest.SimulatedPolicy(spec.ID)}.TLSConfig())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	welcome := make([]byte, welcomeBytes)
	must(t, errors.Join(conn.SetDeadline(time.Now().Add(time.Minute)), channel.WriteHello(conn, token)))
	_, err = io.ReadFull(conn, welcome)
	must(t, err)
	_, err = conn.Write(make([]byte, more))
	must(t, err)
	return conn, string(welcome)
}

func TestIdleAndStalledConnectionsHoldNothing(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	// This holds one session, and 65 connections.
	enclave := launch(t, serve+host.address+" --memory 52MiB --idle 1h --wait 1ms")
	for range 70 {
		silent, err := net.Dial("tcp", enclave.Address)
		must(t, err)
		t.Cleanup(func() { _ = silent.Close() })
		sayHello(t, enclave, "", 0)
		sayHello(t, enclave, "", spec.RequestBytes()-1)
	}
	if host.begun.Load() != 1 {
		t.Errorf("the host was called %d times", host.begun.Load())
	}
	wantAnswers(t, infer(enclave.Address))
}

func TestAnIdleSessionMakesWayAndItsClientGoesOn(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address+" --connections 2 --idle 1h --wait 1ms")
	a, b, c := connect(t, enclave, ""), connect(t, enclave, ""), connect(t, enclave, "")
	for i, step := range []struct {
		by       *client.Connection
		sessions int64
	}{{a, 1}, {b, 2}, {a, 2}, {c, 3}, {a, 3}, {b, 4}} {
		if must(t, ask(t, step.by, 1, float64(i))); host.begun.Load()-1 != step.sessions {
			t.Fatalf("after request %d there have been %d sessions", i+1, host.begun.Load()-1)
		}
	}
}

// Were requests taken in the order of their coming, each would wait for one from every connection of the flood.
func TestAFloodHoldsNoOtherClientUp(t *testing.T) {
	const flooding, mostAhead = 40, 5
	for flags, tokens := range map[string][2]string{"": {}, "--clients clients.json": {alice, bob}} {
		host := newProxy(t, setUp(t).Address)
		list(t, map[string]string{"alice": "", "bob": ""})
		enclave := launch(t, serve+host.address+" --connections 1 "+flags)
		var answered atomic.Int64
		var flood sync.WaitGroup
		connections := make([]*client.Connection, flooding)
		for i := range connections {
			connections[i] = connect(t, enclave, tokens[0])
			must(t, ask(t, connections[i], 1, 2))
		}
		host.set(func(_ int, piece []byte) []byte {
			time.Sleep(time.Millisecond)
			return piece
		})
		for _, connection := range connections {
			flood.Go(func() {
				for ask(t, connection, 1, 2) == nil {
					answered.Add(1)
				}
			})
		}
		servetest.Await(t, "a flood", func() bool { return answered.Load() > flooding })
		ahead := int64(flooding)
		for try := 0; try < 20 && ahead > mostAhead; try++ {
			other, before := connect(t, enclave, tokens[1]), answered.Load()
			must(t, ask(t, other, 3, 4))
			ahead = answered.Load() - before
		}
		if ahead > mostAhead {
			t.Errorf("with %q, %d of the flood's requests went first", flags, ahead)
		}
		for _, connection := range connections {
			connection.Close()
		}
		flood.Wait()
		enclave.Terminate(t)
	}
}

func TestOneClientMayKeepOnlyItsShareWaiting(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	list(t, map[string]string{"alice": "", "bob": ""})
	enclave := launch(t, serve+host.address+" --memory 52MiB --wait 1ms --clients clients.json")
	_, release := hold(t, host)
	const mostOpen = 65
	for waiting := 0; ; waiting++ {
		probe, err := dialAs(t, enclave, alice)
		if errors.Is(err, client.ErrBusy) {
			break
		} else if err != nil || waiting == mostOpen {
			t.Fatalf("with %d waiting: %v", waiting, err)
		}
		probe.Close()
		sayHello(t, enclave, alice, spec.RequestBytes())
	}
	other := connect(t, enclave, bob)
	release()
	must(t, ask(t, other, 1, 2))
}

func TestOnlyListedTokensAndTheSharedOneAreAdmitted(t *testing.T) {
	host := setUp(t)
	list(t, map[string]string{"alice": ""})
	listed := infer(launch(t, serve+host.Address+" --clients clients.json").Address)
	wantAnswers(t, listed+" --token-file alice")
	wantNothing(t, listed, 1, "token is missing or wrong")
	wantNothing(t, listed+" --token-file token", 1, "token is missing or wrong")
	both := infer(launch(t, serve+host.Address+" --clients clients.json --usage counts --token-file token").Address)
	wantAnswers(t, both+" --token-file alice")
	wantAnswers(t, both+" --token-file token")
	wantNothing(t, both, 1, "token is missing or wrong")
	servetest.Await(t, "a file of counts", func() bool {
		text, _ := os.ReadFile("counts")
		return strings.Contains(string(text), `"samples": 3`)
	})
}

func TestAQuotaCountsSamplesAcrossConnectionsAndRestarts(t *testing.T) {
	line := serve + setUp(t).Address + " --clients clients.json"
	list(t, map[string]string{"alice": `, "quota": 5, "per": "24h"`, "bob": `, "quota": 1`})
	enclave := launch(t, line)
	wantAnswers(t, infer(enclave.Address)+" --token-file alice")
	enclave.Terminate(t)

	enclave = launch(t, line)
	write(t, "named.csv", "a,id,b\n1,p,2\n-1,q,-2\n0,r,0\n")
	printed := run(t, infer(enclave.Address)+" --token-file alice --input named.csv --id id", 1, "only the first 2 of 3 samples.*quota of samples is used up")
	if printed != "sample 1:  id = \"p\"  y = [7 -4]\nsample 2:  id = \"q\"  y = [-7 4]\n" {
		t.Errorf("printed %q", printed)
	}
	wantNothing(t, infer(enclave.Address)+" --token-file alice", 1, "quota of 5 samples in 24h0m0s, which starts again in")

	// A client of the first release must not get what it would take for a reply, or for another version.
	conn, _ := sayHello(t, enclave, bob, 2*spec.RequestBytes())
	if got, _ := io.ReadAll(conn); len(got) < spec.ReplyBytes() || string(got[spec.ReplyBytes():]) != "\x06\x00\x00\x00" {
		t.Errorf("a sample within the quota and one beyond it got %x", got)
	}
	if _, welcome := sayHello(t, enclave, bob, 0); welcome != "HECCWELC\x01\x00\x00\x00\x02\x00\x00\x00" {
		t.Errorf("the welcome beyond the quota is %q", welcome)
	}
}

func TestRevokingATokenEndsItsOpenConnections(t *testing.T) {
	host := setUp(t)
	list(t, map[string]string{"alice": "", "bob": ""})
	enclave := launch(t, serve+host.Address+" --clients clients.json")
	revoked, kept := connect(t, enclave, alice), connect(t, enclave, bob)
	must(t, ask(t, revoked, 1, 2))
	list(t, map[string]string{"bob": ""})
	servetest.Await(t, "a refusal", func() bool {
		connection, err := dialAs(t, enclave, alice)
		if err == nil {
			connection.Close()
		}
		return err != nil
	})
	if err := ask(t, revoked, 1, 2); err == nil || !strings.Contains(err.Error(), "has been revoked") {
		t.Errorf("with a revoked token: %v", err)
	}
	must(t, ask(t, kept, 1, 2))
}
