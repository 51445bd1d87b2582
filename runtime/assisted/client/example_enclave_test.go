package client_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/hostcmd"
	"github.com/hecc/hecc/runtime/assisted/servercmd"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/testmodels"
)

// TestMain lets this binary stand in for the generated host and enclave of the plan on its standard input.
func TestMain(m *testing.M) {
	role := os.Getenv(servetest.RoleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	var plan assisted.Plan
	if err := json.NewDecoder(os.Stdin).Decode(&plan); err != nil {
		log.Fatal(err)
	}
	map[string]func(*assisted.Plan){"host": hostcmd.Main, "enclave": servercmd.Main}[role](&plan)
}

// exampleEnclave serves y = (x0 + 2·x1, x1 - x0) from a simulated enclave until it is stopped.
func exampleEnclave() (address, programPath string, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	dir, model := orExit(os.MkdirTemp("", "enclave")), testmodels.New(1)
	model.Output("y", model.Input("x", 1, 2).Then("MatMul", model.Floats([]float64{1, -1, 2, 1}, 2, 2)))
	program, out := orExit(compiler.Compile(ctx, orExit(model.Save(dir)), compiler.Options{Mode: compiler.Assisted})), filepath.Join(dir, "out")
	if err := program.Write(ctx, out); err != nil {
		log.Fatal(err)
	}
	var running []*exec.Cmd
	launch := func(role string, flags ...string) string {
		cmd := exec.CommandContext(ctx, orExit(os.Executable()), append([]string{"serve", "--weights", "weights.bin", "--listen", "127.0.0.1:0"}, flags...)...)
		cmd.Dir, cmd.Env, running = out, append(os.Environ(), servetest.RoleVariable+"="+role), append(running, cmd)
		plan, lines := json.NewEncoder(orExit(cmd.StdinPipe())), bufio.NewScanner(orExit(cmd.StderrPipe()))
		err := errors.Join(cmd.Start(), plan.Encode(program.Assisted().Plan))
		for err == nil && lines.Scan() {
			if match := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(lines.Text()); match != nil {
				return match[1]
			}
		}
		panic(errors.Join(errors.New("the "+role+" does not listen"), err))
	}
	return launch("enclave", "--enclave", "simulated", "--host", launch("host")), filepath.Join(out, "program.json"), func() {
		cancel()
		for _, cmd := range running {
			_ = cmd.Wait()
		}
		_ = os.RemoveAll(dir)
	}
}

func orExit[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
