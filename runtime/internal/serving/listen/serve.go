package listen

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"
)

// Serve handles each connection in a goroutine, and then closes it. When ctx ends it drains: it
// closes the listener, and after some grace closes the connections that remain and ends the context
// of their handlers.
func Serve(ctx context.Context, listener net.Listener, grace time.Duration, log *slog.Logger, handle func(context.Context, net.Conn)) error {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var handlers sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			// A lack of descriptors passes as connections end.
			log.Warn("cannot accept a connection", "error", err)
			time.Sleep(time.Second)
			continue
		}
		handlers.Go(func() {
			hangUp := func() { _ = conn.Close() }
			defer hangUp()
			defer context.AfterFunc(work, hangUp)()
			handle(work, conn)
		})
	}
	log.Info("draining")
	defer log.Info("stopped")
	overdue := time.AfterFunc(grace, cancel)
	handlers.Wait()
	if !overdue.Stop() {
		return fmt.Errorf("closed the connections that had not finished after %v", grace)
	}
	return nil
}

// Impatient makes a connection fail once a read or a write has waited for some time, in which no
// other began. A peer that is still being sent its request is so not taken for a silent one.
func Impatient(conn net.Conn, patience time.Duration) net.Conn { return impatient{conn, patience} }

type impatient struct {
	net.Conn
	patience time.Duration
}

func (c impatient) Read(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience)) // a closed connection shows in the read
	return c.Conn.Read(b)
}

func (c impatient) Write(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(b)
}
