// Package remote is the implementation behind runtime/remote. Nothing here may take a secret key.
package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// Connection is a server that has one client's evaluation keys. It is safe for concurrent use.
type Connection struct {
	program *runtime.Program
	caller  *caller
	keys    io.ReaderAt
	size    int64
	name    protocol.Digest
	// uploading is a lock that a context can interrupt.
	uploading chan struct{}
}

var (
	errNoCredential = hint.Add(errors.New("a job that outlives its connection needs a credential"),
		"set Config.Credential to that of the secret key")
	errNoKeys = hint.Add(errors.New("the connection has no evaluation keys"), "make it with Connect")
)

// Resume returns a connection for Status, Fetch and Cancel, which need the credential that submitted
// a job, and no evaluation keys. Its first call verifies the server.
func Resume(p *runtime.Program, config Config) (*Connection, error) {
	if config.Credential == "" {
		return nil, errNoCredential
	}
	caller, err := newCaller(p.Spec().ID, config)
	if err != nil {
		return nil, err
	}
	return &Connection{program: p, caller: caller}, nil
}

// Connect verifies a server, and uploads what it lacks of a file of evaluation keys. The
// file must stay open, in case the server discards its copy.
func Connect(ctx context.Context, p *runtime.Program, config Config, keys io.ReaderAt) (_ *Connection, err error) {
	c := &Connection{program: p, keys: keys, uploading: make(chan struct{}, 1)}
	if c.caller, err = newCaller(p.Spec().ID, config); err != nil {
		return nil, err
	}
	// The check also keeps any other file, such as a secret key, from being sent.
	hash, file := sha256.New(), io.NewSectionReader(keys, 0, math.MaxInt64)
	if err := protocol.CheckKeys(p, io.TeeReader(interruptible{ctx, file}, hash)); err != nil {
		return nil, err
	}
	hash.Sum(c.name[:0])
	if c.size, err = file.Seek(0, io.SeekCurrent); err == nil {
		err = c.upload(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (r interruptible) Read(b []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.r.Read(b)
}

func (c *Connection) resultBytes() int64 {
	return protocol.ResponseBytes(c.program) + attest.MaxReceiptSize
}

// accept reads a result. Under a policy, its receipt must be for some keys and the request with some digest.
func (c *Connection) accept(ctx context.Context, r reply, keys, input protocol.Digest) (*runtime.Message, *attest.Receipt, error) {
	length, err := strconv.Atoi(r.header.Get(protocol.ReceiptLength))
	if err != nil || length < 0 || length > len(r.body) || int64(len(r.body)) > c.resultBytes() {
		return nil, nil, errors.New("the server's answer is not a response of this program")
	}
	output := r.body[:len(r.body)-length]
	var receipt *attest.Receipt
	if c.caller.config.Policy != nil {
		want := attest.Statement{Program: c.program.Spec().ID, Keys: keys, Input: input, Output: sha256.Sum256(output)}
		if receipt, err = c.verify(ctx, r.body[len(output):], want); err != nil {
			return nil, nil, err
		}
	}
	response, err := protocol.Decode(c.program, output)
	if err != nil {
		return nil, nil, fmt.Errorf("the server's answer: %w", err)
	}
	return response, receipt, nil
}

func (c *Connection) verify(ctx context.Context, file []byte, want attest.Statement) (*attest.Receipt, error) {
	receipt, err := attest.ParseReceipt(file)
	if err != nil {
		return nil, fmt.Errorf("%w: the result has no valid receipt: %w", attest.ErrRefused, err)
	}
	verifier := c.caller.verifier
	if _, err := verifier.VerifyReceipt(ctx, receipt, want); err != nil {
		return nil, err
	}
	if verifier.Collateral != nil {
		// A saved receipt then needs no source of its own.
		return receipt.WithCollateral(ctx, verifier.Collateral)
	}
	return receipt, nil
}

// DeleteKeys frees the place of the evaluation keys on the server.
func (c *Connection) DeleteKeys(ctx context.Context) error {
	if c.keys == nil {
		return errNoKeys
	}
	return c.caller.send(ctx, call{method: http.MethodDelete, path: protocol.Keys + c.name.String()})
}

// Close closes the network connections. The server keeps the keys.
func (c *Connection) Close() { c.caller.transport.CloseIdleConnections() }
