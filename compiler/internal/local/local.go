// Package local plays both the client and the server of a program, in one process.
package local

import (
	"context"
	"io"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Session holds a program's keys and weights.
type Session struct {
	program *runtime.Program
	circuit runtime.Circuit
	secret  *runtime.SecretKey
	keys    *runtime.Keys
	weights *runtime.Weights
}

// Open makes fresh keys and encodes the weights.
func Open(ctx context.Context, p *he.Program) (*Session, error) {
	program, err := runtime.NewProgram(p.Spec)
	if err != nil {
		return nil, err
	}
	s := &Session{program: program, circuit: p.Circuit(nil)}
	if s.secret, err = program.NewSecretKey(); err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(program.WriteKeys(ctx, writer, s.secret)) }()
	s.keys, err = program.ReadKeys(ctx, reader)
	if reader.CloseWithError(err); err != nil {
		return nil, err
	}
	constants, _ := p.Constants()
	s.weights, err = program.NewWeights(ctx, constants)
	return s, err
}

// Answer encrypts a sample, evaluates the program on it, and decrypts the outputs.
func (s *Session) Answer(ctx context.Context, sample [][]float64) ([][]float64, error) {
	request, err := s.program.Encrypt(s.secret, sample)
	if err != nil {
		return nil, err
	}
	response, err := s.program.Evaluate(ctx, s.circuit, s.weights, s.keys, request, runtime.Options{})
	if err != nil {
		return nil, err
	}
	return s.program.Decrypt(s.secret, response)
}
