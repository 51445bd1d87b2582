package serve_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

func TestTheProgramFileNeedsTheToken(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	m.ProgramFile = `{"hecc_program":1,"padding":"` + strings.Repeat("é", route.MaxJSON) + `"}`
	config := start(t, m, serve.Config{Token: servetest.Token}).plain()
	_, err := remote.ProgramFile(t.Context(), config)
	_ = wantRefusal(t, err, 401, route.Unauthorized, "token")

	config.Token = servetest.Token
	if text, err := remote.ProgramFile(t.Context(), config); err != nil || string(text) != m.ProgramFile {
		t.Errorf("got %d of %d bytes, and %v", len(text), len(m.ProgramFile), err)
	}
}

func TestAServerMayHaveNoProgramFile(t *testing.T) {
	s := start(t, servetest.Model(servetest.Spec()), serve.Config{})
	s.want(404, "program", "GET", route.Program, nil)
	if _, err := remote.ProgramFile(t.Context(), s.plain()); err == nil || !strings.Contains(err.Error(), "offers no program file") {
		t.Errorf("got %v", err)
	}
}

func TestEveryRouteAllowsTheOrigins(t *testing.T) {
	const page = "https://example.com"
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Token: servetest.Token, Origins: []string{page}})
	keys := route.Keys + strings.Repeat("a", 64)
	for line, status := range map[string]int{"OPTIONS " + keys: 204, "PUT " + keys: 401, "GET " + route.Program: 401, "GET " + route.Live: 200} {
		for origin, want := range map[string]string{page: page, "https://other.test": ""} {
			method, path, _ := strings.Cut(line, " ")
			request, err := http.NewRequestWithContext(t.Context(), method, "https://"+s.address+path, nil)
			must(t, err)
			request.Header.Set("Origin", origin)
			response, err := s.http.RoundTrip(request)
			must(t, err)
			must(t, response.Body.Close())
			if got := response.Header.Get("Access-Control-Allow-Origin"); got != want || origin == page && response.StatusCode != status {
				t.Errorf("%s from %s: status %d allows %q", line, origin, response.StatusCode, got)
			}
		}
	}
	s.config.Origins, s.config.State = []string{"example.com"}, t.TempDir()
	if _, err := serve.New(t.Context(), m, s.config); err == nil || !strings.Contains(err.Error(), "is not an origin") {
		t.Errorf("got %v", err)
	}
}

func TestTheRevisionIsThatOfTheWeights(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Enclave: "simulated"})
	var info jobs.Info
	_, _, text := s.call("GET", route.Info, nil, 0)
	must(t, json.Unmarshal([]byte(text), &info))

	client, connection := connect(t, m, remote.Config{Server: s.address, Policy: attest.SimulatedPolicy("aa")})
	_, receipt, err := connection.Evaluate(t.Context(), client.Request(t, 1, 2))
	must(t, err)
	if info.Revision != m.WeightsSHA256 || receipt.Revision() != m.WeightsSHA256 {
		t.Errorf("the info names %q and the receipt %q, want %q", info.Revision, receipt.Revision(), m.WeightsSHA256)
	}
}
