//go:build unix

package clientcmd_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
	"github.com/hecc/hecc/runtime/internal/universal/clientcmd"
	"github.com/hecc/hecc/runtime/internal/universal/description"
	"github.com/hecc/hecc/runtime/servercmd"
)

var (
	must, run = servetest.Must, servetest.Run

	programFile, programID, _ = published.FHE(servetest.Spec(), published.Name{})
)

// TestMain lets this binary stand in for hecc-client, and for a generated server.
func TestMain(m *testing.M) {
	sgxtest.Inherit()
	switch role := os.Getenv(servetest.RoleVariable); role {
	case "":
		os.Exit(m.Run())
	case "client":
		clientcmd.Main()
	default:
		spec := servetest.Spec()
		spec.ID = programID
		model := servetest.Model(spec)
		if model.ProgramFile = string(programFile); role == "lying-server" {
			model.ProgramFile = strings.Replace(model.ProgramFile, `"Limit":12`, `"Limit":13`, 1)
		}
		servercmd.Main(model)
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(path, content, 0o666))
}

// setUp moves to a folder with program.json, its policy on an imaginary SGX machine, and the fixtures of package programfile.
func setUp(t *testing.T) *sgxtest.Platform {
	t.Helper()
	dir, machine := t.TempDir(), sgxtest.New(sgxtest.Config{})
	must(t, os.CopyFS(dir, os.DirFS("../../../programfile/testdata/v1")))
	t.Chdir(dir)
	write(t, "program.json", programFile)
	write(t, "policy.json", machine.PolicyJSON(programID))
	write(t, "token", []byte(servetest.Token))
	write(t, "x.csv", []byte("1,2\n"))
	return machine
}

func folder(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

// refused is run for a command that must leave every file as it was, and make none.
func refused(t *testing.T, line string, status int, pattern string) {
	t.Helper()
	before := folder(t)
	if printed := run(t, line, status, pattern); printed != "" || !reflect.DeepEqual(folder(t), before) {
		t.Errorf("%s changed the folder, or printed %q", line, printed)
	}
}

func launch(t *testing.T, line string) (server string) {
	t.Helper()
	return " --server " + servetest.Launch(t, line+" --listen 127.0.0.1:0 --state "+t.TempDir()+" --weights "+servetest.WeightsFile(t, 1, nil)).Address
}

func wantDownload(t *testing.T, flags string) {
	t.Helper()
	run(t, "client download --output got.json "+flags, 0, "wrote program "+programID)
	got, err := os.ReadFile("got.json")
	if must(t, errors.Join(err, os.Remove("got.json"))); !bytes.Equal(got, programFile) {
		t.Errorf("%s gave %s", flags, got)
	}
}

const keygen = "client keygen --secret secret --keys keys "

func TestABadProgramIsRefusedBeforeAnyKeyIsMade(t *testing.T) {
	setUp(t)
	for want, change := range map[string]func(*runtime.Spec){
		"128-bit security allows 53":  func(s *runtime.Spec) { s.Parameters.LogN = 11 },
		"slots, and a client's limit": func(s *runtime.Spec) { s.Inputs[0].Layout.Count = 1 << 28 },
	} {
		spec := servetest.Spec()
		change(&spec)
		text, _, err := published.FHE(spec, published.Name{})
		must(t, err)
		write(t, "bad.json", text)
		refused(t, keygen+"--program bad.json", 1, "bad.json: .*"+want)
	}
	write(t, "bad.json", bytes.Replace(programFile, []byte(`"Limit":12`), []byte(`"Limit":13`), 1))
	for _, pin := range []string{"--policy policy.json", "-policy=policy.json", "--program-sha256 " + programID} {
		refused(t, keygen+"--program program.json --program=bad.json "+pin, 1, "bad.json: .*not the pinned one")
	}
	refused(t, keygen+"--program program.json --policy token", 1, "policy")
	refused(t, keygen+"--program absent.json", 1, "absent.json")
	refused(t, keygen, 2, "missing --program")
	refused(t, "client keygen --secret secret --keys --program program.json", 2, "unexpected")
	refused(t, "client keygen --secret secret --keys --program=program.json", 2, "lacks its value")
	run(t, keygen+"--program program.json --policy policy.json", 0, "")
}

func TestNoOutputReplacesTheProgramOrThePolicy(t *testing.T) {
	setUp(t)
	must(t, os.Symlink("program.json", "link"))
	run(t, keygen+"--program program.json", 0, "")
	for _, line := range []string{
		"keygen --force --keys keys --secret", "keygen --force --secret secret --keys", "encrypt --secret secret --input x.csv --output",
		"encrypt --secret secret --input x.csv --output x.ct --id name --ids", "decrypt --secret secret --input x.ct --output",
		"submit --secret secret --keys keys --input x.csv --server 127.0.0.1:0 --jobs",
	} {
		for output, flag := range map[string]string{"./program.json": "program", "link": "program", "policy.json": "policy"} {
			refused(t, "client "+line+" "+output+" --program program.json --policy policy.json", 2, "is the same file as --"+flag)
		}
	}
}

func TestHelpNeedsNoProgram(t *testing.T) {
	setUp(t)
	overview := run(t, "client --help", 0, "")
	for _, name := range strings.Fields("keygen encrypt decrypt infer submit status fetch cancel describe download") {
		if help := run(t, "client "+name+" --help", 0, ""); !strings.Contains(overview, name) || !strings.Contains(help, "--program-sha256 HASH") {
			t.Errorf("%s is not in the overview, or has the help\n%s", name, help)
		}
	}
	if help := run(t, "client encrypt --program fhe.json --help", 0, ""); !strings.Contains(help, `"diesel"`) {
		t.Errorf("the help does not list the inputs:\n%s", help)
	}
}

func TestAssistedModeHasNoKeysOrJobs(t *testing.T) {
	setUp(t)
	for _, name := range strings.Fields("keygen encrypt decrypt submit status fetch cancel") {
		refused(t, "client "+name+" --program assisted.json --secret secret", 1, "in assisted mode.*hint: use infer")
	}
}

func TestDescribe(t *testing.T) {
	setUp(t)
	inputs := []description.Tensor{{Name: "fuel", Shape: []int{1}, Type: "text", Categories: []string{"diesel", "petrol"}}, {Name: "size", Shape: []int{2}, Type: "float"}}
	for mode, batch := range map[string]int{"assisted": 1, "fhe": 4} {
		var d description.Program
		must(t, json.Unmarshal([]byte(run(t, "client describe --json --program "+mode+".json", 0, "^$")), &d))
		if d.Mode != mode || d.Batch != batch || !reflect.DeepEqual(d.Inputs, inputs) || len(d.Outputs) != 1 || (d.KeyBytes > 0) != (mode == "fhe") {
			t.Errorf("got %+v", d)
		}
		text := run(t, "client describe --program "+mode+".json", 0, "^$")
		if !strings.Contains(text, d.Program) || !strings.HasSuffix(text, "Outputs:\n  \"risk\": float of shape [3]\n") {
			t.Errorf("got %s", text)
		}
	}
}

func TestDownloadFromAPlainServer(t *testing.T) {
	setUp(t)
	server := launch(t, "server serve --token-file token")
	download := "client download --output got.json" + server
	refused(t, download+" --not-attested", 1, "token")
	refused(t, download+" --token-file token", 2, "give one of")
	refused(t, download+" --token-file token --policy policy.json", 1, "attestation failed")
	plain := " --not-attested --token-file token"
	refused(t, download+plain+" --program-sha256 "+strings.Repeat("0", 64), 1, "not the pinned one")
	refused(t, download+plain+" --output token", 1, "same file")
	wantDownload(t, server+plain)
	wantDownload(t, server+plain+" --program-sha256 "+programID)
}

func TestFromAPolicyToAVerifiedAnswer(t *testing.T) {
	machine := setUp(t)
	name, value, _ := strings.Cut(machine.Env(t), "=")
	t.Setenv(name, value)
	policy := " --policy policy.json --collateral " + machine.CollateralFolder(t)
	refused(t, "client download --output program.json"+policy+launch(t, "lying-server serve --enclave sgx"), 1, "not the pinned one")

	server := launch(t, "server serve --enclave sgx")
	wantDownload(t, policy+server)
	run(t, keygen+"--program program.json", 0, "")
	revision := "verified receipts from revision " + servetest.Model(servetest.Spec()).WeightsSHA256
	client := " --program program.json --secret secret" + policy
	for _, line := range []string{
		"infer --keys keys --input x.csv --save saved" + server, "decrypt --input saved/responses.ct --request saved/requests.ct",
	} {
		if printed := run(t, "client "+line+client, 0, revision); printed != "sample 1:  y = [6 1]\n" {
			t.Errorf("%s printed %q", line, printed)
		}
	}

	write(t, "x.csv", []byte("9,0\n1,2\n"))
	infer := "client infer --keys keys --input x.csv" + server + client
	run(t, infer+" --revisions revisions.json", 3, `sample 1: element \[0\] of input "x" is 9, outside the calibrated range -8:8\n`)
	if got := folder(t)["revisions.json"]; got != `[null,"`+servetest.Model(servetest.Spec()).WeightsSHA256+"\"]\n" {
		t.Errorf("the revisions are %s", got)
	}
	refused(t, infer+" --revisions x.csv", 1, "same file")
	refused(t, infer+" --revisions y.json --output y.json", 1, "same file")
	refused(t, infer+" --revisions program.json", 2, "same file")
}

func TestDownloadFromASimulatedEnclaveNeedsAHash(t *testing.T) {
	setUp(t)
	server := "--simulated-enclave" + launch(t, "server serve --enclave simulated")
	refused(t, "client download --output got.json "+server, 2, "add --program-sha256")
	wantDownload(t, server+" --program-sha256 "+programID)
}

func TestAServerRefusesABadOriginAtItsStart(t *testing.T) {
	run(t, "server serve --listen 127.0.0.1:0 --allow-origin https://example.com,example.org --state "+t.TempDir()+
		" --weights "+servetest.WeightsFile(t, 1, nil), 1, `"example.org" is not an origin`)
}
