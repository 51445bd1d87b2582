//go:build unix

package clientcmd_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/jobs"
)

func (d *daemon) kill(t *testing.T) {
	t.Helper()
	must(t, d.cmd.Process.Kill())
	_ = d.cmd.Wait()
}

func awaitFiles(t *testing.T, pattern string, count int) {
	t.Helper()
	await(t, pattern, func() bool {
		names, _ := filepath.Glob(filepath.Join("state", pattern))
		return len(names) == count
	})
}

const (
	asClient   = " --secret secret --not-attested --server "
	submitLine = "client submit --keys keys --input x.npy --jobs jobs"
	stuckLine  = "stuck-" + serveLine + " --evaluations 1"
)

func wantStatus(t *testing.T, server, want string) {
	t.Helper()
	if out := run(t, "client status --jobs jobs"+asClient+server, 0, ""); !strings.HasSuffix(out, want+"\n") {
		t.Errorf("status printed:\n%swant %q", out, want)
	}
}

func TestSubmittedJobsSurviveAKill(t *testing.T) {
	prepare(t)
	server := launch(t, stuckLine)
	run(t, submitLine+asClient+server.address, 3, "submitted 3 samples as 3 jobs.*the first is sample 2,")
	run(t, submitLine+asClient+server.address, 1, "exists.*--force")
	awaitFiles(t, "jobs/*.1.queued", 1)
	wantStatus(t, server.address, "sample 4\n3 jobs, 2 queued, 1 running")
	run(t, "client fetch --now --jobs jobs --output y.npy"+asClient+server.address, 1, "sample 1: the job is still running")
	server.kill(t)

	server = launch(t, serveLine)
	wantAnswers(t, "client fetch --jobs jobs"+asClient+server.address)
	server.kill(t)
	server = launch(t, stuckLine)
	wantAnswers(t, "client fetch --now --jobs jobs"+asClient+server.address)
	var status struct {
		Jobs []struct {
			First int `json:"first_sample"`
			Tries int
		}
	}
	must(t, json.Unmarshal([]byte(run(t, "client status --json --jobs jobs"+asClient+server.address, 0, "")), &status))
	if j := status.Jobs; len(j) != 3 || j[0].Tries != 2 || j[1].Tries != 1 || j[1].First != 3 {
		t.Errorf("the status is %+v", j)
	}

	run(t, "client keygen --secret other --keys other-keys", 0, "")
	run(t, "client cancel --jobs jobs"+asClient+server.address+" --secret other", 1, "another secret key")
	run(t, "other-client fetch --jobs jobs"+asClient+server.address, 1, "another program")
	run(t, "client fetch --jobs keys"+asClient+server.address, 1, "not a list of jobs")
	run(t, "client fetch --jobs jobs --output jobs"+asClient+server.address, 1, "same file")
	run(t, "client cancel --jobs jobs"+asClient+server.address, 0, "cancelled 3 jobs")
	wantStatus(t, server.address, "3 jobs, 3 gone")
	run(t, "client fetch --jobs jobs"+asClient+server.address, 1, "sample 1: .*no such job")
	awaitFiles(t, "jobs/*", 0)
}

func TestAJobThatKillsItsServerIsGivenUp(t *testing.T) {
	prepare(t)
	for _, try := range "123" {
		server := launch(t, stuckLine)
		if try == '1' {
			run(t, submitLine+" --limit 1"+asClient+server.address, 0, "1 sample as 1 job")
		}
		awaitFiles(t, "jobs/*."+string(try)+".queued", 1)
		server.kill(t)
	}
	server := launch(t, stuckLine)
	run(t, "client fetch --jobs jobs"+asClient+server.address, 1, "sample 1: every try at the job was cut short")
	wantStatus(t, server.address, "sample 1: every try at the job was cut short\n1 job, 1 failed")
}

func TestALostJobCostsOnlyItsOwnRow(t *testing.T) {
	prepare(t)
	server := launch(t, serveLine)
	run(t, submitLine+asClient+server.address, 3, "3 jobs")
	whole := run(t, "client fetch --jobs jobs"+asClient+server.address, 3, "flagged 2 of 4")
	var status struct{ Jobs []struct{ ID string } }
	must(t, json.Unmarshal([]byte(run(t, "client status --json --jobs jobs"+asClient+server.address, 0, "")), &status))
	server.kill(t)
	first, _ := filepath.Glob("state/jobs/*." + status.Jobs[0].ID + ".ended")
	must(t, os.Remove(first[0]))

	line := "client fetch --jobs jobs" + asClient + launch(t, serveLine).address
	run(t, line, 1, "no such job.*--skip-lost")
	run(t, line+" --skip-lost --save saved", 2, "--save")
	rest := run(t, line+" --skip-lost", 3, "flagged 3 of 4.*sample 1: .*no such job.*calibration.*lost jobs again")
	if last := func(rows string) string {
		return strings.Join(strings.Fields(rows[strings.LastIndex(rows[:len(rows)-1], "\n"):]), " ")
	}; rest == whole || last(rest) != last(whole) {
		t.Errorf("fetch printed:\n%s\nand without the first job:\n%s", whole, rest)
	}
}

func TestASubmitThatFailsLeavesNoJob(t *testing.T) {
	prepare(t)
	server := launch(t, stuckLine+" --queue 1")
	run(t, submitLine+" --wait 0"+asClient+server.address, 1, "sample 4: .*queue is full")
	awaitFiles(t, "jobs/*", 0)
	if _, err := os.Stat("jobs"); err == nil {
		t.Error("there is a list of jobs")
	}
}

func TestInferOutlastsAKillAndCancelsAtAnInterrupt(t *testing.T) {
	prepare(t)
	server := launch(t, stuckLine+" --enclave simulated")
	proxy := servetest.NewProxy(t, server.address)
	line := "client infer --secret secret --keys keys --input x.npy --limit 1 --simulated-enclave --server " + proxy.Address
	for _, interrupt := range []bool{true, false} {
		var said bytes.Buffer
		infer := command(t, line)
		infer.Stdout, infer.Stderr = &said, &said
		must(t, infer.Start())
		awaitFiles(t, "jobs/*.1.queued", 1)
		status, want := 0, `\b6\W+1\b`
		if interrupt {
			status, want = 1, "interrupted"
			must(t, infer.Process.Signal(os.Interrupt))
		} else {
			proxy.Retarget("")
			server.kill(t)
			proxy.Retarget(launch(t, serveLine+" --enclave simulated").address)
		}
		if _ = infer.Wait(); infer.ProcessState.ExitCode() != status || !regexp.MustCompile(want).Match(said.Bytes()) {
			t.Errorf("infer: %v\n%s", infer.ProcessState, &said)
		}
		awaitFiles(t, "jobs/*", 0)
	}
}

func TestTheNextRunResumesAnUpload(t *testing.T) {
	prepare(t)
	run(t, "bulky-client keygen --reuse --secret secret --keys keys", 0, "")
	info, err := os.Stat("keys")
	must(t, err)
	server := launch(t, "bulky-"+serveLine)
	proxy := servetest.NewProxy(t, server.address)
	infer := "bulky-client infer --keys keys --input x.npy" + asClient + proxy.Address
	proxy.Cut(servetest.ToServer, 2*jobs.PartBytes+100<<10)
	run(t, infer+" --wait 0", 1, "")
	server.kill(t)
	proxy.Retarget(launch(t, "bulky-"+serveLine).address)
	wantAnswers(t, infer)
	if sent, _ := proxy.Passed(servetest.ToServer); math.Abs(float64(sent-info.Size())) > jobs.PartBytes/4 {
		t.Errorf("two runs sent %d bytes, for keys of %d", sent, info.Size())
	}
}

// frontOf ends TLS in front of a server, as a gateway does, and writes its certificate to gateway.crt.
func frontOf(t *testing.T, server *daemon) (address string) {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: server.address})
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	gateway := httptest.NewTLSServer(proxy)
	t.Cleanup(gateway.Close)
	must(t, os.WriteFile("gateway.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}), 0o666))
	return gateway.URL
}

func TestThroughAGatewayOnlyReceiptsMeetThePolicy(t *testing.T) {
	prepare(t)
	enclave := launch(t, serveLine+" --enclave sgx --collateral "+onMachine(t).CollateralFolder(t))
	trusting := " --secret secret --policy policy.json --server " + frontOf(t, enclave)
	run(t, submitLine+trusting, 1, "attestation failed.*--gateway")
	run(t, submitLine+trusting+" --ca gateway.crt", 2, "--ca needs")
	awaitFiles(t, "uploads/*", 0)
	trusting += " --gateway --ca gateway.crt --save saved"
	run(t, submitLine+trusting, 3, "3 jobs")
	wantAnswers(t, "client fetch --jobs jobs"+trusting)
	wantAnswers(t, "client decrypt --secret secret --policy policy.json --input saved/responses.ct --request saved/requests.ct")

	for worker, want := range map[string]string{"": "no valid receipt", "simulated": "is simulated"} {
		front := frontOf(t, launch(t, serveLine+" --state "+t.TempDir()+" --enclave="+worker))
		run(t, "client infer --keys keys --input x.npy --output y.npy"+trusting+" --server "+front, 1, "attestation failed.*"+want)
		if _, err := os.Stat("y.npy"); !errors.Is(err, os.ErrNotExist) {
			t.Error("a result was decrypted")
		}
	}
}

func TestWhatAQuotaHasPaidForIsKept(t *testing.T) {
	prepare(t)
	must(t, os.WriteFile("clients", []byte(`[{"name": "a", "token": "`+servetest.Token+`", "quota": 2}, {"name": "b", "token": "`+servetest.Token+`b", "quota": 2}]`), 0o600))
	must(t, os.WriteFile("other", []byte(servetest.Token+"b"), 0o600))
	as := asClient + launch(t, serveLine+" --clients clients").address + " --token-file "
	const short = "kept only the first 3 of 4 samples: sample 4: .*quota of 2"
	inferred := run(t, "client infer --keys keys --input x.npy"+as+"token", 1, short)
	run(t, submitLine+as+"other", 1, short)
	if fetched := run(t, "client fetch --jobs jobs"+as+"other", 3, "flagged 2 of 3"); !regexp.MustCompile(`\b6\W+1\b`).MatchString(fetched) || fetched != inferred {
		t.Errorf("infer printed:\n%s\nand fetch:\n%s", inferred, fetched)
	}
}

func TestAFullStoreWastesNoQuota(t *testing.T) {
	prepare(t)
	must(t, os.WriteFile("clients", []byte(`[{"name": "a", "token": "`+servetest.Token+`", "quota": 20}]`), 0o600))
	as := asClient + launch(t, serveLine+" --clients clients --stored-jobs 2").address + " --token-file token"
	run(t, submitLine+" --wait 0"+as, 1, "kept only the first 3 of 4 samples: sample 4: ")
	if fetched := run(t, "client fetch --jobs jobs"+as, 3, "flagged 2 of 3"); !regexp.MustCompile(`\b6\W+1\b`).MatchString(fetched) {
		t.Errorf("fetch printed:\n%s", fetched)
	}
}
