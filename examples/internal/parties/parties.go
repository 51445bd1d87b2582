// Package parties compiles a model, and sets up its client and its server in one process. Real ones would run the code that
// hecc compile writes, on two machines.
package parties

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/samples"
)

// Client alone has the secret key.
type Client struct {
	// Inputs describes what the model takes.
	Inputs  []samples.Tensor
	program *runtime.Program
	secret  *runtime.SecretKey
}

// Server has the weights and the client's public keys, and sees nothing but ciphertexts.
type Server struct {
	program *runtime.Program
	circuit runtime.Circuit
	weights *runtime.Weights
	keys    *runtime.Keys
}

// Start takes a folder with model.onnx and a calibration file.
func Start(ctx context.Context, folder string, log io.Writer) (*Client, *Server, error) {
	client := &Client{}
	fmt.Fprintln(log, "compiling the model")
	compiled, err := compiler.Compile(ctx, filepath.Join(folder, "model.onnx"), compiler.Options{
		Inputs: func(inputs []samples.Tensor) error { client.Inputs = inputs; return nil },
	})
	if err != nil {
		return nil, nil, err
	}
	ir := compiled.CompactIR()
	if client.program, err = runtime.NewProgram(ir.Spec); err != nil {
		return nil, nil, err
	}
	if client.secret, err = client.program.NewSecretKey(); err != nil {
		return nil, nil, err
	}
	fmt.Fprintf(log, "making %d MB of keys\n", compiled.Report().KeyBytes/1e6)
	server := &Server{program: client.program, circuit: ir.Circuit(nil)}
	received, sent := io.Pipe()
	defer func() { _ = received.Close() }() // a pipe has no error to give
	go func() { sent.CloseWithError(client.program.WriteKeys(ctx, sent, client.secret)) }()
	if server.keys, err = server.program.ReadKeys(ctx, received); err != nil {
		return nil, nil, err
	}
	constants, _ := ir.Constants()
	server.weights, err = server.program.NewWeights(ctx, constants)
	return client, server, err
}

// Ask encrypts the inputs, has the server evaluate them, and decrypts the model's first output.
func (c *Client) Ask(ctx context.Context, s *Server, inputs [][]float64) ([]float64, error) {
	request, err := c.program.Encrypt(c.secret, inputs)
	if err != nil {
		return nil, err
	}
	response, err := s.program.Evaluate(ctx, s.circuit, s.weights, s.keys, request, runtime.Options{})
	if err != nil {
		return nil, err
	}
	outputs, err := c.program.Decrypt(c.secret, response)
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}
