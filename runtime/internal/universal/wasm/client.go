//go:build js

package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/universal/description"
	"github.com/hecc/hecc/runtime/internal/universal/keystore"
	"github.com/hecc/hecc/runtime/programfile"
)

// client calls one server for one program.
type client struct {
	program *runtime.Program
	config  remote.Config
	// progress is that of the call under way.
	progress *progress

	secret     *runtime.SecretKey
	keys       []byte
	connection *remote.Connection
}

// options are those of openClient that are not the program or JavaScript's own.
type options struct {
	Server           string  `json:"server"`
	Download         bool    `json:"download"`
	ProgramSHA256    *string `json:"programSha256"`
	Policy           *string `json:"policy"`
	NotAttested      bool    `json:"notAttested"`
	SimulatedEnclave bool    `json:"simulatedEnclave"`
	Token            string  `json:"token"`
	Patience         float64 `json:"patience"`
}

// read refuses an unknown option, which may be a misspelt pin.
func (o *options) read(text string) (pin programfile.Pin, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(o); err != nil {
		return pin, fmt.Errorf("an option is unknown or of the wrong type: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	switch {
	case o.NotAttested && o.SimulatedEnclave, (o.Policy != nil) == (o.NotAttested || o.SimulatedEnclave):
		return pin, errors.New("give exactly one of policy, which every result must meet, notAttested and simulatedEnclave")
	case o.Patience < 0:
		return pin, errors.New("patience must not be negative")
	case o.ProgramSHA256 != nil:
		if pin.SHA256 = strings.ToLower(*o.ProgramSHA256); !route.IsHex(pin.SHA256, 2*sha256.Size) {
			return pin, errors.New("programSha256 is not 64 hexadecimal digits")
		}
	}
	if o.Policy != nil {
		pin.Policy, err = attest.ParsePolicy([]byte(*o.Policy))
	}
	return pin, err
}

// open takes the options as text, and the program file unless it is to be downloaded.
func (c *client) open(ctx context.Context, given call) (reply, error) {
	var o options
	pin, err := o.read(given.text)
	if err != nil {
		return reply{}, coded{badOptions, err}
	}
	// JavaScript cannot attest a connection, so every server is taken for a gateway.
	c.config = remote.Config{
		Server: o.Server, Policy: pin.Policy, NotAttested: pin.Policy == nil, Gateway: pin.Policy != nil, Token: o.Token,
		Patience: time.Duration(min(o.Patience, 1e12)) * time.Millisecond, Waiting: func(why error) { c.progress.waiting(why) },
	}
	server, err := c.config.Address()
	if err != nil {
		return reply{}, coded{badOptions, err}
	}
	text := given.bytes
	if o.Download {
		if text, err = remote.ProgramFile(c.progress.observe(ctx, 0), c.config); err != nil {
			return reply{}, err
		}
	}
	file, err := programfile.Parse(text, pin)
	if err != nil {
		return reply{}, coded{badProgram, err}
	}
	if c.program = file.Program(); c.program == nil {
		return reply{}, coded{assistedMode, hint.Add(
			errors.New("the program is in assisted mode, which sends inputs in plain to an enclave that JavaScript cannot attest first"),
			"use hecc-client, or ask the model's owner for a program in fhe mode")}
	}
	if o.SimulatedEnclave {
		c.config.Policy, c.config.NotAttested, c.config.Gateway = attest.SimulatedPolicy(file.ID()), false, true
	}
	described := description.Of(file)
	return reply{value: map[string]any{"description": described, "keysName": keystore.Name(text, server)}}, checkProgramFits(described)
}
