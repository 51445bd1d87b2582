package protection

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strconv"
	"time"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
)

// site is a folder with a built server, and its weights both plain and encrypted.
type site struct {
	dir     string
	program *runtime.Program
	gramine bool
	cores   int
	// queue has a place for every client, so that none is turned away.
	queue int
	token string
}

// These are relative to the site.
const (
	serverFile    = "enclave/server"
	dataDir       = "enclave/data"
	encryptedFile = dataDir + "/weights.enc"
	keyFile       = "weights.key"
	loopback      = "127.0.0.1:0"
)

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func build(ctx context.Context, compiled *compiler.Program, dir string, clients int) (_ *site, err error) {
	s := &site{dir: dir, cores: goruntime.NumCPU(), queue: clients, token: rand.Text()}
	if s.program, err = runtime.NewProgram(compiled.CompactIR().Spec); err != nil {
		return nil, err
	}
	if err := compiled.Write(ctx, dir); err != nil {
		return nil, err
	}
	owner := []string{"run", "-trimpath", "./cmd/enclave"}
	server := []string{"build", "-trimpath", "-o", serverFile, "./cmd/server"}
	if _, err := exec.LookPath("gramine-direct"); err == nil {
		s.gramine, server = true, slices.Concat(owner, []string{"build", "--simulated", "--cores", strconv.Itoa(s.cores)})
		// Each client's keys stay loaded, if the budget allows that.
		// A server gets half of what is left of its enclave, and keeps some of that for connections.
		const reserved = 2 << 30
		plan := s.program.Spec().Memory
		if size := int64(1) << bits.Len64(uint64(2*plan.Peak(clients, s.cores)+reserved-1)); (size-reserved)/2 <= plan.Budget {
			server = append(server, "--size", strconv.FormatInt(size, 10))
		}
	}
	settings := fmt.Appendf(nil, `{"serve": {"listen": %q, "queue": %d, "stored-keys": %[2]d}}`, loopback, s.queue)
	if err := errors.Join(os.MkdirAll(s.path(dataDir), 0o777), os.WriteFile(s.path(dataDir+"/settings.json"), settings, 0o666)); err != nil {
		return nil, err
	}
	for _, args := range [][]string{server, append(owner, "encrypt", "--weights", "weights.bin", "--key", keyFile, "--output", encryptedFile)} {
		command := exec.CommandContext(ctx, "go", args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			return nil, hint.Add(fmt.Errorf("building the server: %w\n%s", err, bytes.TrimSpace(output)), "hecc doctor checks Go and Gramine")
		}
	}
	return s, nil
}

// protected returns the command line of the server with protection, to be run in the folder enclave.
func (s *site) protected() []string {
	if s.gramine {
		return []string{"gramine-direct", "simulated"}
	}
	return []string{s.path(serverFile), "enclave", "--kind", "simulated", "--folder", s.path(dataDir),
		"--memory", strconv.FormatInt(s.program.Spec().Memory.Budget, 10), "--cores", strconv.Itoa(s.cores)}
}

// plain is protected for a plain process.
func (s *site) plain(weights string, flags ...string) []string {
	return append([]string{s.path(serverFile), "serve", "--listen", loopback, "--state", s.path("state"), "--weights", s.path(weights)}, flags...)
}

func (s *site) timeStartups(ctx context.Context, duration time.Duration) (Startup, error) {
	const fewest, most = 4, 200
	lines := [2][]string{s.plain("weights.bin"), s.plain(encryptedFile, "--weights-key", s.path(keyFile))}
	var seconds [2][]float64
	for run, end := 0, time.Now().Add(duration); run < fewest || run < most && time.Now().Before(end); run++ {
		for _, which := range []int{run % 2, 1 - run%2} {
			start := time.Now()
			server, err := s.start(ctx, lines[which])
			if err != nil {
				return Startup{}, err
			}
			seconds[which] = append(seconds[which], time.Since(start).Seconds())
			server.stop()
		}
	}
	plain, encrypted := quantile(seconds[0], 0.5), quantile(seconds[1], 0.5)
	return Startup{Runs: len(seconds[0]), PlainSeconds: plain, EncryptedSeconds: encrypted, Added: encrypted/plain - 1}, nil
}
