package hosted

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/hint"
)

// OpenEnclave opens the kind of enclave that a user named, for the program with some ID and its weights.
func OpenEnclave(kind, program, weightsSHA256 string) (*enclave.Enclave, error) {
	if kind == "sgx" || kind == "simulated" {
		return enclave.OpenAs(enclave.Claims{Program: program, Revision: weightsSHA256, Simulated: kind == "simulated"})
	}
	return nil, hint.Add(fmt.Errorf("there is no kind of enclave %q", kind), "choose sgx, or simulated for development")
}

// RenewCollateral keeps an enclave's collateral fresh until ctx ends.
func RenewCollateral(ctx context.Context, e *enclave.Enclave, source attest.Source, log *slog.Logger) {
	renewals := time.Tick(10 * time.Minute)
	for {
		select {
		case <-ctx.Done():
			return
		case <-renewals:
			if _, err := e.LoadCollateral(ctx, source); err != nil {
				log.Warn("keeping the old collateral", "error", err)
			}
		}
	}
}
