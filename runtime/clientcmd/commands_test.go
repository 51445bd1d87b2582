//go:build unix

package clientcmd_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/clientcmd"
	"github.com/hecc/hecc/runtime/enclavecmd"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/runtime/servercmd"
)

// TestMain lets this binary stand in for the generated commands.
func TestMain(m *testing.M) {
	role := os.Getenv(servetest.RoleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	sgxtest.Inherit()
	spec := servetest.Spec()
	switch role {
	case "other-client":
		spec.ID = "bb"
	case "uncalibrated-client":
		spec.Inputs[0].Calibrated = false
	case "bulky-client", "bulky-server":
		spec = servetest.BulkySpec()
	case "wide-server":
		spec = wideSpec()
	case "cramped-server":
		// A write beyond this size fails, as on a disk that has filled.
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 32 << 10, Max: 32 << 10}); err != nil {
			panic(err)
		}
	}
	switch model := servetest.Model(spec); {
	case role == "stuck-server":
		model, _ = servetest.Endless()
		servercmd.Main(model)
	case strings.HasSuffix(role, "server"):
		servercmd.Main(model)
	case role == "enclave":
		enclavecmd.Main(model.Program, model.WeightsSHA256)
	default:
		clientcmd.Main(model.Program)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var command, run, await = servetest.Command, servetest.Run, servetest.Await

// refused runs a command that must fail and change nothing.
func refused(t *testing.T, line string, status int, pattern string) {
	t.Helper()
	before := folder(t)
	run(t, line, status, pattern)
	if after := folder(t); !maps.Equal(before, after) {
		t.Errorf("%s: changed the folder, which now has %v", line, slices.Sorted(maps.Keys(after)))
	}
}

func folder(t *testing.T) map[string]string {
	t.Helper()
	names, err := filepath.Glob("*")
	must(t, err)
	files := map[string]string{}
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(t, err)
		files[name] = string(content)
	}
	return files
}

func writeSamples(t *testing.T, path string, xs ...[]float64) {
	t.Helper()
	var rows [][][]float64
	for _, x := range xs {
		rows = append(rows, [][]float64{x})
	}
	must(t, samples.Write(path, []samples.Tensor{{Name: "x", Shape: []int{len(xs[0])}, Batched: true}}, rows))
}

func writeWeightsFile(t *testing.T, path string, bias float64) {
	t.Helper()
	var file bytes.Buffer
	_, err := servetest.WriteWeights(&file, bias)
	must(t, errors.Join(err, os.WriteFile(path, file.Bytes(), 0o644)))
}

const eval = "server eval --weights weights --keys keys "

// setUp leaves a folder with every kind of file.
func setUp(t *testing.T) {
	t.Chdir(t.TempDir())
	writeWeightsFile(t, "weights", 1)
	writeSamples(t, "x.npy", []float64{1, 2}, []float64{-3, 0.5}, []float64{99, 99})
	run(t, "client keygen --secret secret --keys keys", 0, "keep it to yourself")
	run(t, "client encrypt --secret secret --input x.npy --limit 2 --output x.ct", 0, "encrypted 2 samples")
	run(t, eval+"--input x.ct --output y.ct --threads 1", 0, "evaluated 2 samples")
}

const answer = "sample 1:  y = [6 1]\nsample 2:  y = [-1 3.5]\n"

func wantAnswer(t *testing.T) {
	t.Helper()
	if got := run(t, "client decrypt --secret secret --input y.ct", 0, "^$"); got != answer {
		t.Errorf("printed %q, want %q", got, answer)
	}
}

func TestFourProcesses(t *testing.T) {
	setUp(t)
	wantAnswer(t)
	run(t, "client decrypt --secret secret --input y.ct --output y.npy", 0, "decrypted 2 samples")
	rows, err := samples.Read("y.npy", []samples.Tensor{{Name: "y", Shape: []int{2}, Batched: true}}, 0)
	must(t, err)
	if got := slices.Concat(slices.Concat(rows...)...); !slices.Equal(got, []float64{6, 1, -1, 3.5}) {
		t.Errorf("wrote %v", got)
	}
	if info, err := os.Stat("secret"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the secret's file is %v, %v", info, err)
	}
}

func TestFlaggedSamplesKeepTheirRows(t *testing.T) {
	setUp(t)
	writeSamples(t, "x.npy", []float64{9, 0}, []float64{1, 2}, []float64{8, 8})
	run(t, "client encrypt --secret secret --input x.npy --output x.ct", 3, `1 of 3 samples.*sample 1.* is 9.*--calibration`)
	run(t, eval+"--input x.ct --output y.ct", 0, "evaluated 2 samples")
	got := run(t, "client decrypt --secret secret --input y.ct", 3, `flagged 2 of 3 samples.*sample 1, 3\n.*--calibration`)
	if want := "sample 1:  flagged as out of range\nsample 2:  y = [6 1]\nsample 3:  flagged as out of range\n"; got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
	run(t, "client decrypt --secret secret --input y.ct --output y.npy", 3, "decrypted 3 samples")

	run(t, "client encrypt --secret secret --input x.npy --limit 1 --output x.ct", 3, "1 of 1 sample")
	run(t, eval+"--input x.ct --output y.ct", 0, "evaluated 0 samples")
	run(t, "client decrypt --secret secret --input y.ct", 3, "flagged 1 of 1 sample")
}

func TestKeygenWithAnExistingSecret(t *testing.T) {
	setUp(t)
	refused(t, "client keygen --secret secret --keys keys", 1, "already exists.*--reuse.*--force")
	refused(t, "client keygen --secret secret --keys missing/keys --force", 1, "missing/keys")
	refused(t, "client keygen --secret new --keys missing/keys", 1, "missing/keys")
	refused(t, "client keygen --secret missing/secret --keys new", 1, "missing/secret")
	refused(t, "client keygen --secret new --keys ./new", 1, "same file")
	refused(t, "client keygen --secret keys --keys secret --force", 1, "holds a secret key")
	refused(t, "client keygen --secret new --keys keys --reuse", 1, "open new")

	must(t, os.Remove("keys"))
	run(t, "client keygen --secret secret --keys keys --reuse", 0, "evaluation keys")
	run(t, eval+"--input x.ct --output y.ct", 0, "")
	wantAnswer(t)
	run(t, "client keygen --secret secret --keys keys --force", 0, "secret key")
	refused(t, "client decrypt --secret secret --input y.ct", 1, "y.ct: .*and this is secret key")
}

func TestBadFilesChangeNothing(t *testing.T) {
	setUp(t)
	run(t, "client keygen --secret secret2 --keys keys2", 0, "")
	run(t, "other-client encrypt --secret secret --input x.npy --limit 1 --output other.ct", 0, "")
	writeWeightsFile(t, "weights2", 2)
	writeSamples(t, "nan.npy", []float64{0, math.NaN()})
	writeSamples(t, "wide.npy", []float64{1, 2, 3})
	writeSamples(t, "far.npy", []float64{0, 9}, []float64{-20, 30})
	must(t, os.Symlink("x.ct", "link"))
	for name, content := range folder(t) {
		must(t, os.WriteFile("cut-"+name, []byte(content[:len(content)-20]), 0o644))
	}
	for line, pattern := range map[string]string{
		"client encrypt --secret secret --input nan.npy --output out":              `nan.npy: .*"x".*NaN`,
		"client encrypt --secret secret --input wide.npy --output out":             "wide.npy: .*shape",
		"uncalibrated-client encrypt --secret secret --input far.npy --output out": "far.npy: sample 1.*--input-range=-20:30",
		"client encrypt --secret keys --input x.npy --output out":                  "keys: .*evaluation keys, not a secret key",
		"client encrypt --secret secret --input x.npy --output x.npy":              "same file as --input",
		"client encrypt --secret secret --input x.npy --output secret":             "same file as --secret",
		"client encrypt --secret secret --input x.npy --output secret2":            "holds a secret key",
		"client decrypt --secret secret --input x.ct --output out.npy":             "x.ct: .*has not evaluated",
		"client decrypt --secret secret2 --input y.ct --output out.npy":            "and this is secret key",
		"client decrypt --secret secret --input cut-y.ct --output out.npy":         "cut-y.ct: .*truncated",
		"client decrypt --secret secret --input y.ct --output y.ct":                "same file",
		"other-client decrypt --secret secret --input y.ct":                        "another program",

		eval + "--input cut-x.ct --output y.ct":                                 "cut-x.ct: .*truncated",
		eval + "--input x.ct --output link":                                     "same file as --input",
		eval + "--input x.ct --output keys":                                     "same file as --keys",
		eval + "--input x.ct --output weights":                                  "same file as --weights",
		"server eval --weights weights2 --keys keys --input x.ct --output o":    "weights2: .*not the weights",
		"server eval --weights weights --keys secret --input x.ct --output o":   "secret: .*a secret key, not evaluation keys",
		"server eval --weights weights --keys cut-keys --input x.ct --output o": "cut-keys: .*truncated",

		// The headers are judged first, so the damage to the large files goes unseen.
		"server eval --weights cut-weights --keys cut-keys --input y.ct --output o":     "y.ct: .*already evaluated",
		"server eval --weights cut-weights --keys cut-keys --input other.ct --output o": "other.ct: .*another program",
		"server eval --weights cut-weights --keys cut-keys2 --input x.ct --output o":    "cut-keys2: .*come from secret key",
	} {
		refused(t, line, 1, pattern)
	}
}

func TestUsage(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, pattern := range map[string]string{
		"client":                         "keygen.*encrypt.*decrypt",
		"server keygen":                  `no command "keygen".*eval`,
		"client keygen":                  "missing --secret, --keys\n  usage: client keygen",
		"client decrypt --colour":        "not defined",
		"client decrypt --secret s more": `unexpected argument "more"`,
		"client keygen --secret s --keys k --force --reuse":         "only one",
		"client encrypt --secret s --input i --output o --limit -1": "negative",
		eval + "--input i --output o --threads -1":                  "negative",
	} {
		refused(t, line, 2, pattern)
	}
	for line, want := range map[string]string{
		"client -h": "Exit status", "client encrypt -h": `"x", of shape [2]`, "server help eval": "--threads N",
	} {
		if got := run(t, line, 0, "^$"); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, without %q", line, got, want)
		}
	}
}

func TestPipes(t *testing.T) {
	setUp(t)
	cmd := command(t, "server eval --weights weights --keys /dev/stdin --input x.ct --output /dev/stdout")
	cmd.Stdin = strings.NewReader(folder(t)["keys"])
	got, err := cmd.Output()
	if err != nil || string(got) != folder(t)["y.ct"] {
		t.Errorf("the responses on standard output differ from those in a file, or: %v", err)
	}
}

func TestInterruptRemovesTheUnfinishedOutput(t *testing.T) {
	setUp(t)
	before := folder(t)
	cmd := command(t, eval+"--input /dev/stdin --output y.ct")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = io.WriteString(stdin, before["x.ct"][:1000]) // the header, and then the server waits
	must(t, err)
	for deadline := time.Now().Add(time.Minute); len(folder(t)) == len(before); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server began no output")
		}
	}
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !maps.Equal(folder(t), before) {
		t.Errorf("the server ended with %v, and left %v", err, slices.Sorted(maps.Keys(folder(t))))
	}
}
