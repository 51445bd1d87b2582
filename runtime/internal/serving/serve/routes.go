package serve

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// unavailable is how long a client is told to wait for a server that is not ready.
const unavailable = 4 * time.Second

// routes adds those that only a single server has to those of package jobs.
func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	shared := jobs.NewHandler(backend{s}, s.vault.Admits, s.log)
	mux.Handle(route.Live, shared)
	// Until it is provisioned, an enclave cannot tell a right token from a wrong one.
	mux.Handle("/", route.Reporting(s.log, s.onceProvisioned(func(w http.ResponseWriter, r *http.Request) error {
		shared.ServeHTTP(w, r)
		return nil
	})))
	for pattern, answer := range map[string]route.Func{
		"POST " + protocol.Provision:           s.provision,
		"PUT " + protocol.Keys + "{name}":      s.withKeys(s.putKeys),
		"POST " + protocol.Evaluate + "{name}": s.withKeys(s.evaluate),
	} {
		mux.Handle(pattern, route.Reporting(s.log, func(w http.ResponseWriter, r *http.Request) error {
			return explained(s.working(func() error { return answer(w, r) }))
		}))
	}
	return access.Identify(s.vault.Client, mux)
}

// provisioned reports that the server has no weights yet.
func (s *Server) provisioned() error {
	if weights, _ := s.vault.Weights(); weights == nil {
		return route.Later(unavailable, http.StatusServiceUnavailable, route.Unprovisioned,
			"the enclave is waiting for the key of its weights\n  hint: their owner must run \"enclave provision\"")
	}
	return nil
}

func (s *Server) onceProvisioned(next route.Func) route.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.provisioned(); err != nil {
			return err
		}
		return next(w, r)
	}
}

// withKeys is for a client's request about the key set that its path names.
func (s *Server) withKeys(next func(http.ResponseWriter, *http.Request, protocol.Digest) error) route.Func {
	return s.onceProvisioned(route.Authorized(s.vault.Admits, func(w http.ResponseWriter, r *http.Request) error {
		name, err := protocol.ParseDigest(r.PathValue("name"))
		if err != nil {
			return route.Bad(err)
		}
		return next(w, r, name)
	}))
}

func (s *Server) checkKeys(keys io.Reader) error { return protocol.CheckKeys(s.model.Program, keys) }

func (s *Server) putKeys(w http.ResponseWriter, r *http.Request, name protocol.Digest) error {
	body, err := route.NewBody(w, r, s.limits.KeyBytes)
	if err != nil {
		return err
	}
	if s.store.Touch(name) {
		route.Early(w, r, func(w http.ResponseWriter) { route.WriteStatus(w, http.StatusNoContent) })
		return nil
	}
	if err := s.store.Put(s.senderOf(r.Context()), name, body, s.checkKeys); err != nil {
		return body.Blame(err)
	}
	route.WriteStatus(w, http.StatusCreated)
	return nil
}

func (s *Server) provision(w http.ResponseWriter, r *http.Request) error {
	text, err := route.ReadAll(w, r, protocol.MaxSecrets)
	if err != nil {
		return err
	}
	var secrets protocol.Secrets
	if json.Unmarshal(text, &secrets) != nil {
		return route.Bad(errors.New("the body must be a JSON object with a weights_key in base64"))
	}
	if err := protocol.CheckToken(secrets.Token); err != nil && secrets.Token != "" {
		return route.Bad(err)
	}
	if err := s.vault.Provision(r.Context(), secrets, s.diskFor("provisioning")); err != nil {
		return err
	}
	s.log.Info("provisioned", "token", secrets.Token != "", "clients", secrets.Clients != nil)
	s.markProvisioned()
	route.WriteStatus(w, http.StatusNoContent)
	return nil
}
