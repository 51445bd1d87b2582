package clientcmd

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/remote"
)

const callingUsage = "--server HOST:PORT (--policy FILE | --not-attested) --secret FILE"

// calling is what the commands that talk to a server share.
type calling struct {
	program               *runtime.Program
	secret, ca, tokenFile string
	trust                 trust.Flags
	config                remote.Config
}

func (c *calling) declare(p *runtime.Program, flags *flag.FlagSet) {
	c.program = p
	flags.StringVar(&c.config.Server, "server", "", "call the server at `HOST:PORT`")
	flags.StringVar(&c.secret, "secret", "", "read the secret key from `FILE`")
	c.trust.Declare(flags)
	flags.BoolVar(&c.config.NotAttested, "not-attested", false, "accept a server that cannot prove which model it runs")
	flags.BoolVar(&c.config.Gateway, "gateway", false, "the server is a cluster's gateway: hold each result's receipt to the policy, and not the connection")
	flags.StringVar(&c.ca, "ca", "", "with --not-attested or --gateway, trust the certificates in `FILE`, such as the server's tls.crt")
	flags.StringVar(&c.tokenFile, "token-file", "", "show the server the token in `FILE`")
	flags.DurationVar(&c.config.Patience, "wait", time.Minute, "keep asking a server that is busy or away for up to `TIME` (default 1m)")
}

// files lists the command's other files with those that no output may replace.
func (c *calling) files(others ...cli.Path) []cli.Path {
	return append(others, cli.Path{Flag: "secret", Name: c.secret}, cli.Path{Flag: "policy", Name: c.trust.Policy},
		cli.Path{Flag: "token-file", Name: c.tokenFile}, cli.Path{Flag: "ca", Name: c.ca})
}

// configure completes the configuration, and returns the secret key.
func (c *calling) configure(s cli.Streams) (*runtime.SecretKey, error) {
	switch {
	case c.config.Patience < 0:
		return nil, cli.UsageError("--wait must not be negative")
	case c.trust.Given() == c.config.NotAttested:
		return nil, cli.UsageError("give one of --policy FILE, which the server must meet, --not-attested and --simulated-enclave")
	case c.ca != "" && !c.config.NotAttested && !c.config.Gateway:
		return nil, cli.UsageError("--ca needs --not-attested or --gateway: a policy takes the place of certificates")
	}
	verifier, err := c.trust.Verifier(c.program.Spec().ID, s.Stderr)
	if err != nil {
		return nil, err
	}
	c.config.Policy, c.config.Collateral, c.config.Waiting = verifier.Policy, verifier.Collateral, c.warner(s.Stderr)
	if c.config.Token, err = cli.ReadToken(c.tokenFile); err != nil {
		return nil, err
	}
	if c.ca != "" {
		if c.config.Certificates, err = readCertificates(c.ca); err != nil {
			return nil, cli.InFile(c.ca, err)
		}
	}
	sk, err := readSecret(c.program, c.secret)
	c.config.Credential = sk.Credential()
	return sk, err
}

// warner explains a wait, such as for a mistyped address, but not once for each sample.
func (c *calling) warner(w io.Writer) func(error) {
	var mu sync.Mutex
	var last time.Time
	return func(why error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) > time.Minute {
			last = time.Now()
			fmt.Fprintf(w, "asking again for up to %v: %v\n", c.config.Patience, why)
		}
	}
}

func readCertificates(path string) (certificates []*x509.Certificate, err error) {
	text, err := cli.ReadSmall(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificate, err := x509.ParseCertificate(block.Bytes)
			if err != nil {
				return nil, err
			}
			certificates = append(certificates, certificate)
		}
	}
	if certificates == nil {
		return nil, errors.New("the file holds no PEM certificate")
	}
	return certificates, nil
}

// sending is what the commands that send samples share.
type sending struct {
	calling
	keys  string
	input results.Source
}

func (c *sending) declare(p *runtime.Program, flags *flag.FlagSet) {
	c.calling.declare(p, flags)
	flags.StringVar(&c.keys, "keys", "", "read the evaluation keys from `FILE`")
	c.input.Declare(flags)
}

func (c *sending) files(others ...cli.Path) []cli.Path {
	return c.calling.files(append(others, cli.Path{Flag: "keys", Name: c.keys}, cli.Path{Flag: "input", Name: c.input.Path})...)
}

func (c *sending) configure(s cli.Streams) (*runtime.SecretKey, error) {
	if c.input.Limit < 0 {
		return nil, cli.UsageError("--limit must not be negative")
	}
	return c.calling.configure(s)
}

// connected calls use with a server that has the evaluation keys, and then hangs up. An interrupt
// ends the context, so that use can cancel its jobs.
func (c *sending) connected(s cli.Streams, use func(context.Context, *remote.Connection) error) (err error) {
	keys, err := os.Open(c.keys)
	if err != nil {
		return err
	}
	defer cli.Close(keys)
	if err := protocol.CheckKeysHeader(c.program, io.NewSectionReader(keys, 0, cli.Size(keys))); err != nil {
		return cli.InFile(c.keys, err)
	}
	ctx := cli.UntilInterrupt()
	defer func() {
		if cli.EndAtInterrupt(); ctx.Err() != nil {
			err = errors.New("interrupted")
		}
	}()
	progress := cli.StartProgress(s.Stderr, "sending evaluation keys", 0)
	connection, err := remote.Connect(ctx, c.program, c.config, keys)
	progress.Stop()
	if err != nil {
		return err
	}
	defer connection.Close()
	return use(ctx, connection)
}
