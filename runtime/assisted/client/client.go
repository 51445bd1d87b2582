// Package client calls the enclave of an assisted program. Inputs and outputs travel in plain inside
// a TLS channel that ends in the enclave, so nothing is sent until the enclave has met a policy.
//
// The host can make its work wrong for some inputs and right for others, and must not learn which
// it was. So show it no reaction to a reply: send no sample again, send the remaining ones whatever
// came back, and look at replies only after Close.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/route"
)

// ErrBusy matches the error of Dial for an enclave that had no room. It is safe to dial again.
var ErrBusy = errors.New("the enclave is busy")

// Config says where an enclave is and why to trust it. Server and Policy are required.
type Config struct {
	// Server is HOST:PORT.
	Server string
	// Policy is what the enclave must prove before it is sent anything.
	Policy *attest.Policy
	// Collateral, if set, replaces what the enclave gives.
	Collateral attest.Source
	// Token is the bearer token, if the enclave wants one.
	Token string
	// Timeout bounds Dial, and then each exchange. It is 10 minutes by default.
	Timeout time.Duration
}

const (
	defaultTimeout   = 10 * time.Minute
	handshakeTimeout = 30 * time.Second
)

func (c Config) check(spec *assisted.Spec) error {
	if _, port, err := net.SplitHostPort(c.Server); err != nil || port == "" {
		return hint.Add(fmt.Errorf("%q is not an enclave's address", c.Server), "write HOST:PORT")
	}
	if c.Policy == nil {
		return hint.Add(errors.New("there is no policy for the enclave, which would be sent inputs in plain"),
			"use the policy.json that its build wrote")
	}
	if c.Timeout < 0 {
		return errors.New("the time limit is negative")
	}
	if err := trust.CheckPolicy(c.Policy, spec.ID); err != nil || c.Token == "" {
		return err
	}
	return route.CheckToken(c.Token)
}

// Connection is a channel to a verified enclave, which has a key for it alone. It is safe for
// concurrent use, and carries one exchange at a time.
type Connection struct {
	spec    *assisted.Spec
	server  string
	timeout time.Duration
	conn    *tls.Conn

	mu sync.Mutex
	// broken is the first error. The stream may then be in the middle of a message.
	broken error
}

// Dial verifies an enclave, and waits for it to have room. It tries once.
func Dial(ctx context.Context, spec *assisted.Spec, config Config) (*Connection, error) {
	if err := config.check(spec); err != nil {
		return nil, err
	}
	c := &Connection{spec: spec, server: config.Server, timeout: cmp.Or(config.Timeout, defaultTimeout)}
	// The handshake holds the enclave to the policy's program, which check has found to be this one.
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: min(c.timeout, handshakeTimeout)},
		Config:    attest.Verifier{Policy: config.Policy, Collateral: config.Collateral}.TLSConfig(),
	}
	// Each small record would cost the enclave a system call.
	dialer.Config.DynamicRecordSizingDisabled = true
	conn, err := dialer.DialContext(ctx, "tcp", config.Server)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.server, err)
	}
	c.conn = conn.(*tls.Conn)
	if err := c.talk(ctx, func() error { return c.greet(config.Token) }); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Connection) greet(token string) error {
	if err := channel.WriteHello(c.conn, token); err != nil {
		return err
	}
	switch status, reason, err := channel.ReadWelcome(c.conn); {
	case err != nil, status == channel.Ready:
		return err
	case status == channel.Unauthorized:
		return hint.Add(errors.New("the token is missing or wrong"), "ask whoever runs the enclave for it, and pass it with --token-file")
	case status == channel.OverQuota:
		return fmt.Errorf("%w: %s", channel.Refusal(status), reason)
	case status == channel.Busy:
		return hint.Add(fmt.Errorf("%w: %w", ErrBusy, channel.Refusal(status)), "try again later")
	case status == channel.Draining:
		return errors.New("the enclave is stopping")
	case status == channel.NoHost:
		return hint.Add(assisted.ErrHostFailed, "the enclave could not begin to work with its host, and its log has the cause")
	}
	return hint.Add(errors.New("the enclave speaks another version of the protocol"),
		"build the client and the enclave with one version of hecc")
}

// Exchange sends what the program's Request made, and returns what its Reply reads. It does not look
// at the reply. An error is a refusal or a broken connection, which the host knows of anyway, and is final.
func (c *Connection) Exchange(ctx context.Context, request []byte) ([]byte, error) {
	if len(request) != c.spec.RequestBytes() {
		return nil, fmt.Errorf("a request of this program has %d bytes, not %d", c.spec.RequestBytes(), len(request))
	}
	reply := make([]byte, c.spec.ReplyBytes())
	err := c.talk(ctx, func() error {
		_, err := c.conn.Write(request)
		if err == nil {
			err = channel.ReadReply(c.conn, reply)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// talk runs one turn within the time limit. After an error it hangs up.
func (c *Connection) talk(ctx context.Context, turn func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(c.broken, ctx.Err()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("no answer came within %v: %w", c.timeout, context.DeadlineExceeded))
	defer cancel()
	stop := context.AfterFunc(ctx, c.Close)
	err := turn()
	switch {
	case !stop():
		err = context.Cause(ctx)
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		err = hint.Add(fmt.Errorf("the enclave hung up: %w", err), "it does so when it stops, and on a connection that is idle for too long or while others need the room")
	}
	c.Close()
	c.broken = fmt.Errorf("%s: %w", c.server, err)
	return c.broken
}

// Close hangs up, upon which the enclave wipes the connection's key.
func (c *Connection) Close() { _ = c.conn.Close() }
