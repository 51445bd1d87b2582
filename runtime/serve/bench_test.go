package serve_test

import (
	"testing"

	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/serve"
)

// The model is so small that the difference is what a job costs.
func BenchmarkRoundTrip(b *testing.B) {
	m := servetest.Model(servetest.Spec())
	s, client := start(b, m, serve.Config{}), servetest.NewClient(b, m.Program)
	s.http.DisableKeepAlives = false
	connection, err := client.Connect(b, s.plain())
	must(b, err)
	b.Run("held", func(b *testing.B) {
		for b.Loop() {
			must(b, s.evaluate(b.Context(), client, 1, 2))
		}
	})
	b.Run("job", func(b *testing.B) {
		for b.Loop() {
			must(b, client.Ask(b.Context(), connection, 1, 2))
		}
	})
}
