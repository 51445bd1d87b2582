// Package polltest lets a test interrupt work at an exact point, whatever the speed of the machine.
package polltest

import (
	"context"
	"sync/atomic"
)

// Context counts the calls of its Err, and is cancelled at one of them.
type Context struct {
	context.Context
	cancel context.CancelFunc
	at     int
	polls  atomic.Int64
}

// CancelAt returns a context that the nth poll finds cancelled. With 0, none does.
func CancelAt(parent context.Context, n int) *Context {
	c := &Context{at: n}
	c.Context, c.cancel = context.WithCancel(parent)
	return c
}

// Err implements context.Context.
func (c *Context) Err() error {
	if int(c.polls.Add(1)) == c.at {
		c.cancel()
	}
	return c.Context.Err()
}

// Polls counts the calls of Err so far.
func (c *Context) Polls() int { return int(c.polls.Load()) }
