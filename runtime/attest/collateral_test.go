package attest_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

func TestSourcesAgree(t *testing.T) {
	sgxtest.Trust(t)
	p := sgxtest.New(config{})
	quote, files := p.Quote([64]byte{}), p.Collateral()
	server := httptest.NewTLSServer(sgxtest.CollateralHandler(files, "00906ed50000", "platform"))
	defer server.Close()
	want := must(must(loaded(t, files)(t.Context(), quote)).MarshalBinary())
	inPEM := map[string][]byte{"qe_chain.pem": files["tcb_chain.pem"]}
	for name, content := range files {
		if inPEM[name] = content; name == "pck_crl.der" {
			inPEM[name] = pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: content})
		}
	}
	for name, source := range map[string]attest.Source{
		"folder with PEM": attest.Folder(sgxtest.WriteFolder(t, inPEM)),
		"host":            attest.PCCS(server.URL, server.Client()),
		"full address":    attest.PCCS(server.URL+"/sgx/certification/v4/", server.Client()),
		"file":            func(context.Context, []byte) (*attest.Collateral, error) { return attest.ParseCollateral(want) },
	} {
		if got := must(must(source(t.Context(), quote)).MarshalBinary()); !bytes.Equal(got, want) {
			t.Errorf("%s gives other collateral", name)
		}
		_, err := attest.Verifier{Policy: policyOf(p), Collateral: source}.VerifyQuote(t.Context(), quote, [64]byte{})
		wantRefusal(t, err, "")
	}
	for n := range want {
		if _, err := attest.ParseCollateral(want[:n]); err == nil {
			t.Fatalf("the first %d bytes parse", n)
		}
	}
}

func TestFailingSources(t *testing.T) {
	p := sgxtest.New(config{})
	serving := func(handler http.HandlerFunc) attest.Source {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return attest.PCCS(server.URL, nil)
	}
	partial := p.Collateral()
	delete(partial, "root_crl.der")
	for want, source := range map[string]attest.Source{
		"root_crl.der: ":           attest.Folder(sgxtest.WriteFolder(t, partial)),
		`address "" is not`:        attest.PCCS("", nil),
		"not an http or https URL": attest.PCCS("127.0.0.1:1", nil),
		"answered 404":             serving(http.NotFound),
		"answered 302":             serving(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/moved", http.StatusFound) }),
		"TCB-Info-Issuer-Chain":    serving(func(http.ResponseWriter, *http.Request) {}),
		"is larger than":           serving(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2<<20)) }),
		"gave no collateral":       func(context.Context, []byte) (*attest.Collateral, error) { return nil, nil },
	} {
		_, err := attest.Verifier{Policy: policyOf(p), Collateral: source}.VerifyQuote(t.Context(), p.Quote([64]byte{}), [64]byte{})
		if wantError(t, err, want); errors.Is(err, attest.ErrRefused) {
			t.Errorf("%v is no verdict on the enclave", err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := serving(func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })(ctx, p.Quote([64]byte{}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fetch gives %v", err)
	}
}
