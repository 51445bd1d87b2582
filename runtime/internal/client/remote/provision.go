package remote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// Provision gives an enclave the key of its encrypted weights, as the bytes of the key's file, once
// it has met config.Policy. Clients must show config.Token from then on, or no token if it is "". With a list of
// clients, those may show their own.
func Provision(ctx context.Context, p *runtime.Program, config Config, weightsKey, clients []byte) error {
	if config.Policy == nil || config.Gateway {
		return errors.New("the key of the weights is released only to an enclave that meets a policy, and never through a gateway")
	}
	c, err := newCaller(p.Spec().ID, config)
	if err != nil {
		return err
	}
	defer c.transport.CloseIdleConnections()
	if clients != nil {
		if err := c.checkLists(ctx); err != nil {
			return err
		}
	}
	secrets := protocol.Secrets{WeightsKey: weightsKey, Token: config.Token, Clients: clients}
	if clients != nil && secrets.Token == "" {
		// The host may put an older enclave in its place meanwhile, which would otherwise serve anyone.
		secrets.Token = randomHex(sha256.Size)
	}
	body, err := json.Marshal(secrets)
	if err != nil {
		return err
	}
	// The enclave answers once it has loaded the weights.
	return c.send(ctx, call{method: http.MethodPost, path: protocol.Provision, body: body, work: time.Hour})
}

// checkLists refuses an enclave that would ignore a list of clients. Sent one alone, that sees only a wrong key.
func (c *caller) checkLists(ctx context.Context) error {
	err := c.send(ctx, call{method: http.MethodPost, path: protocol.Provision, body: []byte(`{"clients": []}`)})
	switch refusal, isRefused := errors.AsType[*Error](err); {
	case isRefused && refusal.Code == route.NoKey:
		return nil
	case err == nil, isRefused && refusal.Code == route.WrongKey:
		return hint.Add(errors.New("the enclave was built with an earlier hecc, and would ignore the clients and their quotas; no secret was sent"),
			"build it again with this hecc, or provision it without --clients")
	}
	return err
}
