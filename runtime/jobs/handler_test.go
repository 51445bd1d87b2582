package jobs_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/jobs"
)

// Package serve tests the routes over a real backend. This one answers with a chosen error, and
// panics in the methods that it lacks.
type failing struct {
	jobs.Backend
	err error
}

func (failing) Ready(context.Context) error { return nil }

func (failing) Info(context.Context) (jobs.Info, error) {
	return jobs.Info{Limits: jobs.Limits{RequestBytes: 10}}, nil
}

func (f failing) Status(_ context.Context, job jobs.Ref, wait time.Duration) (jobs.Status, error) {
	return jobs.Status{Keys: job.String(), Tries: int(wait.Seconds())}, f.err
}

// Submit loses the cause of a failed read, as a storage library may.
func (failing) Submit(_ context.Context, _ jobs.Ref, keys, input string, request io.Reader) (jobs.Status, error) {
	if _, err := io.ReadAll(request); err != nil {
		return jobs.Status{}, errors.New("could not store it")
	}
	return jobs.Status{Keys: keys, Input: input}, nil
}

const token, job = "0123456789abcdef0123", "/v1/jobs/00000000000000000000000000000001"

var credential = strings.Repeat("c", 64)

func call(t *testing.T, err error, request *http.Request, change ...string) (response *http.Response, logged string) {
	t.Helper()
	admits, tokenErr := jobs.RequireToken(token)
	if tokenErr != nil {
		t.Fatal(tokenErr)
	}
	request.Header.Set("Authorization", "bearer "+token)
	if request.Header.Set("Hecc-Credential", credential); change != nil {
		request.Header.Set(change[0], change[1])
	}
	var log bytes.Buffer
	w := httptest.NewRecorder()
	jobs.NewHandler(failing{err: err}, admits, slog.New(slog.NewTextHandler(&log, nil))).ServeHTTP(w, request)
	return w.Result(), log.String()
}

func TestTheBackendSeesAnOwnerAndABoundedWait(t *testing.T) {
	response, _ := call(t, nil, httptest.NewRequest("GET", job+"?wait=3600", nil))
	body, _ := io.ReadAll(response.Body)
	owner := sha256.Sum256([]byte("hecc owner v1\x00" + credential))
	if want := fmt.Sprintf(`"keys":"%x.%032d","input":"","tries":25`, owner[:16], 1); !strings.Contains(string(body), want) {
		t.Errorf("got %s, want %s", body, want)
	}
}

func TestEveryFaultHasItsRefusal(t *testing.T) {
	submit := fmt.Sprintf("%s?keys=%064d&input=%064d", job, 0, 0)
	for _, c := range []struct {
		err                error
		method, path, body string
		header             []string
		status             int
		code, logged       string
		wait               time.Duration
	}{
		{method: "GET", path: job, header: []string{"Authorization", "Bearer " + token + "x"}, status: 401, code: "unauthorized"},
		{method: "GET", path: job, header: []string{"Hecc-Credential", ""}, status: 400, code: "bad_request"},
		{method: "GET", path: job, err: fmt.Errorf("a private path: %w", jobs.ErrUnavailable), status: 503, code: "unavailable", wait: time.Second},
		{method: "GET", path: job, err: jobs.Busy("full", 1500*time.Millisecond), status: 429, code: "busy", wait: 2 * time.Second},
		{method: "GET", path: job, err: errors.New("a private path"), status: 500, code: "failed", logged: "a private path"},
		{method: "DELETE", path: job, status: 500, code: "failed", logged: "panic"},
		{method: "PUT", path: submit, body: "short", status: 400, code: "bad_request"},
		{method: "PUT", path: submit, body: "longer than the limit", status: 413, code: "too_large"},
	} {
		// The reader hides the body's length.
		response, logged := call(t, c.err, httptest.NewRequest(c.method, c.path, io.MultiReader(strings.NewReader(c.body))), c.header...)
		got := jobs.ReadError(response)
		if got.Status != c.status || got.Code != c.code || got.RetryAfter != c.wait || strings.Contains(got.Message, "private") {
			t.Errorf("%+v: got %#v", c, got)
		}
		if (logged == "") != (c.logged == "") || !strings.Contains(logged, c.logged) || strings.Contains(logged, credential) {
			t.Errorf("%+v: logged %q", c, logged)
		}
	}
	if _, err := jobs.RequireToken("short"); err == nil {
		t.Error("a short token will do")
	}
}

func TestOnlyTheStandardLibraryIsLinked(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.Name}}{{end}}").Output()
	if got := strings.Join(strings.Fields(string(listing)), " "); err != nil || got != "route atomicfile saved access fair jobs" {
		t.Errorf("the package links %s: %v", got, err)
	}
}
