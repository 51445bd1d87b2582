package remote_test

import (
	"bytes"
	"context"
	"errors"
	"log"
	"net"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/serve"
)

// exampleServer serves y = (x0 + 2·x1 + 1, x1 - x0) until it is stopped.
func exampleServer() (address string, stop func()) {
	dir, spec := orExit(os.MkdirTemp("", "server")), servetest.Spec()
	config := serve.Config{Weights: filepath.Join(dir, "weights.bin"), State: dir}
	var weights bytes.Buffer
	file, id, err := published.FHE(spec, published.Name{Origin: orExit(servetest.WriteWeights(&weights, 1))})
	if err := errors.Join(err, os.WriteFile(config.Weights, weights.Bytes(), 0o666)); err != nil {
		log.Fatal(err)
	}
	spec.ID = id
	model := servetest.Model(spec)
	model.ProgramFile = string(file)

	ctx, cancel := context.WithCancel(context.Background())
	server, listener, done := orExit(serve.New(ctx, model, config)), orExit(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	return listener.Addr().String(), func() {
		cancel()
		if err := errors.Join(<-done, os.RemoveAll(dir)); err != nil {
			log.Fatal(err)
		}
	}
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
