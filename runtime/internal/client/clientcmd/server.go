package clientcmd

import (
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/common/certs"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/remote"
)

// ServerUsage shows the flags of a Server.
const ServerUsage = "--server HOST:PORT (--policy FILE | --not-attested)"

// Server is the flags that say where a server is, and why to trust it.
type Server struct {
	ca, tokenFile string
	trust         trust.Flags
	config        remote.Config
}

// Declare adds the flags.
func (c *Server) Declare(flags *flag.FlagSet) {
	flags.StringVar(&c.config.Server, "server", "", "call the server at `HOST:PORT`")
	c.trust.Declare(flags)
	flags.BoolVar(&c.config.NotAttested, "not-attested", false, "accept a server that cannot prove which model it runs")
	flags.BoolVar(&c.config.Gateway, "gateway", false, "the server is a cluster's gateway: hold each result's receipt to the policy, and not the connection")
	flags.StringVar(&c.ca, "ca", "", "with --not-attested or --gateway, trust the certificates in `FILE`, such as the server's tls.crt")
	flags.StringVar(&c.tokenFile, "token-file", "", "show the server the token in `FILE`")
	flags.DurationVar(&c.config.Patience, "wait", time.Minute, "keep asking a server that is busy or away for up to `TIME` (default 1m)")
}

// Files lists those that the flags name.
func (c *Server) Files() []cli.Path {
	return []cli.Path{{Flag: "policy", Name: c.trust.Policy}, c.trust.CA(), {Flag: "token-file", Name: c.tokenFile}, {Flag: "ca", Name: c.ca}}
}

// Configure reads those files. A simulated enclave must claim to run the program with some ID.
func (c *Server) Configure(program string, s cli.Streams) (remote.Config, error) {
	switch {
	case c.config.Patience < 0:
		return c.config, cli.UsageError("--wait must not be negative")
	case c.trust.Given() == c.config.NotAttested:
		return c.config, cli.UsageError("give one of --policy FILE, which the server must meet, --not-attested and --simulated-enclave")
	case c.ca != "" && !c.config.NotAttested && !c.config.Gateway:
		return c.config, cli.UsageError("--ca needs --not-attested or --gateway: a policy takes the place of certificates")
	}
	verifier, err := c.trust.Verifier(program, s.Stderr)
	if err != nil {
		return c.config, err
	}
	c.config.Policy, c.config.Collateral, c.config.Waiting = verifier.Policy, verifier.Collateral, c.warner(s.Stderr)
	if c.config.Token, err = cli.ReadToken(c.tokenFile); err != nil {
		return c.config, err
	}
	if c.ca != "" {
		if c.config.Certificates, err = readCertificates(c.ca); err != nil {
			return c.config, cli.InFile(c.ca, err)
		}
	}
	return c.config, nil
}

// warner explains a wait, such as for a mistyped address, but not once for each sample.
func (c *Server) warner(w io.Writer) func(error) {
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

func readCertificates(path string) ([]*x509.Certificate, error) {
	text, err := cli.ReadSmall(path)
	if err != nil {
		return nil, err
	}
	return certs.Parse(text)
}
