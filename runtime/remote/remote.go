// Package remote calls a server of package serve. Nothing here takes a secret key, so nothing that
// the server sees can depend on a decryption. Keep it so: a server that learns which results were
// flagged, as from a retry, can learn of the secret key.
package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/protocol"
	"github.com/hecc/hecc/runtime/internal/receipts"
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

// Connect verifies a server, and uploads a file of evaluation keys unless the server has it. The
// file must stay open, in case the server discards its copy.
func Connect(ctx context.Context, p *runtime.Program, config Config, keys io.ReaderAt) (_ *Connection, err error) {
	c := &Connection{program: p, keys: keys, uploading: make(chan struct{}, 1)}
	if c.caller, err = newCaller(p, config); err != nil {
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

func (c *Connection) upload(ctx context.Context) error {
	select {
	case c.uploading <- struct{}{}:
		defer func() { <-c.uploading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	path := protocol.Keys + c.name.String()
	if err := c.caller.send(ctx, http.MethodGet, path, nil, 0); !hasCode(err, protocol.UnknownKeys) {
		return err
	}
	return c.caller.send(ctx, http.MethodPut, path, c.keys, c.size)
}

// Evaluate returns the server's response to a request. Under a policy it returns nothing unless the
// receipt is for this program, these keys, this request and that response. Without one the receipt is nil.
func (c *Connection) Evaluate(ctx context.Context, request *runtime.Message) (*runtime.Message, *attest.Receipt, error) {
	input, err := protocol.Encode(c.program, request)
	if err != nil {
		return nil, nil, err
	}
	output, receiptFile, err := c.post(ctx, input)
	if hasCode(err, protocol.UnknownKeys) {
		if err = c.upload(ctx); err == nil {
			output, receiptFile, err = c.post(ctx, input)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	var receipt *attest.Receipt
	if c.caller.config.Policy != nil {
		if receipt, err = c.verify(ctx, receiptFile, receipts.ForFiles(c.program, c.name, input, output)); err != nil {
			return nil, nil, err
		}
	}
	response, err := protocol.Decode(c.program, output)
	if err != nil {
		return nil, nil, fmt.Errorf("the server's answer: %w", err)
	}
	return response, receipt, nil
}

func (c *Connection) post(ctx context.Context, input []byte) (output, receipt []byte, err error) {
	response, err := c.caller.do(ctx, http.MethodPost, protocol.Evaluate+c.name.String(), bytes.NewReader(input), int64(len(input)))
	if err != nil {
		return nil, nil, err
	}
	defer finish(response)
	limit := protocol.ResponseBytes(c.program) + attest.MaxReceiptSize
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, nil, fmt.Errorf("reading the server's answer: %w", err)
	}
	length, err := strconv.Atoi(response.Header.Get(protocol.ReceiptLength))
	if err != nil || length < 0 || length > len(body) || int64(len(body)) > limit {
		return nil, nil, errors.New("the server's answer is not a response of this program")
	}
	return body[:len(body)-length], body[len(body)-length:], nil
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
	return c.caller.send(ctx, http.MethodDelete, protocol.Keys+c.name.String(), nil, 0)
}

// Close closes the network connections. The server keeps the keys.
func (c *Connection) Close() { c.caller.transport.CloseIdleConnections() }

// Provision gives an enclave the key of its encrypted weights, as the bytes of the key's file, once
// it has met config.Policy. Clients must show config.Token from then on, or no token if it is "".
func Provision(ctx context.Context, p *runtime.Program, config Config, weightsKey []byte) error {
	if config.Policy == nil {
		return errors.New("the key of the weights is released only to an enclave that meets a policy")
	}
	c, err := newCaller(p, config)
	if err != nil {
		return err
	}
	defer c.transport.CloseIdleConnections()
	body, err := json.Marshal(protocol.Secrets{WeightsKey: weightsKey, Token: config.Token})
	if err != nil {
		return err
	}
	return c.send(ctx, http.MethodPost, protocol.Provision, bytes.NewReader(body), int64(len(body)))
}
