// Package listen opens the port of a server, and serves its connections.
package listen

import (
	"net"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// Open listens on the value of a command's --listen.
func Open(address string) (net.Listener, error) {
	// To net.Listen an empty address means every interface.
	if address == "" {
		return nil, cli.UsageError("--listen is empty")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, hint.Add(err, "choose another address with --listen HOST:PORT")
	}
	return listener, nil
}
