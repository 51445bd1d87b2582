package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hecc/hecc/runtime/hint"
)

// Access says where NATS is, and how each side proves who it is.
type Access struct {
	// URLs are separated by commas.
	URLs string
	// CredsFile, NKeyFile, User with Password, and Token are the four kinds of credential.
	CredsFile, NKeyFile, User, Password, Token string
	// Any of these PEM files makes TLS a requirement.
	CAFile, CertFile, KeyFile string
}

// Check refuses a combination that makes no sense. Its errors quote nothing.
func (a Access) Check() error {
	kinds := 0
	for _, credential := range []string{a.CredsFile, a.NKeyFile, a.User, a.Token} {
		if credential != "" {
			kinds++
		}
	}
	switch {
	case strings.Trim(a.URLs, " ,") == "":
		return errors.New("--nats is empty")
	case strings.Contains(a.URLs, "@"):
		return errors.New("--nats holds a credential, which other users of the machine can see; give it with --nats-password-file or --nats-token-file")
	case kinds > 1:
		return errors.New("give only one of --nats-creds, --nats-nkey, --nats-user and --nats-token-file")
	case (a.User == "") != (a.Password == ""):
		return errors.New("--nats-user and --nats-password-file go together")
	case (a.CertFile == "") != (a.KeyFile == ""):
		return errors.New("--nats-cert and --nats-key go together")
	}
	return nil
}

func (a Access) options() ([]nats.Option, error) {
	options := []nats.Option{nats.UserInfo(a.User, a.Password), nats.Token(a.Token)}
	if a.CredsFile != "" {
		options = append(options, nats.UserCredentials(a.CredsFile))
	}
	if a.CAFile != "" {
		options = append(options, nats.RootCAs(a.CAFile))
	}
	if a.CertFile != "" {
		options = append(options, nats.ClientCert(a.CertFile, a.KeyFile))
	}
	if a.NKeyFile == "" {
		return options, nil
	}
	signer, err := nats.NkeyOptionFromSeed(a.NKeyFile)
	return append(options, signer), err
}

// Connect returns a connection that mends itself for as long as it is open. It waits a while for a
// server that is not up yet, and not for one that refuses.
func Connect(ctx context.Context, a Access, name string, log *slog.Logger) (*nats.Conn, error) {
	options, err := a.options()
	if err != nil {
		return nil, fmt.Errorf("--nats-nkey: %w", err)
	}
	options = append(options, nats.Name(name), nats.Timeout(10*time.Second), nats.PingInterval(5*time.Second),
		nats.MaxReconnects(-1), nats.ReconnectWait(time.Second/4), nats.IgnoreAuthErrorAbort(),
		// A write that waited for a connection could arrive long after its caller had given up.
		nats.ReconnectBufSize(-1), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(c *nats.Conn) { log.Info("connected to NATS again", "server", c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reported an error", "error", err) }))
	giveUp := time.Now().Add(30 * time.Second)
	for tries := 0; ; tries++ {
		conn, err := nats.Connect(a.URLs, options...)
		if err == nil {
			log.Info("connected to NATS", "server", conn.ConnectedAddr(), "version", conn.ConnectedServerVersion(), "max_payload", conn.MaxPayload())
			return conn, nil
		}
		if !errors.Is(err, nats.ErrNoServers) || time.Now().After(giveUp) {
			return nil, hint.Add(fmt.Errorf("connecting to NATS: %w", err), "check --nats, and the --nats-… flags for credentials and TLS")
		}
		if tries == 0 {
			log.Warn("waiting for NATS", "error", err)
		}
		if !Pause(ctx, time.Second/4) {
			return nil, ctx.Err()
		}
	}
}
