//go:build unix

package clientcmd_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

func TestTheThreeCommandsAnswer(t *testing.T) {
	host := setUp(t)
	enclave := launch(t, serve+host.Address)
	wantAnswers(t, infer(enclave.Address))
	if got := run(t, infer(enclave.Address)+" --limit 1", 0, "protects nothing"); got != "sample 1:  y = [7 -4]\n" {
		t.Errorf("printed %q", got)
	}
	enclave.Terminate(t)
	host.Terminate(t)
	if log := host.Log() + enclave.Log(); strings.Contains(log, "error=") {
		t.Errorf("an honest run logged:\n%s", log)
	}
}

func TestIDsReachTheResults(t *testing.T) {
	line := infer(launch(t, serve+setUp(t).Address).Address) + " --id customer"
	wantNothing(t, line, 1, "no place for ids")
	run(t, line, 1, `no column of ids is named "customer"`)
	write(t, "x.csv", "a,customer,b\n1,007,2\n-1,Süd,-2\n")
	if got := run(t, line, 0, ""); got != "sample 1:  customer = \"007\"  y = [7 -4]\nsample 2:  customer = \"Süd\"  y = [-7 4]\n" {
		t.Errorf("printed %q", got)
	}
	run(t, line+" --limit 1 --output y.csv", 0, "wrote 1 sample")
	if got, err := os.ReadFile("y.csv"); err != nil || !strings.HasPrefix(string(got), `"customer","y[0]","y[1]"`+"\n\"007\",") {
		t.Errorf("wrote %q, %v", got, err)
	}
}

func TestBadCommandLinesAndSamples(t *testing.T) {
	host := setUp(t)
	enclave := launch(t, serve+host.Address)
	write(t, "nan.csv", "1,2\n1,nan\n")
	write(t, "wide.csv", "1,2,3\n")
	wantNothing(t, "client infer --input x.csv --server "+enclave.Address, 2, "missing --policy")
	wantNothing(t, infer(enclave.Address)+" --limit -1", 2, "negative")
	wantNothing(t, infer("https://"+enclave.Address), 1, "write HOST:PORT")
	wantNothing(t, infer(enclave.Address)+" --input nan.csv", 1, "nan.csv: row 2")
	wantNothing(t, infer(enclave.Address)+" --input wide.csv", 1, "wide.csv")
	run(t, infer(enclave.Address)+" --output x.csv", 1, "same file")

	for flags, want := range map[string]string{
		"--memory 40MiB":           "at least 52 MiB",
		"--connections 5":          "room for 4 connections",
		"--clients wide.csv":       "wide.csv: the clients must be JSON",
		"--enclave none":           "no kind of enclave",
		"--token-file wide.csv":    "wide.csv: a token is 16",
		"--listen " + host.Address: "choose another address",
	} {
		run(t, serve+host.Address+" "+flags, 1, want)
	}
	run(t, serve+host.Address+" --usage counts", 2, "needs --clients")
	run(t, serve+"nowhere", 2, "HOST:PORT")
	run(t, serve+host.Address+" --idle 0s", 2, "positive")
	run(t, "host serve --weights weights.bin --listen 127.0.0.1:0 --memory 10MiB", 1, "raise --memory")
	run(t, "host serve --weights weights.bin --listen=", 2, "empty")
}

func TestOtherWeightsAndHostsAreRefused(t *testing.T) {
	host := setUp(t)
	write(t, "other.bin", string(weightsOf(retrained)))
	run(t, "host serve --weights other.bin --listen 127.0.0.1:0", 1, "other.bin: these are not the weights")
	run(t, serve+host.Address+" --weights other.bin", 1, "other.bin: these are not the weights")

	noHost := func(enclave *servetest.Daemon, logged string) {
		t.Helper()
		wantNothing(t, infer(enclave.Address), 1, "could not begin to work with its host")
		if !strings.Contains(enclave.Log(), logged) {
			t.Errorf("the enclave did not log %q", logged)
		}
	}
	otherHost := launch(t, "other-host serve --weights other.bin --listen 127.0.0.1:0")
	noHost(launch(t, serve+otherHost.Address), "runs another program")
	silent := accept(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	noHost(launch(t, serve+silent+" --host-timeout 50ms"), "timeout")

	// The file changes under an enclave that has started.
	enclave := launch(t, serve+host.Address)
	write(t, "weights.bin", string(weightsOf(retrained)))
	wantNothing(t, infer(enclave.Address), 1, "sample 1: the host's work failed")
	if !strings.Contains(enclave.Log(), "not the weights") {
		t.Error("the enclave did not log the cause")
	}
	write(t, "weights.bin", string(weightsOf(tiny)))
	wantAnswers(t, infer(enclave.Address))
}

func TestTheTokenAdmits(t *testing.T) {
	host := newProxy(t, setUp(t).Address)
	enclave := launch(t, serve+host.address+" --token-file token")
	write(t, "wrong", servetest.Token+"4")
	wantNothing(t, infer(enclave.Address), 1, "token is missing or wrong")
	wantNothing(t, infer(enclave.Address)+" --token-file wrong", 1, "token is missing or wrong")
	wantAnswers(t, infer(enclave.Address)+" --token-file token")
	if <-host.sent; len(host.sent) > 0 {
		t.Error("a client without the token reached the host")
	}
}

const manifestLine = "server enclave --kind sgx --folder . --memory 128MiB --cores 2"

func TestOnlyThePolicysEnclaveIsAccepted(t *testing.T) {
	host := setUp(t)
	run(t, serve+host.Address+" --enclave sgx", 1, "enclave")
	machine := sgxtest.New(sgxtest.Config{})
	name, value, _ := strings.Cut(machine.Env(t), "=")
	t.Setenv(name, value)
	must(t, os.Rename(machine.CollateralFolder(t), "collateral"))
	write(t, "settings.json", `{"serve": {"listen": "127.0.0.1:0", "host": "`+host.Address+`", "token-file": "token"}}`)
	write(t, "policy.json", string(machine.PolicyJSON(spec.ID)))
	write(t, "other-build.json", string(sgxtest.New(sgxtest.Config{MREnclave: [32]byte{1}}).PolicyJSON(spec.ID)))
	write(t, "other-program.json", string(machine.PolicyJSON(retrained.Plan.Spec.ID)))

	enclave := launch(t, manifestLine)
	line := "client infer --input x.csv --token-file token --server " + enclave.Address
	wantAnswers(t, line+" --policy policy.json")
	wantNothing(t, line+" --policy other-build.json", 1, "attestation failed.*MRENCLAVE")
	wantNothing(t, line+" --policy other-program.json", 1, "policy is for another program")
	wantNothing(t, "other-"+line+" --policy other-program.json", 1, "attestation failed: the enclave runs program")
	wantNothing(t, line+" --simulated-enclave", 1, "attestation failed")
	simulated := launch(t, serve+host.Address)
	wantNothing(t, line+" --policy policy.json --server "+simulated.Address, 1, "attestation failed.*simulated")
	wantNothing(t, "other-"+infer(simulated.Address), 1, "attestation failed: the enclave runs program")
}

func TestAServerThatIsNoEnclaveGetsNothing(t *testing.T) {
	setUp(t)
	write(t, "policy.json", string(sgxtest.New(sgxtest.Config{}).PolicyJSON(spec.ID)))
	ordinary := httptest.NewTLSServer(nil)
	ordinary.Close()
	got := make(chan []byte, 1)
	address := accept(t, func(conn net.Conn) {
		all, _ := io.ReadAll(tls.Server(conn, ordinary.TLS))
		got <- all
	})
	for _, trust := range []string{"--policy policy.json", "--simulated-enclave"} {
		wantNothing(t, "client infer --input x.csv --token-file token --timeout 20s --server "+address+" "+trust, 1, "attestation failed")
		if all := <-got; len(all) > 0 {
			t.Errorf("with %s the server got %x", trust, all)
		}
	}
}

func TestTheHostSetsOnlyHarmlessFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	run(t, manifestLine, 1, "holds no weights.bin")
	write(t, "weights.bin", string(weightsOf(tiny)))
	for settings, want := range map[string]string{
		`{"serve": {"enclave": "simulated"}}`: `cannot set "enclave"`,
		`{"serve": {"memory": "1TiB"}}`:       `cannot set "memory"`,
		`{"serve": {"weights": "token"}}`:     `cannot set "weights"`,
		`{"serve": {"token-file": "../a"}}`:   "within the data folder",
		`{"serve": {"clients": "../a"}}`:      "within the data folder",
		`{"serve": {"usage": "../a"}}`:        "within the data folder",
		`{"serve": {"idle": "long"}}`:         "settings.json: invalid value",
		`{"eval": {}}`:                        `flags of "serve"\n`,
	} {
		write(t, "settings.json", settings)
		run(t, manifestLine, 1, want)
	}
}

func TestAnEnclaveWithoutRoomForItsSettingsWarnsAndServes(t *testing.T) {
	host := setUp(t)
	write(t, "settings.json", `{"serve": {"listen": "127.0.0.1:0", "connections": 99, "host": "`+host.Address+`"}}`)
	enclave := launch(t, strings.Replace(manifestLine, "sgx", "simulated", 1))
	wantAnswers(t, infer(enclave.Address))
	if log := enclave.Log(); !strings.Contains(log, "warning: settings.json: the enclave has room for 4") {
		t.Errorf("the log is:\n%s", log)
	}
}
