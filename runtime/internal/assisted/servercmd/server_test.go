package servercmd

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func patientServer(open context.Context) *server {
	return newServer(open, nil, nil, &tls.Config{}, settings{connections: 1, idle: time.Hour}, slog.New(slog.DiscardHandler))
}

func TestAHandshakeHasATimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, conn := net.Pipe()
		go patientServer(t.Context()).handle(t.Context(), conn)
		began := time.Now()
		if _, err := io.ReadAll(silent); err != nil || time.Since(began) != greetingTimeout {
			t.Errorf("the server hung up after %v, with %v", time.Since(began), err)
		}
	})
}

func TestADrainShortensTheWaitForARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, drain := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, drain)
		_, conn := net.Pipe()
		began := time.Now()
		if patientServer(open).receive(conn, make([]byte, 1)) || time.Since(began) != time.Minute+drainingIdle {
			t.Errorf("the server waited for %v", time.Since(began))
		}
	})
}

func TestADrainTakesRequestsThatKeepComing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, drain := context.WithCancel(t.Context())
		drain()
		s := patientServer(open)
		client, conn := net.Pipe()
		for i := range 3 {
			time.AfterFunc(drainingIdle-time.Millisecond, func() { _, _ = client.Write([]byte{1}) })
			if !s.receive(conn, make([]byte, 1)) {
				t.Fatalf("request %d was not taken", i+1)
			}
		}
	})
}
