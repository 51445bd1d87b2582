package remote

import (
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// Config is remote.Config, which explains its fields.
type Config struct {
	Server       string
	Policy       *attest.Policy
	Collateral   attest.Source
	NotAttested  bool
	Gateway      bool
	Certificates []*x509.Certificate
	Token        string
	Credential   string
	Patience     time.Duration
	Waiting      func(why error)
}

func (c Config) check(program string) error {
	switch {
	case c.Policy == nil && !c.NotAttested:
		return hint.Add(errors.New("there is no policy for the server"), "give its policy, or say that it is not attested")
	case c.Policy != nil && c.NotAttested:
		return errors.New("a server that is not attested can meet no policy")
	case c.Policy != nil && c.Certificates != nil && !c.Gateway:
		return errors.New("a policy takes the place of certificates, except at a gateway")
	case c.Policy == nil && c.Collateral != nil:
		return errors.New("collateral is of use only with a policy")
	case c.Credential != "" && !route.IsHex(c.Credential, 2*sha256.Size):
		return hint.Add(errors.New("a credential is 64 lower-case hexadecimal digits"), "use that of the secret key")
	}
	if c.Policy != nil {
		if err := trust.CheckPolicy(c.Policy, program); err != nil {
			return err
		}
	}
	if c.Token != "" {
		return protocol.CheckToken(c.Token)
	}
	return nil
}

func (c Config) url() (*url.URL, error) {
	text := c.Server
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, hint.Add(fmt.Errorf("%q is not a server's address", c.Server), "write HOST:PORT or https://HOST:PORT")
	}
	return u, nil
}
