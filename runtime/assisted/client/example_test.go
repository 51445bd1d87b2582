package client_test

import (
	"context"
	"fmt"

	"github.com/hecc/hecc/runtime/assisted/client"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/programfile"
)

func Example() {
	address, programPath, stop := exampleEnclave() // of y = (x0 + 2·x1, x1 - x0)
	defer stop()

	// For a real enclave, the policy comes from attest.ReadPolicy, and also goes in the Pin.
	spec := orExit(programfile.Read(programPath, programfile.Pin{})).Assisted()
	ctx, config := context.Background(), client.Config{Server: address, Policy: attest.SimulatedPolicy(spec.ID)}
	connection := orExit(client.Dial(ctx, spec, config))

	var replies [][]byte
	for _, x := range [][]float64{{0.5, 0.25}, {-1, 1}} {
		request := orExit(spec.Request([][]float64{x}))
		replies = append(replies, orExit(connection.Exchange(ctx, request)))
	}
	// The host must see no reaction to a reply, so they are read only after hanging up.
	connection.Close()
	for _, reply := range replies {
		fmt.Printf("%.2f\n", orExit(spec.Reply(reply)))
	}
	// Output:
	// [[1.00 -0.25]]
	// [[1.00 2.00]]
}
