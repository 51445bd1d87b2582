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

	"github.com/hecc/hecc/runtime/assisted"
)

func patientServer(open context.Context) *server {
	return newServer(open, nil, nil, &tls.Config{}, settings{idle: time.Hour}, slog.New(slog.DiscardHandler))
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
		if patientServer(open).awaitRequest(conn, make([]byte, 1)) || time.Since(began) != time.Minute+drainingIdle {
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
			if !s.awaitRequest(conn, make([]byte, 1)) {
				t.Fatalf("request %d was not taken", i+1)
			}
		}
	})
}

func TestOnlyAStalledMessageMakesWayAndOnlyForAnother(t *testing.T) {
	const pieces = 10
	for _, c := range []struct {
		pause     time.Duration
		waiting   int64
		isCutOff  bool
		takesTime time.Duration
	}{
		{time.Minute, 0, false, pieces * time.Minute},
		{piecePeriod / 2, 1, false, pieces * piecePeriod / 2},
		{time.Minute, 1, true, piecePeriod},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, conn := net.Pipe()
			v := &visit{server: patientServer(t.Context()), client: tls.Server(conn, nil)}
			v.wanted.Store(int64(v.exchanges.Each) + c.waiting)
			began := time.Now()
			err := v.move(make([]byte, pieces*pieceBytes), func(piece []byte) (int, error) {
				defer time.AfterFunc(c.pause, func() { _, _ = client.Write(make([]byte, pieceBytes)) }).Stop()
				return io.ReadFull(conn, piece)
			})
			if (err != nil) != c.isCutOff || time.Since(began) != c.takesTime {
				t.Errorf("%+v: the error is %v after %v", c, err, time.Since(began))
			}
		})
	}
}

func TestTheRoomFitsInTheMemory(t *testing.T) {
	for _, elements := range []int{2, 784, 3 * 224 * 224} {
		plan := &assisted.Plan{Spec: assisted.Spec{Inputs: []assisted.Tensor{{Shape: []int{elements}}}}}
		plan.Memory = assisted.Memory{Shared: 30 << 20, Connection: int64(1<<20 + 16*elements)}
		for memory := plan.Memory.Shared + plan.Memory.Connection; memory < 1<<34; memory += memory / 3 {
			r, err := divide(plan, memory, 0)
			taken := int64(r.sessions)*plan.Memory.Connection + int64(r.connections-r.sessions-sharedConnections)*tlsBytes +
				int64((r.exchanges-r.sessions)*8*(elements+1)-sharedMessageBytes)
			if err != nil || plan.Memory.Shared+taken > memory || r.sessions < 1 || r.exchanges < r.sessions || r.sessions+r.connections > 880 {
				t.Errorf("%d bytes hold %+v, with %d elements: %v", memory, r, elements, err)
			}
		}
	}
}
