package attest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

const (
	program      = "0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e8f9"
	otherProgram = "ffff"
)

var statement = attest.Statement{Program: program, Keys: [32]byte{1}, Input: [32]byte{2}, Output: [32]byte{3}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// policy returns a policy for the test program, with the given fields.
func policy(format string, args ...any) *attest.Policy {
	return must(attest.ParsePolicy(fmt.Appendf(nil, `{"program": %q, %s}`, program, fmt.Sprintf(format, args...))))
}

func policyOf(p *sgxtest.Platform) *attest.Policy {
	return must(attest.ParsePolicy(p.PolicyJSON(program)))
}

// loaded returns a source that reads the files once.
func loaded(t testing.TB, files map[string][]byte) attest.Source {
	t.Helper()
	c := must(attest.Folder(sgxtest.WriteFolder(t, files))(t.Context(), nil))
	return func(context.Context, []byte) (*attest.Collateral, error) { return c, nil }
}

// open starts an enclave on the machine, with its collateral.
func open(t *testing.T, p *sgxtest.Platform, program string) *enclave.Enclave {
	t.Helper()
	p.Install(t)
	e := must(enclave.Open(program))
	must(e.LoadCollateral(t.Context(), attest.Folder(p.CollateralFolder(t))))
	return e
}

func certificate(e *enclave.Enclave) []byte {
	return must(e.TLSConfig().GetCertificate(nil)).Certificate[0]
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// wantRefusal expects success if text is empty.
func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if text == "" && err != nil || text != "" && (!errors.Is(err, attest.ErrRefused) || !strings.Contains(err.Error(), text)) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

// eachFlip calls check with one bit changed in every step'th byte of b, and more sparsely in a short run.
func eachFlip(b []byte, step int, check func(at int, changed []byte)) {
	if testing.Short() {
		step *= 17
	}
	for at := 0; at < len(b); at += step {
		b[at] ^= 1 << (at % 8)
		check(at, b)
		b[at] ^= 1 << (at % 8)
	}
}
