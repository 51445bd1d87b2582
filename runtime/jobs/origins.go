package jobs

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/hecc/hecc/runtime/internal/route"
)

// AllowOrigins returns what lets the web pages of some origins, such as "https://example.com", call a handler. "*" stands for
// any origin. Browsers keep the pages of all others from reading an answer.
//
// Deprecated: Only hecc itself needs this.
func AllowOrigins(origins []string) (wrap func(http.Handler) http.Handler, err error) {
	allowed := make([]string, len(origins))
	for i, origin := range origins {
		if allowed[i], err = spellOrigin(origin); err != nil {
			return nil, err
		}
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			origin, header := r.Header.Get("Origin"), w.Header()
			if len(allowed) > 0 {
				header.Add("Vary", "Origin")
			}
			if origin == "" || !slices.Contains(allowed, origin) && !slices.Contains(allowed, "*") {
				next.ServeHTTP(w, r)
				return
			}
			header.Set("Access-Control-Allow-Origin", origin)
			if r.Method != http.MethodOptions {
				header.Set("Access-Control-Expose-Headers", route.ReceiptLength+", Retry-After")
				next.ServeHTTP(w, r)
				return
			}
			header.Set("Access-Control-Allow-Methods", "GET, PUT, POST, DELETE")
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, "+route.Credential)
			header.Set("Access-Control-Max-Age", "600")
			route.WriteStatus(w, http.StatusNoContent)
		})
	}, nil
}

// spellOrigin returns an origin as a browser sends it.
func spellOrigin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	origin := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
	u, err := url.Parse(origin)
	if err != nil || u.Hostname() == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(u.Host, "*") || strings.HasSuffix(u.Host, ":") {
		return "", fmt.Errorf("%q is not an origin, which is a scheme and a host without a path, such as https://example.com:8080", text)
	}
	if strings.ContainsFunc(origin, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", fmt.Errorf("%q would match no page, since browsers send such a host in its xn-- form", text)
	}
	return strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}
