//go:build unix

package clientcmd_test

import (
	"bufio"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

// onMachine puts the test's commands on an imaginary SGX machine, and writes policy.json.
func onMachine(t *testing.T) *sgxtest.Platform {
	t.Helper()
	machine := sgxtest.New(sgxtest.Config{})
	name, value, _ := strings.Cut(machine.Env(t), "=")
	t.Setenv(name, value)
	must(t, os.WriteFile("policy.json", machine.PolicyJSON("aa"), 0o666))
	return machine
}

func writeSettings(t *testing.T, text string) {
	t.Helper()
	must(t, os.WriteFile("settings.json", []byte(text), 0o666))
}

const enclaveLine = "server enclave --kind sgx --folder . --memory 1GiB --cores 2"

func TestFromEncryptedWeightsToAVerifiedResult(t *testing.T) {
	prepare(t)
	machine := onMachine(t)
	writeWeightsFile(t, "other-weights", 2)
	refused(t, "enclave encrypt --weights other-weights --key weights.key --output weights.enc", 1, "does not hold the weights")
	run(t, "enclave encrypt --weights weights --key weights.key --output weights.enc", 0, "encrypted")
	refused(t, "enclave encrypt --weights weights --key weights.key --output weights.key", 1, "same file")
	run(t, "client encrypt --secret secret --input x.npy --output x.ct", 3, "")
	eval := "server eval --weights weights.enc --keys keys --input x.ct --output y.ct"
	refused(t, eval, 1, "is encrypted.*--weights-key")
	run(t, eval+" --weights-key weights.key", 0, "evaluated")
	refused(t, eval+" --enclave sgx --state .", 1, "never been given.*enclave provision")

	// The server has no collateral, so it comes from a caching service and goes into the receipts.
	pccs := httptest.NewTLSServer(machine.PCCS())
	defer pccs.Close()
	must(t, os.WriteFile("pccs.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pccs.Certificate().Raw}), 0o666))
	writeSettings(t, `{"serve": {"listen": "127.0.0.1:0", "queue": 3}}`)
	server := launch(t, enclaveLine)
	provision := "enclave provision --key weights.key --token-file token --server " + server.address
	run(t, provision, 2, "missing --policy")
	run(t, provision+" --simulated-enclave", 1, "attestation failed")
	run(t, provision+" --policy policy.json", 1, "no collateral")
	run(t, provision+" --policy policy.json --pccs "+pccs.URL, 1, "hint: .*--pccs-ca")
	run(t, provision+" --policy policy.json --pccs-ca pccs.crt", 2, "needs --pccs")
	run(t, provision+" --policy policy.json --pccs-ca pccs.crt --pccs "+pccs.URL, 0, "provisioned")
	wantAnswers(t, "client infer --secret secret --keys keys --input x.npy --token-file token --save saved --policy policy.json"+
		" --pccs-ca pccs.crt --pccs "+pccs.URL+" --server "+server.address)
	server.terminate(t)
	decrypt := "client decrypt --secret secret --policy policy.json --input saved/responses.ct --request saved/requests.ct"
	wantAnswers(t, decrypt)
	wantAnswers(t, decrypt+" --at "+time.Now().Add(sgxtest.Validity/2).Format(time.DateOnly))
	run(t, decrypt+" --at "+time.Now().Add(2*sgxtest.Validity).Format(time.RFC3339), 1, "attestation failed")

	// The same enclave evaluates files with the key that it sealed, but not for a host without the token.
	must(t, os.Rename(machine.CollateralFolder(t), "collateral"))
	writeSettings(t, `{"eval": {"keys": "keys", "input": "x.ct", "output": "y.ct"}}`)
	run(t, enclaveLine, 1, "token is missing")
	writeSettings(t, `{"eval": {"keys": "keys", "input": "x.ct", "output": "y.ct", "token-file": "token"}}`)
	run(t, enclaveLine, 0, "evaluated 3 samples")
	wantAnswers(t, "client decrypt --secret secret --policy policy.json --input y.ct --request x.ct")
	servetest.Flip(t, "weights.enc")
	run(t, enclaveLine, 1, "weights.enc: .*altered")
}

func TestDecryptRefusesWhatNoReceiptCovers(t *testing.T) {
	prepare(t)
	eval := "server eval --weights weights --enclave sgx --collateral " + onMachine(t).CollateralFolder(t)
	for _, name := range []string{"a", "b"} {
		run(t, "client encrypt --secret secret --input x.npy --output "+name+".in", 3, "")
		run(t, eval+" --keys keys --input "+name+".in --output "+name+".out", 0, "")
	}
	run(t, "client encrypt --secret secret --input x.npy --limit 1 --output short.in", 0, "")
	run(t, eval+" --keys keys --input short.in --output short.out", 0, "")
	run(t, "server eval --weights weights --keys keys --input a.in --output bare.out", 0, "")
	run(t, "server eval --weights weights --keys keys --input a.in --output simulated.out --enclave simulated", 0, "")
	// These keys fit the secret key, but the client's list does not have them.
	must(t, os.Link("secret", "copy"))
	run(t, "client keygen --reuse --secret copy --keys other-keys", 0, "")
	run(t, eval+" --keys other-keys --input a.in --output other-keys.out", 0, "")
	must(t, os.WriteFile("other.json", sgxtest.New(sgxtest.Config{}).PolicyJSON("bb"), 0o666))

	decrypt := "client decrypt --secret secret --policy policy.json --request a.in --input "
	wantAnswers(t, decrypt+"a.out")
	wantAnswers(t, decrypt+"other-keys.out --keys other-keys")
	wantAnswers(t, "client decrypt --secret secret --simulated-enclave --request a.in --input simulated.out")
	for rest, want := range map[string]string{
		"b.out":                               "sample 1: .*another input",
		"b.out --receipts a.out.receipts":     "another output",
		"a.out --receipts short.out.receipts": "another input",
		"a.out --policy other.json":           `runs program "aa"`,
		"a.out --request short.in":            "another input",
		"a.out --request a.out":               "already evaluated",
		"a.out --receipts keys":               "not receipts",
		"other-keys.out":                      "other evaluation keys",
		"simulated.out":                       "is simulated",
		"bare.out":                            "no such file.*--receipts",
	} {
		refused(t, decrypt+rest+" --output y.npy", 1, want)
	}
	refused(t, "client decrypt --secret secret --input a.out --policy policy.json", 2, "missing --request")
	refused(t, "client decrypt --secret secret --input a.out --request a.in", 2, "need --policy")
	must(t, os.Remove("secret.issued"))
	refused(t, decrypt+"a.out", 1, "--keys")
}

func TestTheHostSetsOnlyHarmlessFlags(t *testing.T) {
	prepare(t)
	must(t, os.Rename("weights", "weights.bin"))
	for settings, want := range map[string]string{
		`{"serve": {"enclave": "simulated"}}`: `cannot set "enclave"`,
		`{"serve": {"memory": "1TiB"}}`:       `cannot set "memory"`,
		`{"eval": {"output": "../outside"}}`:  "within the data folder",
		`{"eval": {"input": "/outside"}}`:     "within the data folder",
		`{"eval": {}}`:                        "settings.json: missing --keys",
		`{"serve": {"queue": "many"}}`:        "settings.json: invalid value",
		`{"serve": {}, "eval": {}}`:           "one JSON object",
		`{"listen": "127.0.0.1:0"}`:           "one JSON object",
	} {
		writeSettings(t, settings)
		refused(t, enclaveLine, 1, want)
	}
}

func TestAnEnclaveStartsWithCountsThatNoLongerFit(t *testing.T) {
	prepare(t)
	onMachine(t)
	must(t, os.Rename("weights", "weights.bin"))
	writeSettings(t, `{"serve": {"listen": "127.0.0.1:0", "queue": 100000}}`)
	if log := servetest.Launch(t, enclaveLine).Log(); !strings.Contains(log, "not 100000; taking as many as fit") {
		t.Errorf("it logs %s", log)
	}
}

func TestProvisionWaitsForTheEnclaveToListen(t *testing.T) {
	prepare(t)
	run(t, "enclave encrypt --weights weights --key weights.key --output weights.enc", 0, "encrypted")
	line := "server serve --enclave simulated --weights weights.enc --state . --listen "
	earlier := launch(t, line+"127.0.0.1:0")
	earlier.terminate(t)
	provision := servetest.Command(t, "enclave provision --simulated-enclave --key weights.key --server "+earlier.address)
	said, err := provision.StderrPipe()
	must(t, errors.Join(err, provision.Start()))
	lines := bufio.NewScanner(said)
	for lines.Scan() && !strings.Contains(lines.Text(), "asking again") {
	}
	launch(t, line+earlier.address)
	rest, err := io.ReadAll(said)
	if err := errors.Join(err, provision.Wait()); err != nil {
		t.Errorf("%v: %s", err, rest)
	}
}
