package codegen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir = dir
	// Testing this module has put all that the output needs in the module cache. With -trimpath, the
	// copies of the runtime in different folders are built only once.
	command.Env = append(command.Environ(), "GOPROXY=off", "GOFLAGS=-buildvcs=false -trimpath -ldflags=-w", "GOWORK=")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, &stderr)
	}
	return string(stdout)
}

func TestRequirementsAreWhatTheRuntimeImports(t *testing.T) {
	needs, err := runtimeRequirements()
	must(t, err)
	got := []string{heccModule}
	for _, m := range needs.modules {
		got = append(got, m.Mod.Path)
	}
	want := strings.Fields(run(t, "..", "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./runtime/..."))
	slices.Sort(got)
	slices.Sort(want)
	if want = slices.Compact(want); !slices.Equal(got, want) {
		t.Errorf("outputs require %v, but the runtime imports %v; update indirectModules", got, want)
	}
}

// usesPackages runs one sample through the generated packages, and names each of their types.
const usesPackages = `package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"

	"hecc.local/tiny/client"
	"hecc.local/tiny/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	var secret *client.SecretKey = must(client.NewSecretKey())
	var upload bytes.Buffer
	must(0, client.WriteKeys(ctx, &upload, secret))
	keyFile := bytes.NewReader(upload.Bytes())
	in := client.Input{X: []float64{1, -2, 0.5, 1.5}, Input2: 0.25}
	var request *client.Message = must(client.Encrypt(secret, in))

	var model *server.Model = must(server.Open(ctx, must(os.Open("weights.bin"))))
	var keys *server.Keys = must(server.ReadKeys(ctx, &upload))
	var response *server.Message = must(model.Evaluate(ctx, keys, request, server.Options{Threads: 1}))

	var out client.Output = must(client.Decrypt(secret, response))
	must(0, json.NewEncoder(os.Stdout).Encode(out))

	config := server.Config{Weights: "weights.bin", State: os.Args[1], Enclave: "simulated", Limits: server.Limits{Queue: 2}}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var service *server.Server = must(server.New(ctx, config))
	go service.Serve(ctx, listener)
	var policy *client.Policy = must(client.SimulatedPolicy())
	var connection *client.Connection = must(client.Connect(ctx, client.Config{Server: listener.Addr().String(), Policy: policy}, keyFile))
	must(0, json.NewEncoder(os.Stdout).Encode(must(client.Infer(ctx, connection, secret, in))))

	mine := client.Config{Server: listener.Addr().String(), Policy: policy, Credential: secret.Credential()}
	stored := must(json.Marshal(must(client.Submit(ctx, must(client.Connect(ctx, mine, keyFile)), secret, in))))
	var job client.Job
	must(0, json.Unmarshal(stored, &job))
	connection = must(client.Resume(mine))
	must(0, json.NewEncoder(os.Stdout).Encode(must(client.Fetch(ctx, connection, secret, job))))
	var status client.JobStatus = must(connection.Status(ctx, job))
	must(0, connection.Cancel(ctx, job))
	if _, err := connection.Status(ctx, job); status.State != client.JobDone || !errors.Is(err, client.ErrUnknownJob) {
		panic("the job was not done, and then gone")
	}
}
`

func checkAnswer(t *testing.T, x []float64, offset float64, y []float64, best []int, label string) {
	t.Helper()
	want := testWeights.plain(x, offset)
	if !slices.EqualFunc(y, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-3 }) {
		t.Errorf("y is %v, want %v", y, want)
	}
	index := slices.Index(want, slices.Max(want))
	if !slices.Equal(best, []int{index}) || label != []string{"north", "east", "south", "west"}[index] {
		t.Errorf("the best is %v, %q; want %d", best, label, index)
	}
}

func TestStandaloneOutputRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds Go programs")
	}
	work := tree{
		goWork:    "go 1.26.0\n",
		"x.jsonl": `{"x": [[1, -2], [0.5, 1.5]], "input.2": 0.25}` + "\n" + `{"x": [[0, 0], [2, 2]], "input.2": -1}`,
	}.writeTo(t, t.TempDir())
	dir := filepath.Join(work, "mon modèle")
	compile(t, testProgram(testWeights), dir)
	tree{"cmd/user/main.go": usesPackages}.writeTo(t, dir)
	run(t, dir, "go", "vet", "./...")
	run(t, dir, "go", "build", "-o", work+string(filepath.Separator), "./cmd/...")

	client, server := filepath.Join(work, "client"), filepath.Join(work, "server")
	run(t, work, client, "keygen", "--secret", "secret", "--keys", "keys")
	run(t, work, client, "encrypt", "--secret", "secret", "--input", "x.jsonl", "--output", "x.ct")
	run(t, work, server, "eval", "--weights", filepath.Join(dir, weightsFile), "--keys", "keys", "--input", "x.ct", "--output", "y.ct")
	run(t, work, client, "decrypt", "--secret", "secret", "--input", "y.ct", "--output", "y.json")
	text, err := os.ReadFile(filepath.Join(work, "y.json"))
	must(t, err)
	var answers []struct {
		Y     []float64
		Best  []int `json:"best_index"`
		Label string
	}
	must(t, json.Unmarshal(text, &answers))
	if len(answers) != 2 {
		t.Fatalf("got %s", text)
	}
	checkAnswer(t, []float64{1, -2, 0.5, 1.5}, 0.25, answers[0].Y, answers[0].Best, answers[0].Label)
	checkAnswer(t, []float64{0, 0, 2, 2}, -1, answers[1].Y, answers[1].Best, answers[1].Label)

	var typed struct {
		Y         []float64
		BestIndex []int
		Label     string
	}
	printed := json.NewDecoder(strings.NewReader(run(t, dir, filepath.Join(work, "user"), t.TempDir())))
	for range []string{"in one process", "from a server", "from a job"} {
		must(t, printed.Decode(&typed))
		checkAnswer(t, []float64{1, -2, 0.5, 1.5}, 0.25, typed.Y, typed.BestIndex, typed.Label)
	}

	// The same module, so that the runtime's copy is not built again.
	must(t, os.RemoveAll(filepath.Join(dir, "cmd/user")))
	must(t, Write(t.Context(), hostileProgram(), Options{Dir: dir, Model: fmt.Sprint(hostileNames)}))
	run(t, dir, "go", "vet", "./...")
}
