package ir

import (
	"fmt"

	"github.com/hecc/hecc/runtime/hint"
)

// Error is a refusal that some nodes of the model are the reason for. If a compile names several faults,
// errors.As finds the first.
type Error struct {
	Origin Origin
	// Err has the whole message, which names the nodes.
	Err error
}

// Blame returns an Error whose message is that of err, after the names of the nodes.
//
// Deprecated: Only hecc itself needs this.
func (o Origin) Blame(err error) error { return &Error{o, fmt.Errorf("node %v: %w", o, err)} }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Cause returns the message without its hints.
func (e *Error) Cause() string {
	cause, _ := hint.Split(e.Err)
	return cause
}

// Hints returns what the user can do about it.
func (e *Error) Hints() []string {
	_, hints := hint.Split(e.Err)
	return hints
}
