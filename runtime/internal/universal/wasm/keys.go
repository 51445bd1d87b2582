//go:build js

package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/universal/keystore"
)

// roomForSecret spares the buffer of all the keys from growing.
const roomForSecret = 1 << 10

// makeKeys returns the value for a store to keep.
func (c *client) makeKeys(ctx context.Context, _ call) (reply, error) {
	total := int(protocol.KeyBytes(c.program))
	c.progress.count("making-keys", 0, total)
	secret, err := c.program.NewSecretKey()
	if err != nil {
		return reply{}, err
	}
	stored, reported := bytes.NewBuffer(make([]byte, 0, roomForSecret+total)), 0
	start, err := keystore.Write(ctx, writerFunc(func(b []byte) (int, error) {
		stored.Write(b)
		if done := min(stored.Len(), total); done-reported > total/100 {
			c.progress.count("making-keys", done, total)
			reported = done
		}
		return len(b), c.progress.yield(ctx)
	}), c.program, secret)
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
	secret, keys, err := keystore.Read(c.program, given.bytes)
	if err != nil {
		return reply{}, coded{badKeys, hint.Add(fmt.Errorf("the stored keys are damaged: %s", explain(err).Message), "forget the keys, and new ones will be made")}
	}
	c.secret, c.keys, c.connection = secret, keys, nil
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
