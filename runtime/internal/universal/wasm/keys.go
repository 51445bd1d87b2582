//go:build js

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// A store keeps one value, so that no crash or second tab can pair a secret key with another's evaluation keys:
// a byte for the length of the secret key's file, that file, and the file of evaluation keys.

// makeKeys returns that value.
func (c *client) makeKeys(ctx context.Context, _ call) (reply, error) {
	total := int(protocol.KeyBytes(c.program))
	c.progress.count("making-keys", 0, total)
	secret, err := c.program.NewSecretKey()
	if err != nil {
		return reply{}, err
	}
	stored := bytes.NewBuffer(make([]byte, 1, 1+math.MaxUint8+total))
	length, err := secret.WriteTo(stored)
	if err != nil {
		return reply{}, err
	}
	stored.Bytes()[0] = byte(length)
	start, reported := stored.Len(), 0
	err = c.program.WriteKeys(ctx, writerFunc(func(b []byte) (int, error) {
		stored.Write(b)
		if done := stored.Len() - start; done-reported > total/100 {
			c.progress.count("making-keys", done, total)
			reported = done
		}
		return len(b), c.progress.yield(ctx)
	}), secret)
	if err != nil {
		return reply{}, err
	}
	c.progress.count("making-keys", total, total)
	c.secret, c.keys, c.connection = secret, stored.Bytes()[start:], nil
	return reply{bytes: stored.Bytes()}, nil
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(b []byte) (int, error) { return w(b) }

// loadKeys takes what makeKeys returned.
func (c *client) loadKeys(_ context.Context, given call) (reply, error) {
	damaged := func(err error) (reply, error) {
		return reply{}, coded{badKeys, hint.Add(fmt.Errorf("the stored keys are damaged: %s", explain(err).Message), "forget the keys, and new ones will be made")}
	}
	stored := given.bytes
	if len(stored) == 0 || len(stored) <= int(stored[0]) {
		return damaged(errors.New("they end early"))
	}
	start := 1 + int(stored[0])
	secret, err := c.program.ReadSecretKey(bytes.NewReader(stored[1:start]))
	if err == nil {
		err = protocol.CheckKeys(c.program, bytes.NewReader(stored[start:]))
	}
	if err != nil {
		return damaged(err)
	}
	c.secret, c.keys, c.connection = secret, stored[start:], nil
	return reply{}, nil
}

func (c *client) dropKeys(context.Context, call) (reply, error) {
	c.secret, c.keys, c.connection = nil, nil, nil
	return reply{}, nil
}

// connect uploads what the server lacks of the evaluation keys.
func (c *client) connect(ctx context.Context, _ call) (_ reply, err error) {
	if c.connection == nil {
		config := c.config
		config.Credential = c.secret.Credential()
		c.connection, err = remote.Connect(c.progress.observe(ctx, len(c.keys)), c.program, config, bytes.NewReader(c.keys))
	}
	return reply{}, err
}
