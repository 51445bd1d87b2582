package enclave_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

const program = "c0ffee"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func certificate(e *enclave.Enclave) []byte {
	return must(e.TLSConfig().GetCertificate(nil)).Certificate[0]
}

func verifier(t *testing.T, p *sgxtest.Platform) attest.Verifier {
	return attest.Verifier{Policy: must(attest.ParsePolicy(p.PolicyJSON(program))), Collateral: attest.Folder(p.CollateralFolder(t))}
}

func TestConcurrentStartsEachGetAFreshAttestedKey(t *testing.T) {
	p := sgxtest.New(sgxtest.Config{})
	p.Install(t)
	v, keys := verifier(t, p), sync.Map{}
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			e := must(enclave.Open(program))
			if _, err := v.VerifyCertificate(t.Context(), certificate(e)); err != nil || e.Simulated() {
				t.Errorf("error %v, simulated %v", err, e.Simulated())
			}
			if _, seen := keys.LoadOrStore(string(must(ratls.ParseCertificate(certificate(e))).PublicKey), true); seen {
				t.Error("a key is used twice")
			}
		})
	}
	all.Wait()
}

func TestOpenNeverFallsBack(t *testing.T) {
	dcap, key := []byte("dcap"), make([]byte, 16)
	for want, files := range map[string]map[string][]byte{
		"not in an SGX enclave":     {"keys/default": nil}, // as under gramine-direct
		`type is "none"`:            {"attestation_type": []byte("none")},
		`type is "epid"`:            {"attestation_type": []byte("epid")},
		"the enclave's sealing key": {"attestation_type": dcap},
		"key has 0 bytes":           {"attestation_type": dcap, "keys/_sgx_mrenclave": nil},
		"user_report_data":          {"attestation_type": dcap, "keys/_sgx_mrenclave": key},
		"aesmd":                     {"attestation_type": dcap, "keys/_sgx_mrenclave": key, "user_report_data": nil},
		"cannot be an SGX quote":    {"attestation_type": dcap, "keys/_sgx_mrenclave": key, "user_report_data": nil, "quote": []byte(ratls.SimulatedQuote)},
	} {
		sgxtest.UseDevice(t, sgxtest.WriteFolder(t, files))
		e, err := enclave.Open(program)
		if wantError(t, err, want); e != nil || errors.Is(err, enclave.ErrNoEnclave) != (files["attestation_type"] == nil) {
			t.Errorf("%s: got %v, %v", want, e, err)
		}
	}
}

func TestTheQuoteIsReadBack(t *testing.T) {
	for _, at := range []int{368, 431} {
		sgxtest.New(sgxtest.Config{EditQuote: func(q []byte) []byte { q[at]++; return q }}).Install(t)
		_, err := enclave.Open(program)
		wantError(t, err, "other report data")
	}
}

func TestCollateralIsRenewedUnderTheSameKey(t *testing.T) {
	p := sgxtest.New(sgxtest.Config{Issued: time.Now().Add(-sgxtest.Validity + time.Hour)})
	p.Install(t)
	e, v := must(enclave.Open(program)), verifier(t, p)
	server, key := e.TLSConfig(), must(ratls.ParseCertificate(certificate(e))).PublicKey
	v.Collateral = nil
	load := func() (time.Time, error) { return e.LoadCollateral(t.Context(), attest.Folder(p.CollateralFolder(t))) }
	for range 2 {
		until := must(load())
		der := must(server.GetCertificate(nil)).Certificate[0]
		if want := p.Config.Issued.Add(sgxtest.Validity); !until.Equal(want) || !must(v.VerifyCertificate(t.Context(), der)).ValidUntil.Equal(want) {
			t.Errorf("the collateral lasts until %v, want %v", until, want)
		}
		if !bytes.Equal(must(ratls.ParseCertificate(der)).PublicKey, key) {
			t.Error("the key changed")
		}
		p.Config.Issued = p.Config.Issued.Add(24 * time.Hour)
	}
	before := certificate(e)
	p.Config.Issued = p.Config.Issued.Add(-sgxtest.Validity)
	_, err := load()
	if wantError(t, err, "expired"); !bytes.Equal(certificate(e), before) {
		t.Error("expired collateral replaced the certificate")
	}
}

func TestAnEnclaveSpeaksForItsOwnProgram(t *testing.T) {
	e := must(enclave.OpenSimulated(strings.ToUpper(program)))
	if got := must(e.Sign(attest.Statement{Program: program})).Statement().Program; got != program || !e.Simulated() {
		t.Errorf("the receipt names %s", got)
	}
	_, err := e.Sign(attest.Statement{Program: "bad"})
	wantError(t, err, "cannot sign")
	_, err = enclave.OpenSimulated("")
	wantError(t, err, "program hash")
	if got := fmt.Sprintf("%#v", e); got != "Enclave(c0ffee)" {
		t.Errorf("it prints as %s", got)
	}
}

const childOutput, childSimulated = "HECC_TEST_CERTIFICATE", "HECC_TEST_SIMULATED"

func TestMain(m *testing.M) {
	if path := os.Getenv(childOutput); path != "" {
		sgxtest.Inherit()
		e := must(enclave.OpenAs(enclave.Claims{Program: program, Simulated: os.Getenv(childSimulated) != ""}))
		must(0, os.WriteFile(path, certificate(e), 0o600))
		return
	}
	m.Run()
}

func TestAChildProcessGetsAQuote(t *testing.T) {
	p, path := sgxtest.New(sgxtest.Config{}), filepath.Join(t.TempDir(), "certificate")
	child := exec.CommandContext(t.Context(), must(os.Executable()))
	child.Env = append(os.Environ(), p.Env(t), childOutput+"="+path)
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	sgxtest.Trust(t)
	if _, err := verifier(t, p).VerifyCertificate(t.Context(), must(os.ReadFile(path))); err != nil {
		t.Error(err)
	}
}

func TestOnlyTheLinkerMovesAProgramOntoTheTestMachine(t *testing.T) {
	if testing.Short() {
		t.Skip("builds two programs")
	}
	p := sgxtest.New(sgxtest.Config{})
	p.Install(t)
	dir := sgxtest.WriteFolder(t, map[string][]byte{"policy": p.PolicyJSON(program), "certificate": certificate(must(enclave.Open(program)))})
	run := func(flags, role string) string {
		child := exec.CommandContext(t.Context(), "go", "run", "-ldflags", "-s "+flags, "./testdata/probe", role, dir, p.CollateralFolder(t))
		child.Env = append(os.Environ(), p.Env(t))
		output, _ := child.CombinedOutput()
		return string(output)
	}
	if got := run(p.LinkFlags(t, "github.com/hecc/hecc/runtime"), "server"); got != "verified\n" {
		t.Errorf("with the link flags: %s", got)
	}
	if got := run("", "client"); !strings.Contains(got, "does not end at Intel's SGX root") {
		t.Errorf("without them: %s", got)
	}
}
