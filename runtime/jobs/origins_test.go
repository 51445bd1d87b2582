package jobs_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/jobs"
)

// from makes a request without a token, as a page of some origin would.
func from(t *testing.T, origin, method string, allowed ...string) *httptest.ResponseRecorder {
	t.Helper()
	wrap, err := jobs.AllowOrigins(allowed)
	if err != nil {
		t.Fatal(err)
	}
	request, response := httptest.NewRequest(method, job, nil), httptest.NewRecorder()
	request.Header.Set("Origin", origin)
	wrap(jobs.NewHandler(failing{}, func(string) bool { return false }, nil)).ServeHTTP(response, request)
	return response
}

const page, allowOrigin = "https://example.com", "Access-Control-Allow-Origin"

func TestAPreflightNeedsNoToken(t *testing.T) {
	got := from(t, page, "OPTIONS", page)
	for name, want := range map[string]string{
		allowOrigin: page, "Vary": "Origin", "Access-Control-Allow-Credentials": "",
		"Access-Control-Allow-Methods": "GET, PUT, POST, DELETE", "Access-Control-Allow-Headers": "Authorization, Content-Type, Hecc-Credential",
	} {
		if got.Code != http.StatusNoContent || got.Header().Get(name) != want {
			t.Errorf("status %d, and %s is %q, want %q", got.Code, name, got.Header().Get(name), want)
		}
	}
}

func TestAPageCanReadARefusal(t *testing.T) {
	got := from(t, page, "GET", page)
	if h := got.Header(); got.Code != http.StatusUnauthorized || h.Get(allowOrigin) != page || h.Get("Access-Control-Expose-Headers") != "Hecc-Receipt-Length, Retry-After" {
		t.Errorf("got %d with %v", got.Code, h)
	}
}

func TestOtherOriginsAreAllowedNothing(t *testing.T) {
	for _, origin := range []string{"", "null", "http://example.com", "https://example.com:8443", "https://a.example.com", "https://example.com.test"} {
		for _, method := range []string{"OPTIONS", "GET"} {
			for _, got := range []*httptest.ResponseRecorder{from(t, origin, method, page), from(t, page, method)} {
				for name := range got.Header() {
					if strings.HasPrefix(name, "Access-Control-") || got.Code < 400 {
						t.Errorf("%s from %q got %d with %s", method, origin, got.Code, name)
					}
				}
			}
		}
	}
}

func TestOriginsAreSpelledAsBrowsersDo(t *testing.T) {
	for allowed, origin := range map[string]string{
		"\tHTTPS://Example.com/": page, "https://example.com:443": page, "*": page,
		"http://localhost:80": "http://localhost", "http://localhost:8080": "http://localhost:8080", "http://[::1]:443": "http://[::1]:443",
	} {
		if got := from(t, origin, "GET", "https://other.test", allowed).Header().Get(allowOrigin); got != origin {
			t.Errorf("%q allows %q, want %q", allowed, got, origin)
		}
	}
	for _, bad := range []string{"", "null", "example.com", "localhost:8080", "https://", "https://example.com/app", "https://example.com?a",
		"https://me@example.com", "https://*.example.com", "https://example.com:", "https://bücher.example"} {
		if _, err := jobs.AllowOrigins([]string{page, bad}); err == nil || !strings.HasPrefix(err.Error(), `"`+bad+`"`) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}
