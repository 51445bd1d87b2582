package remote

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/route"
)

// ProgramFile returns what a server offers as its program file, unchecked.
func ProgramFile(ctx context.Context, config Config) ([]byte, error) {
	program := ""
	if config.Policy != nil {
		program = config.Policy.Program()
	}
	c, err := newCaller(program, config)
	if err != nil {
		return nil, err
	}
	defer c.transport.CloseIdleConnections()
	r, err := c.do(ctx, call{method: http.MethodGet, path: route.Program, limit: route.MaxProgramFile})
	if r.status == http.StatusNotFound {
		return nil, hint.Add(errors.New("the server offers no program file"), "check its address, or ask the model's owner for program.json")
	}
	if errors.Is(err, io.EOF) {
		return nil, hint.Add(err, "an enclave in assisted mode hangs up like this, and offers no program file: ask the model's owner for it")
	}
	return r.body, err
}
