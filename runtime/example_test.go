package runtime_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
)

// The model is y = (x0 + 2·x1 + 1, x1 - x0), for inputs from -8 to 8. Generated code supplies the program and the circuit,
// and weights.bin the weights.
func Example() {
	ctx, model := context.Background(), servetest.Model(servetest.Spec())
	program := model.Program
	var keyFile, weightsFile bytes.Buffer
	orExit(servetest.WriteWeights(&weightsFile, 1))

	// The client keeps the secret key, and sends the evaluation keys and the request.
	secret := orExit(program.NewSecretKey())
	if err := program.WriteKeys(ctx, &keyFile, secret); err != nil {
		log.Fatal(err)
	}
	request := orExit(program.Encrypt(secret, [][]float64{{1, 2}}))

	// The server can read neither the request nor its own response.
	weights := orExit(program.ReadWeights(ctx, &weightsFile, model.WeightsSHA256))
	keys := orExit(program.ReadKeys(ctx, &keyFile))
	response := orExit(program.Evaluate(ctx, model.Circuit, weights, keys, request, runtime.Options{}))

	fmt.Printf("%.2f\n", orExit(program.Decrypt(secret, response)))
	_, err := program.Encrypt(secret, [][]float64{{100, 2}})
	fmt.Println("out of range:", errors.Is(err, runtime.ErrOutOfRange))
	// Output:
	// [[6.00 1.00]]
	// out of range: true
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
