package hostcmd

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/hecc/hecc/runtime/internal/assisted/link"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/listen"
)

const (
	// mostGreeting is how many connections there may be beyond those that have memory.
	mostGreeting    = 128
	greetingTimeout = 10 * time.Second
)

// server gives memory and work only to those who have the weights already.
type server struct {
	host   *split.Host
	secret link.Secret
	isOpen bool
	idle   time.Duration
	room   *fair.Turns
	log    *slog.Logger
}

func (s *server) handle(ctx context.Context, conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout))
	admit, err := link.Answer(conn, s.secret, s.isOpen)
	switch {
	case errors.Is(err, link.ErrUnproven):
		s.log.Warn("refused a connection", "from", conn.RemoteAddr(), "error", err, "hint", "build the enclave again, or see --admit-anyone")
		return
	case errors.Is(err, io.EOF), errors.Is(err, net.ErrClosed):
		return // an enclave that asks whether the host is up, or a connection that has made way
	case err != nil:
		s.log.Warn("refused a connection", "from", conn.RemoteAddr(), "error", err)
		return
	}
	defer fair.Pin(fair.WithConn(ctx, conn))()
	err = s.room.Do(ctx, "", func() error {
		_ = conn.SetDeadline(time.Now().Add(greetingTimeout))
		enclave, err := admit()
		if err != nil {
			return err
		}
		return s.host.Serve(ctx, listen.Impatient(enclave, s.idle))
	})
	if err != nil {
		s.log.Warn("a connection failed", "error", err)
	}
}
