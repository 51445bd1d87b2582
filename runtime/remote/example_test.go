package remote_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/hecc/hecc/runtime/programfile"
	"github.com/hecc/hecc/runtime/remote"
)

// A client needs no generated code, only the address of a server.
func Example() {
	address, stop := exampleServer() // of y = (x0 + 2·x1 + 1, x1 - x0)
	defer stop()

	// For an enclave, give its Policy to the Config and to the Pin, in the place of NotAttested.
	ctx, config := context.Background(), remote.Config{Server: address, NotAttested: true}
	text := orExit(remote.ProgramFile(ctx, config))
	program := orExit(programfile.Parse(text, programfile.Pin{})).Program()

	// Keys are made once. Those of a large model belong in a file.
	secret := orExit(program.NewSecretKey())
	var keys bytes.Buffer
	if err := program.WriteKeys(ctx, &keys, secret); err != nil {
		panic(err)
	}
	connection := orExit(remote.Connect(ctx, program, config, bytes.NewReader(keys.Bytes())))
	defer connection.Close()

	request := orExit(program.Encrypt(secret, [][]float64{{1, 2}}))
	response, _, err := connection.Evaluate(ctx, request)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.2f\n", orExit(program.Decrypt(secret, response)))
	// Output: [[6.00 1.00]]
}
