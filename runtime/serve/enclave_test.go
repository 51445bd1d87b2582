//go:build unix

package serve_test

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	inner "github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

// hosting is an enclave with encrypted weights on an imaginary machine.
type hosting struct {
	*running
	model  serve.Model
	key    *sealed.Key
	policy *attest.Policy
}

func host(t *testing.T) *hosting {
	t.Helper()
	machine := sgxtest.New(sgxtest.Config{})
	machine.Install(t)
	h := &hosting{model: servetest.Model(servetest.Spec()), key: sealed.NewKey()}
	var err error
	h.policy, err = attest.ParsePolicy(machine.PolicyJSON("aa"))
	must(t, err)
	h.running = start(t, h.model, serve.Config{
		Enclave: "sgx", Weights: servetest.WeightsFile(t, 1, h.key), Collateral: attest.Folder(machine.CollateralFolder(t))})
	return h
}

func (h *hosting) restart() {
	must(h.t, h.stop())
	h.running = start(h.t, h.model, h.config)
}

func (h *hosting) with(token string) remote.Config {
	return remote.Config{Server: h.address, Policy: h.policy, Token: token}
}

func (h *hosting) provision(key *sealed.Key, token string) error {
	return remote.Provision(h.t.Context(), h.model.Program, h.with(token), key.Bytes())
}

func (h *hosting) ask(token string) error {
	client := servetest.NewClient(h.t, h.model.Program)
	connection, err := client.Connect(h.t, h.with(token))
	if err != nil {
		return err
	}
	return client.Ask(h.t.Context(), connection, 1, -2)
}

func (h *hosting) wantWaiting() {
	h.t.Helper()
	h.want(200, "ok", "GET", protocol.Live, nil)
	h.want(503, "enclave provision", "GET", protocol.Ready, nil)
	_ = wantRefusal(h.t, h.ask(""), 503, route.Unprovisioned, "waiting for the key")
}

const strangersToken = "the-token-of-a-stranger"

func TestOnlyTheOwnerProvisions(t *testing.T) {
	h := host(t)
	intrude := func() {
		t.Helper()
		_ = wantRefusal(t, h.provision(sealed.NewKey(), strangersToken), 403, route.WrongKey, "not the key")
		h.want(403, "not the key", "POST", protocol.Provision, []byte(`{"token": "`+strangersToken+`"}`))
		h.want(400, "JSON", "POST", protocol.Provision, []byte(`{`))
	}
	intrude()
	h.wantWaiting()
	must(t, h.provision(h.key, servetest.Token))
	intrude()
	h.restart()
	intrude()
	must(t, h.ask(servetest.Token))
	_ = wantRefusal(t, h.ask(strangersToken), 401, route.Unauthorized, "token")

	must(t, h.provision(h.key, servetest.Token+"2"))
	h.restart()
	must(t, h.ask(servetest.Token+"2"))
	_ = wantRefusal(t, h.ask(servetest.Token), 401, route.Unauthorized, "token")

	box, err := os.ReadFile(filepath.Join(h.config.State, "secrets.sealed"))
	if must(t, err); strings.Contains(string(box), servetest.Token) {
		t.Error("the host can read the token")
	}
}

func TestAnEnclaveTakesItsClientsFromTheOwnerAlone(t *testing.T) {
	h := host(t)
	provision := func(clients ...string) {
		must(t, inner.Provision(t.Context(), h.model.Program, inner.Config(h.with("")), h.key.Bytes(), listOf(clients...)))
	}
	provision(`a , "quota": 1`, "b")
	must(t, h.ask(tokenOf("a")))
	h.restart()
	_ = wantRefusal(t, h.ask(tokenOf("a")), 403, route.OverQuota, "quota")
	_ = wantRefusal(t, h.ask(""), 401, route.Unauthorized, "token")
	must(t, h.ask(tokenOf("b")))
	provision("a")
	_ = wantRefusal(t, h.ask(tokenOf("b")), 401, route.Unauthorized, "token")

	must(t, h.stop())
	h.config.Clients = filepath.Join(t.TempDir(), "clients.json")
	must(t, os.WriteFile(h.config.Clients, listOf("b"), 0o600))
	if _, err := serve.New(t.Context(), h.model, h.config); err == nil {
		t.Error("the host may name clients")
	}
}

func TestAnEnclaveThatKnowsNoListsIsSentNoSecret(t *testing.T) {
	h := host(t)
	e, err := enclave.OpenSimulated("aa")
	must(t, err)
	// The first release reads only the key and the token.
	old := httptest.NewUnstartedServer(route.Reporting(slog.New(slog.DiscardHandler), func(_ http.ResponseWriter, r *http.Request) error {
		var secrets protocol.Secrets
		if json.NewDecoder(r.Body).Decode(&secrets) != nil || secrets.WeightsKey == nil {
			return route.Refuse(http.StatusForbidden, route.WrongKey, "this is not the key")
		}
		t.Error("the key was sent")
		return nil
	}))
	old.Listener = tls.NewListener(old.Listener, e.TLSConfig())
	old.Start()
	defer old.Close()
	config := inner.Config{Server: old.Listener.Addr().String(), Policy: attest.SimulatedPolicy("aa")}
	if err := inner.Provision(t.Context(), h.model.Program, config, h.key.Bytes(), listOf("a")); err == nil || !strings.Contains(err.Error(), "earlier hecc") {
		t.Errorf("got %v", err)
	}
	// A wrong key is not taken for an old enclave.
	err = inner.Provision(t.Context(), h.model.Program, inner.Config(h.with("")), sealed.NewKey().Bytes(), listOf("a"))
	_ = wantRefusal(t, err, 403, route.WrongKey, "not the key")
	h.wantWaiting()
}

func TestTheHostCannotProvisionWeightsOfItsOwn(t *testing.T) {
	h := host(t)
	hostsKey := sealed.NewKey()
	must(t, os.Rename(servetest.WeightsFile(t, 2, hostsKey), h.config.Weights))
	_ = wantRefusal(t, h.provision(hostsKey, strangersToken), 500, route.Tampered, "not the weights")
	h.wantWaiting()
	h.config.Token = strangersToken
	if _, err := serve.New(t.Context(), h.model, h.config); err == nil || !strings.Contains(err.Error(), "not from its host") {
		t.Errorf("the host set a token: %v", err)
	}
}

func TestAnEnclaveThatCannotUnsealWaitsAgain(t *testing.T) {
	for name, change := range map[string]func(*hosting){
		"another machine": func(h *hosting) {
			machine := sgxtest.New(sgxtest.Config{})
			machine.Install(h.t)
			h.config.Collateral = attest.Folder(machine.CollateralFolder(h.t))
		},
		"a damaged seal": func(h *hosting) { servetest.Flip(h.t, filepath.Join(h.config.State, "secrets.sealed")) },
		"a new key": func(h *hosting) {
			h.key = sealed.NewKey()
			h.config.Weights = servetest.WeightsFile(h.t, 1, h.key)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := host(t)
			must(t, h.provision(h.key, ""))
			change(h)
			h.restart()
			h.wantWaiting()
			must(t, errors.Join(h.provision(h.key, ""), h.ask("")))
		})
	}
}

func TestChangedWeightsAreNeverServed(t *testing.T) {
	h := host(t)
	servetest.Flip(t, h.config.Weights)
	_ = wantRefusal(t, h.provision(h.key, ""), 500, route.Tampered, "was altered")
	h.wantWaiting()

	servetest.Flip(t, h.config.Weights)
	must(t, errors.Join(h.provision(h.key, ""), h.stop()))
	servetest.Flip(t, h.config.Weights)
	if _, err := serve.New(t.Context(), h.model, h.config); !errors.Is(err, sealed.ErrTampered) {
		t.Errorf("a restart gave %v", err)
	}
}

func TestNoFallbackOutsideAnEnclave(t *testing.T) {
	sgxtest.UseDevice(t, t.TempDir())
	config := serve.Config{Enclave: "sgx", Weights: servetest.WeightsFile(t, 1, nil), State: t.TempDir()}
	if _, err := serve.New(t.Context(), servetest.Model(servetest.Spec()), config); !errors.Is(err, enclave.ErrNoEnclave) {
		t.Errorf("got %v", err)
	}
}

// leaveJob stops the enclave with a job in its queue, and returns that job's file.
func (h *hosting) leaveJob() (*servetest.Client, remote.Job, string) {
	h.t.Helper()
	slow, release := endless()
	h.model = slow
	h.restart()
	must(h.t, h.provision(h.key, servetest.Token))
	client, connection := connect(h.t, h.model, h.with(servetest.Token))
	job := client.Submit(h.t, connection, 1, 2)
	awaitState(h.t, connection, job, jobs.Running)
	await(h.t, func() bool { return len(h.files("jobs", "*.1.queued")) == 1 })
	path := h.files("jobs", "*.queued")[0]
	kept := filepath.Join(h.t.TempDir(), "job")
	must(h.t, errors.Join(os.Link(path, kept), connection.Cancel(h.t.Context(), job), h.stop(), os.Link(kept, path)))
	release()
	return client, job, path
}

func TestAStoredJobWaitsUntilTheEnclaveIsProvisionedAgain(t *testing.T) {
	h := host(t)
	client, job, _ := h.leaveJob()
	must(t, os.Remove(filepath.Join(h.config.State, "secrets.sealed")))
	h.restart()
	h.wantWaiting()
	must(t, h.provision(h.key, servetest.Token))
	connection, err := client.Connect(t, h.with(servetest.Token))
	must(t, err)
	must(t, client.Fetch(t.Context(), connection, job, 1, 2))

	// The enclave has another key at each start, and the receipt carries the one that signed it.
	h.restart()
	connection, err = client.Connect(t, h.with(servetest.Token))
	must(t, err)
	must(t, client.Fetch(t.Context(), connection, job, 1, 2))
}

func TestTheHostCannotQueueAJobWithoutTheToken(t *testing.T) {
	// A well-formed job that the enclave never accepted: it comes from a server with another key.
	elsewhere := host(t)
	client, job, planted := elsewhere.leaveJob()
	h := host(t)
	must(t, errors.Join(h.provision(h.key, servetest.Token), os.Link(planted, filepath.Join(h.config.State, "jobs", filepath.Base(planted))),
		os.Link(elsewhere.keyFile(client), h.keyFile(client))))
	h.restart()
	connection, err := client.Connect(t, h.with(servetest.Token))
	must(t, err)
	_ = wantRefusal(t, client.Fetch(t.Context(), connection, job, 1, 2), 422, route.Tampered, "changed on the server's disk")
}
