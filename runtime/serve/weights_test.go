//go:build unix

package serve_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
	"github.com/hecc/hecc/runtime/serve"
)

// onDemand leaves its map in the weights file.
func onDemand() serve.Model {
	spec := servetest.Spec()
	spec.Memory.OnDemand = []int{0}
	return servetest.Model(spec)
}

func TestAnEnclaveReadsEncryptedWeightsOnDemand(t *testing.T) {
	h := host(t)
	h.model = onDemand()
	h.restart()
	must(t, errors.Join(h.provision(h.key, ""), h.ask("")))
	must(t, errors.Join(h.provision(h.key, servetest.Token), h.ask(servetest.Token)))
	h.restart()
	must(t, h.ask(servetest.Token))
}

func TestWeightsThatChangeOnDiskFailAnEvaluationAndCostNoKeys(t *testing.T) {
	m := onDemand()
	s := start(t, m, serve.Config{})
	client, _ := connect(t, m, s.plain())
	ask := func() error { return s.evaluate(t.Context(), client, 1, -2) }
	servetest.Flip(t, s.config.Weights)
	_ = wantRefusal(t, ask(), 500, route.Tampered, "reading the weights from disk")
	s.want(503, "could not read its weights", "GET", route.Ready, nil)
	servetest.Flip(t, s.config.Weights)
	must(t, ask())
	s.want(200, "ok", "GET", route.Ready, nil)
}

func TestWeightsMayComeThroughAPipe(t *testing.T) {
	m, key := onDemand(), sealed.NewKey()
	config := serve.Config{Weights: filepath.Join(t.TempDir(), "pipe"), WeightsKey: filepath.Join(t.TempDir(), "key")}
	content, err := os.ReadFile(servetest.WeightsFile(t, 1, key))
	must(t, errors.Join(err, key.Save(config.WeightsKey, false), syscall.Mkfifo(config.Weights, 0o600)))
	written := later(func() error { return os.WriteFile(config.Weights, content, 0o600) })
	s := start(t, m, config)
	must(t, <-written)
	client, connection := connect(t, m, s.plain())
	must(t, client.Ask(t.Context(), connection, 1, -2))
}
