package serve_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/programfile"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// compiled stands in, for examples, for the generated code of y = (x0 + 2·x1 + bias, x1 - x0). It writes weights.bin to a folder.
func compiled(dir string, bias float64) serve.Model {
	var weights bytes.Buffer
	hash, spec := orExit(servetest.WriteWeights(&weights, bias)), servetest.Spec()
	file, id, err := published.FHE(spec, published.Name{Origin: hash})
	if err := errors.Join(err, os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, "weights.bin"), weights.Bytes(), 0o666)); err != nil {
		panic(err)
	}
	spec.ID = id
	model := servetest.Model(spec)
	model.WeightsSHA256, model.ProgramFile = hash, string(file)
	return model
}

// predict does all that a client does, from the download of the program to the decryption of one answer.
func predict(address string, x ...float64) []float64 {
	ctx, config := context.Background(), remote.Config{Server: address, NotAttested: true}
	program := orExit(programfile.Parse(orExit(remote.ProgramFile(ctx, config)), programfile.Pin{})).Program()
	secret := orExit(program.NewSecretKey())
	var keys bytes.Buffer
	if err := program.WriteKeys(ctx, &keys, secret); err != nil {
		panic(err)
	}
	connection := orExit(remote.Connect(ctx, program, config, bytes.NewReader(keys.Bytes())))
	defer connection.Close()
	response, _, err := connection.Evaluate(ctx, orExit(program.Encrypt(secret, [][]float64{x})))
	if err != nil {
		panic(err)
	}
	return orExit(program.Decrypt(secret, response))[0]
}
