// Probe verifies a stored certificate or, as a server, its own. Like a generated program, it does
// not link package sgxtest.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	role, dir, collateral := os.Args[1], os.Args[2], os.Args[3]
	v := attest.Verifier{Policy: must(attest.ReadPolicy(filepath.Join(dir, "policy"))), Collateral: attest.Folder(collateral)}
	der := must(os.ReadFile(filepath.Join(dir, "certificate")))
	if role == "server" {
		der = must(must(enclave.Open(v.Policy.Program())).TLSConfig().GetCertificate(nil)).Certificate[0]
	}
	must(v.VerifyCertificate(context.Background(), der))
	fmt.Println("verified")
}
