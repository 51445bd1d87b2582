//go:build js

package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/route"
)

// The codes that are not a server's. clients/js/README.md explains them.
const (
	badOptions    = "bad_options"
	badProgram    = "bad_program"
	assistedMode  = "assisted_mode"
	badInput      = "bad_input"
	badKeys       = "bad_keys"
	outOfMemory   = "out_of_memory"
	unreachable   = "unreachable"
	originRefused = "origin_refused"
	badReceipt    = "bad_receipt"
)

type coded struct {
	code string
	error
}

func (e coded) Unwrap() error { return e.error }

// explanation is an error as JavaScript gets it.
type explanation struct {
	Message string   `json:"message"`
	Hints   []string `json:"hints"`
}

// explain goes by the text, because a server's hints arrive inside its message.
func explain(err error) explanation {
	parts := strings.Split(err.Error(), "\n  hint: ")
	return explanation{parts[0], parts[1:]}
}

type failure struct {
	Code string `json:"code"`
	explanation
}

func failureOf(err error) failure {
	f := failure{route.Failed, explain(err)}
	ours, isOurs := errors.AsType[coded](err)
	refusal, isRefusal := errors.AsType[*remote.Error](err)
	switch {
	case errors.Is(err, remote.ErrUnreachable):
		f.Code = unreachable
	case errors.Is(err, remote.ErrOrigin):
		f.Code = originRefused
	case errors.Is(err, attest.ErrRefused):
		f.Code = badReceipt
	case isRefusal:
		f.Code = cmp.Or(route.Printable(refusal.Code), route.Failed)
	case isOurs:
		f.Code = ours.code
	}
	if f.Code == route.Unauthorized {
		f.Hints = []string{"ask the model's owner for it, and pass it as the option token"}
	}
	return f
}
