package attest_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
)

func ExampleVerifier_VerifyReceipt() {
	const program = "c0ffee"
	evaluation := attest.Statement{
		Program: program,
		Keys:    sha256.Sum256([]byte("the file of evaluation keys")),
		Input:   sha256.Sum256([]byte("the request")),
		Output:  sha256.Sum256([]byte("the response")),
	}

	// The server signs what it has done.
	server, err := enclave.OpenSimulated(program)
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := server.Sign(evaluation)
	if err != nil {
		log.Fatal(err)
	}

	// The client holds that to the files that it has. For a real enclave, the policy comes from attest.ReadPolicy.
	verifier := attest.Verifier{Policy: attest.SimulatedPolicy(program)}
	report, err := verifier.VerifyReceipt(context.Background(), receipt, evaluation)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("program:", report.Program, "simulated:", report.Simulated)

	evaluation.Output = sha256.Sum256([]byte("another response"))
	_, err = verifier.VerifyReceipt(context.Background(), receipt, evaluation)
	fmt.Println("refused:", errors.Is(err, attest.ErrRefused))
	// Output:
	// program: c0ffee simulated: true
	// refused: true
}
