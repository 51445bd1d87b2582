package attest_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"slices"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

func TestAReceiptIsForOneEvaluation(t *testing.T) {
	p := sgxtest.New(config{})
	v, receipt := attest.Verifier{Policy: policyOf(p)}, must(open(t, p, program).Sign(statement))
	if r := must(v.VerifyReceipt(t.Context(), receipt, statement)); r.Program != program || r.MREnclave != p.Config.MREnclave || r.Simulated {
		t.Errorf("got %+v", r)
	}
	for want, change := range map[string]func(*attest.Statement){
		"another program":       func(s *attest.Statement) { s.Program = otherProgram },
		"other evaluation keys": func(s *attest.Statement) { s.Keys[31]++ },
		"another input":         func(s *attest.Statement) { s.Input[31]++ },
		"another output":        func(s *attest.Statement) { s.Output[31]++ },
	} {
		other := statement
		change(&other)
		_, err := v.VerifyReceipt(t.Context(), receipt, other)
		wantRefusal(t, err, want)

		forged := must(ratls.ParseReceipt(must(receipt.MarshalBinary())))
		forged.Statement = ratls.Statement(other)
		_, err = v.VerifyReceipt(t.Context(), must(attest.ParseReceipt(forged.Bytes())), other)
		wantRefusal(t, err, "does not match its signature")
	}
	_, err := v.VerifyReceipt(t.Context(), nil, statement)
	wantRefusal(t, err, "no receipt")
}

func TestAReceiptNeedsItsOwnAttestedKey(t *testing.T) {
	p := sgxtest.New(config{})
	v := attest.Verifier{Policy: policyOf(p)}
	simulated := must(must(enclave.OpenSimulated(program)).Sign(statement))
	_, err := v.VerifyReceipt(t.Context(), simulated, statement)
	wantRefusal(t, err, "is simulated")
	if r := must(attest.Verifier{Policy: attest.SimulatedPolicy(program)}.VerifyReceipt(t.Context(), simulated, statement)); !r.Simulated {
		t.Errorf("got %+v", r)
	}

	forged, genuine := must(ratls.ParseReceipt(must(simulated.MarshalBinary()))), must(ratls.ParseCertificate(certificate(open(t, p, program))))
	forged.Identity.Quote, forged.Identity.Endorsements = genuine.Quote, genuine.Endorsements
	_, err = v.VerifyReceipt(t.Context(), must(attest.ParseReceipt(forged.Bytes())), statement)
	wantRefusal(t, err, "report data")
}

func TestCollateralCanBeAddedToAReceipt(t *testing.T) {
	p := sgxtest.New(config{})
	p.Install(t)
	v, bare := attest.Verifier{Policy: policyOf(p)}, must(must(enclave.Open(program)).Sign(statement))
	stored := must(must(bare.WithCollateral(t.Context(), loaded(t, p.Collateral()))).MarshalBinary())
	_, err := v.VerifyReceipt(t.Context(), must(attest.ParseReceipt(stored)), statement)
	wantRefusal(t, err, "")
	_, err = v.VerifyReceipt(t.Context(), bare, statement)
	wantRefusal(t, err, "no collateral")
}

func TestAnOldReceiptNeedsItsTime(t *testing.T) {
	v, receipt := fixtureVerifier(t), must(attest.ParseReceipt(fixture("receipt")))
	must(v.VerifyReceipt(t.Context(), receipt, statement))
	v.At = v.At.Add(sgxtest.Validity + time.Second)
	_, err := v.VerifyReceipt(t.Context(), receipt, statement)
	wantRefusal(t, err, "verify an old receipt at the time")
}

func TestDamagedReceipts(t *testing.T) {
	v, file := fixtureVerifier(t), fixture("receipt")
	signed := must(ratls.ParseReceipt(file))
	eachFlip(file[:len(file)-len(signed.Identity.Endorsements)], 3, func(at int, _ []byte) {
		if r, err := attest.ParseReceipt(file); err == nil {
			if _, err := v.VerifyReceipt(t.Context(), r, r.Statement()); err == nil {
				t.Errorf("a flip in byte %d passes", at)
			}
		}
	})
	for n := range file {
		if _, err := attest.ParseReceipt(file[:n]); err == nil {
			t.Fatalf("the first %d bytes parse", n)
		}
	}
	_, err := attest.ParseReceipt(append(file, 0))
	wantError(t, err, "damaged")
	_, err = attest.ParseReceipt(fixture("collateral"))
	wantError(t, err, "holds attestation collateral, not a receipt")
}

// The bytes are spelled out from docs/operate/attestation.md and the RA-TLS specification.
func TestSignedBytesAreAsDocumented(t *testing.T) {
	c := must(x509.ParseCertificate(fixture("certificate.der")))
	receipt, keyHash := must(ratls.ParseReceipt(fixture("receipt"))), sha256.Sum256(c.RawSubjectPublicKeyInfo)
	quote := receipt.Identity.Quote
	claims := slices.Concat([]byte("\xa2\x6bpubkey-hash\x58\x24\x82\x01\x58\x20"), keyHash[:], []byte("\x6checc-program\x58\x40"+program))
	evidence := slices.Concat([]byte{0xd9, 0xea, 0x60, 0x82, 0x59, byte(len(quote) >> 8), byte(len(quote))}, quote, []byte{0x58, byte(len(claims))}, claims)
	extensions := map[string][]byte{}
	for _, e := range c.Extensions {
		extensions[e.Id.String()] = e.Value
	}
	if !bytes.Equal(extensions["2.23.133.5.4.9"], evidence) || !bytes.HasPrefix(extensions["2.23.133.5.4.2"], []byte{0xd9, 0xea, 0x60, 0x88, 1}) {
		t.Error("the certificate's extensions differ")
	}
	if sum := sha256.Sum256(claims); !bytes.Equal(quote[368:432], append(sum[:], make([]byte, 32)...)) {
		t.Error("the report data differs")
	}
	hash := []byte{0x58, 0x20}
	digest := sha256.Sum256(slices.Concat([]byte("hecc receipt v1\x00\x78\x40"+program),
		hash, statement.Keys[:], hash, statement.Input[:], hash, statement.Output[:]))
	if !ecdsa.VerifyASN1(c.PublicKey.(*ecdsa.PublicKey), digest[:], receipt.Signature) {
		t.Error("the receipt signs other bytes")
	}
}
