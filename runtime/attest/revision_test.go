package attest_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

func TestReportsNameTheRevisionIfTheEnclaveDoes(t *testing.T) {
	p := sgxtest.New(config{})
	p.Install(t)
	for _, revision := range []string{strings.Repeat("5", 64), ""} {
		for simulated, v := range map[bool]attest.Verifier{
			false: {Policy: policyOf(p), Collateral: loaded(t, p.Collateral())}, true: {Policy: attest.SimulatedPolicy(program)},
		} {
			e := must(enclave.OpenAs(enclave.Claims{Program: program, Revision: revision, Simulated: simulated}))
			receipt := must(attest.ParseReceipt(must(must(e.Sign(statement)).MarshalBinary())))
			for _, r := range []*attest.Report{must(v.VerifyCertificate(t.Context(), certificate(e))), must(v.VerifyReceipt(t.Context(), receipt, statement))} {
				if r.Program != program || r.Revision != revision || receipt.Revision() != revision {
					t.Errorf("got %+v, and a receipt of %q, want %q", r, receipt.Revision(), revision)
				}
			}
		}
	}
}

func TestTheQuoteCoversTheRevision(t *testing.T) {
	p, revision := sgxtest.New(config{}), strings.Repeat("5", 64)
	p.Install(t)
	file := must(must(must(enclave.OpenAs(enclave.Claims{Program: program, Revision: revision})).Sign(statement)).MarshalBinary())
	forged := must(attest.ParseReceipt(bytes.Replace(file, []byte(revision), bytes.Repeat([]byte("6"), 64), 1)))
	_, err := attest.Verifier{Policy: policyOf(p), Collateral: loaded(t, p.Collateral())}.VerifyReceipt(t.Context(), forged, statement)
	wantRefusal(t, err, "report data")
}
