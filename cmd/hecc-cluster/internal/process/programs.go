package process

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hecc/hecc/runtime/hint"
)

const (
	natsModule  = "github.com/nats-io/nats-server/v2"
	natsVersion = "v2.15.3"
	natsProgram = "nats-server"
)

// FindNATS returns the path of nats-server: HECC_NATS_SERVER, or the one on the PATH, or else one
// that it builds once from the makers' source into the user's cache.
func FindNATS(ctx context.Context, log io.Writer) (string, error) {
	if path := os.Getenv("HECC_NATS_SERVER"); path != "" {
		return exec.LookPath(path)
	}
	if path, err := exec.LookPath(natsProgram); err == nil {
		return path, nil
	}
	const remedy = "put nats-server on the PATH, or name it in HECC_NATS_SERVER"
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", hint.Add(err, remedy)
	}
	dir := filepath.Join(cache, "hecc", natsProgram+"-"+natsVersion)
	if path, err := exec.LookPath(filepath.Join(dir, natsProgram)); err == nil {
		return path, nil
	}
	fmt.Fprintf(log, "nats-server is not on the PATH; building %s@%s into %s\n", natsModule, natsVersion, dir)
	// Another process may be building it too, and must never run half a file.
	scratch := fmt.Sprint(dir, ".", os.Getpid())
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := Go(ctx, "", []string{"GOBIN=" + scratch}, "install", natsModule+"@"+natsVersion); err != nil {
		return "", hint.Add(err, remedy)
	}
	_ = os.Rename(scratch, dir)
	return exec.LookPath(filepath.Join(dir, natsProgram))
}

// Go runs the go command in a folder, with some more variables.
func Go(ctx context.Context, dir string, env []string, args ...string) error {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = dir
	command.Env = append(command.Environ(), env...)
	if output, err := command.CombinedOutput(); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(output))
	}
	return nil
}
