package main

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/remote"
)

func TestAGatewayOffersOnlyTheProgramFileOfItsPlan(t *testing.T) {
	c := newCluster(t, tiny(t), 1)
	want, err := os.ReadFile(c.model.path("program.json"))
	must(t, err)
	download := func(g *part, token string) ([]byte, error) {
		return remote.ProgramFile(bounded(t), remote.Config{Server: g.address, NotAttested: true, Token: token})
	}
	gateway := c.gateway()
	if got, err := download(gateway, token); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %s and %v", got, err)
	}
	if _, err := download(gateway, ""); err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("without a token: %v", err)
	}

	text, err := os.ReadFile(c.model.path("plan.json"))
	must(t, err)
	plan := writeFile(t, "plan.json", string(text))
	if _, err := download(c.gateway("--plan", plan), token); err == nil || !strings.Contains(err.Error(), "offers no program file") {
		t.Errorf("with a plan alone: %v", err)
	}
	must(t, os.WriteFile(filepath.Join(filepath.Dir(plan), "program.json"), append(want, '\n'), 0o600))
	c.node("gateway", "--plan", plan, "--listen", anyPort).exits(1, "is not the file that the plan beside it lists")
}

func TestAGatewayAllowsItsOrigins(t *testing.T) {
	const page = "https://example.com"
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway("--allow-origin", "http://localhost:8080,"+page)
	for method, status := range map[string]int{"OPTIONS": http.StatusNoContent, "GET": http.StatusUnauthorized} {
		for origin, want := range map[string]string{page: page, "https://other.test": ""} {
			request, err := http.NewRequestWithContext(bounded(t), method, "https://"+gateway.address+"/v1/info", nil)
			must(t, err)
			request.Header.Set("Origin", origin)
			response, err := loopback.RoundTrip(request)
			must(t, err)
			must(t, response.Body.Close())
			if got := response.Header.Get("Access-Control-Allow-Origin"); got != want || origin == page && response.StatusCode != status {
				t.Errorf("%s from %s: status %d allows %q", method, origin, response.StatusCode, got)
			}
		}
	}
	c.node("gateway", "--plan", c.model.path("plan.json"), "--listen", anyPort, "--allow-origin", "example.com").exits(2, "is not an origin")
}
