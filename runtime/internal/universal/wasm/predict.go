//go:build js

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/samples"
	"github.com/hecc/hecc/runtime/internal/client/signature"
)

type prediction struct {
	Rows     []answer `json:"rows"`
	Warnings []string `json:"warnings"`
}

// answer has outputs or a flag.
type answer struct {
	Outputs  json.RawMessage `json:"outputs,omitempty"`
	Flag     *explanation    `json:"flag,omitempty"`
	Revision string          `json:"revision,omitempty"`
}

// evaluated is a batch that awaits decryption. It has no response if every row was flagged before encryption.
type evaluated struct {
	flags    []error
	response *runtime.Message
	revision string
}

func (c *client) tensors() (inputs, outputs []samples.Tensor) {
	convert := func(tensors []signature.Tensor) (converted []samples.Tensor) {
		for _, t := range tensors {
			converted = append(converted, samples.Tensor(t))
		}
		return converted
	}
	in, out := signature.Of(c.program.Spec())
	return convert(in), convert(out)
}

func (c *client) readRows(text string) (samples.Inputs, error) {
	tensors, _ := c.tensors()
	in, err := samples.ReadJSON(strings.NewReader(text), tensors)
	if err == nil {
		err = new(c.program.Spec()).CheckSamples(in.Rows)
	}
	if err != nil {
		return in, coded{badInput, err}
	}
	return in, checkRowsFit(c.program, len(in.Rows))
}

// check finds the faults of some rows before time is spent on keys.
func (c *client) check(_ context.Context, given call) (reply, error) {
	_, err := c.readRows(given.text)
	return reply{}, err
}

func (c *client) predict(ctx context.Context, given call) (reply, error) {
	in, err := c.readRows(given.text)
	if err != nil {
		return reply{}, err
	}
	batches, err := c.evaluateAll(ctx, in.Rows)
	if err != nil {
		return reply{}, err
	}
	p := prediction{Warnings: append([]string{}, in.Warnings...)}
	for _, batch := range batches {
		answers, err := c.decrypt(batch)
		if err != nil {
			return reply{}, err
		}
		p.Rows = append(p.Rows, answers...)
	}
	return reply{value: p}, nil
}

// evaluateAll decrypts nothing, so neither what it sends nor when can depend on a result.
func (c *client) evaluateAll(ctx context.Context, rows [][][]float64) (batches []evaluated, _ error) {
	done := 0
	for batch := range slices.Chunk(rows, new(c.program.Spec()).BatchSize()) {
		if err := c.progress.yield(ctx); err != nil {
			return nil, err
		}
		c.progress.count("encrypting", done, len(rows))
		request, flags, err := c.program.EncryptBatch(c.secret, batch)
		e := evaluated{flags: flags}
		if err == nil {
			c.progress.count("evaluating", done, len(rows))
			e.response, e.revision, err = c.evaluate(ctx, request)
		}
		if err != nil && !errors.Is(err, runtime.ErrOutOfRange) {
			return nil, err
		}
		batches, done = append(batches, e), done+len(batch)
	}
	c.progress.count("evaluating", done, len(rows))
	return batches, nil
}

func (c *client) evaluate(ctx context.Context, request *runtime.Message) (_ *runtime.Message, revision string, _ error) {
	if _, err := c.connect(ctx, call{}); err != nil {
		return nil, "", err
	}
	response, receipt, err := c.connection.Evaluate(c.progress.observe(ctx, len(c.keys)), request)
	if err != nil {
		return nil, "", err
	}
	if response.Samples() != request.Samples() {
		return nil, "", errors.New("the server's answer is for another number of rows")
	}
	if receipt != nil {
		revision = receipt.Revision()
	}
	return response, revision, nil
}

func (c *client) decrypt(batch evaluated) (_ []answer, err error) {
	rows, flags := make([][][]float64, len(batch.flags)), make([]error, len(batch.flags))
	if batch.response != nil {
		if rows, flags, err = c.program.DecryptBatch(c.secret, batch.response); err != nil {
			return nil, err
		}
	}
	var text bytes.Buffer
	_, tensors := c.tensors()
	if err := (samples.Results{Tensors: tensors, Rows: rows}).WriteJSON(&text); err != nil {
		return nil, err
	}
	var outputs []json.RawMessage
	if err := json.Unmarshal(text.Bytes(), &outputs); err != nil {
		return nil, err
	}
	answers := make([]answer, len(rows))
	for i := range answers {
		// The flag from before encryption names the value that caused it.
		if flag := cmp.Or(batch.flags[i], flags[i]); flag != nil {
			answers[i].Flag = new(explain(flag))
		} else {
			answers[i] = answer{Outputs: outputs[i], Revision: batch.revision}
		}
	}
	return answers, nil
}
