// Package enclavebuild is the command that builds and signs an enclave, and writes its policy.
package enclavebuild

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// These lie in the folder that hecc compile wrote.
const (
	enclaveDir    = "enclave"
	templateFile  = enclaveDir + "/server.manifest.template"
	serverPackage = "./cmd/server"
)

// reproducible overrides whatever in the user's environment would change the server's bytes. The go
// command takes an empty value for an unset one, and would then use that of "go env -w".
var reproducible = []string{"GOOS=linux", "GOARCH=amd64", "GOAMD64=v1", "CGO_ENABLED=0", "GOFIPS140=off", "GOEXPERIMENT=,", "GOFLAGS=-trimpath"}

type build struct {
	program    string
	signingKey string
	simulated  bool
	edmm       bool
	size       cli.Bytes
	cores      int

	// stage is where the files are made. They replace the old ones only once all are good.
	stage string
	sizes sizes
}

// Command builds the enclave of the program with some ID.
func Command(program string) cli.Command {
	return cli.Command{
		Name:    "build",
		Summary: "build and sign the enclave, and write its policy",
		Usage:   "[--simulated] [--signing-key FILE] [--size SIZE] [--cores N] [--edmm]",
		About: "Run this in the folder that hecc compile wrote. It builds the server, makes and signs its Gramine\n" +
			"manifest, and writes enclave/policy.json for clients. It needs Go and Gramine, and no SGX. The\n" +
			"same versions of both, with the same flags, give the same measurement in any folder.",
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &build{program: program}
			flags.BoolVar(&c.simulated, "simulated", false, "build for gramine-direct instead, as a simulated enclave: for development")
			flags.StringVar(&c.signingKey, "signing-key", "", "sign with the RSA key in `FILE` (default a throwaway one, since the policy names no signer)")
			flags.Var(&c.size, "size", "enlarge the enclave to `SIZE`, a power of two, to serve more clients at once")
			flags.IntVar(&c.cores, "cores", 0, "give it threads for up to `N` cores")
			flags.BoolVar(&c.edmm, "edmm", false, "commit memory as it is mapped, and not all at launch: for hosts with SGX2 and Linux 6.0 or later")
			return c.run
		},
	}
}

func (c *build) run(s cli.Streams) (err error) {
	switch {
	case c.size != 0 && (c.size < 2<<30 || bits.OnesCount64(uint64(c.size)) != 1):
		return cli.UsageError("--size must be a power of two, and at least 2GiB")
	case c.cores < 0 || c.cores > 1024:
		return cli.UsageError("--cores must lie between 1 and 1024")
	}
	template, err := os.ReadFile(templateFile)
	if err != nil {
		return hint.Add(err, "run this in the folder that hecc compile wrote")
	}
	if isOld := !bytes.Contains(template, []byte("sgx.edmm_enable")); isOld && c.edmm {
		return hint.Add(errors.New(templateFile+" is older than --edmm"), "compile the model again")
	} else if isOld {
		fmt.Fprintln(s.Stderr, "warning:", hint.Add(
			errors.New(templateFile+" is from an earlier hecc. Its enclave cannot launch before Ice Lake, and may run out of memory within its plan"),
			"compile the model again, with --like to keep its clients"))
	}
	if _, err := exec.LookPath("gramine-manifest"); err != nil {
		return hint.Add(errors.New("there is no gramine-manifest on the PATH"), "install Gramine 1.9 or later from https://gramineproject.io")
	}
	if c.stage, err = os.MkdirTemp(enclaveDir, ".hecc-*.tmp"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(c.stage) }()
	progress := cli.StartProgress(s.Stderr, "building the enclave", 0)
	summary, err := c.make(cli.UntilInterrupt())
	progress.Stop()
	if err != nil {
		return err
	}
	if err := c.install(); err != nil {
		return err
	}
	c.sizes.report(s.Stderr, c.size)
	_, err = fmt.Fprint(s.Stdout, summary)
	return err
}

// make fills the stage, and returns what to tell the user.
func (c *build) make(ctx context.Context) (summary string, err error) {
	compile := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-pgo=off", "-ldflags=-buildid=", "-o", filepath.Join(c.stage, "server"), serverPackage)
	compile.Env = append(compile.Environ(), reproducible...)
	if err := run(compile); err != nil {
		return "", err
	}
	name, kind := "server", "sgx"
	if c.simulated {
		name, kind = "simulated", "simulated"
	}
	args := []string{"-Dkind=" + kind, fmt.Sprintf("-Dsize_mib=%d", c.size>>20), fmt.Sprintf("-Dedmm=%t", c.edmm)}
	if c.cores > 0 {
		args = append(args, fmt.Sprintf("-Dcores=%d", c.cores))
	}
	if err := c.gramine(ctx, "gramine-manifest", append(args, filepath.Join("..", filepath.Base(templateFile)), name+".manifest")...); err != nil {
		return "", err
	}
	manifest, err := os.ReadFile(filepath.Join(c.stage, name+".manifest"))
	if err != nil {
		return "", err
	}
	if c.sizes = sizesIn(manifest); c.simulated {
		return "Built a simulated enclave, which protects nothing. Start it with:\n  cd enclave && gramine-direct simulated\n", nil
	}
	measurement, err := c.sign(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("MRENCLAVE %s\nGive clients enclave/policy.json. On a machine with SGX, start the enclave with:\n"+
		"  cd enclave && gramine-sgx server\n", measurement), c.writePolicy(measurement)
}

// sign returns the enclave's measurement.
func (c *build) sign(ctx context.Context) (string, error) {
	key, err := filepath.Abs(c.signingKey)
	if err == nil && c.signingKey == "" {
		key = "throwaway.pem"
		defer func() { _ = os.Remove(filepath.Join(c.stage, key)) }()
		err = c.gramine(ctx, "gramine-sgx-gen-private-key", key)
	}
	if err != nil {
		return "", err
	}
	if err := c.gramine(ctx, "gramine-sgx-sign", "--key", key, "--manifest", "server.manifest", "--output", "server.manifest.sgx"); err != nil {
		return "", err
	}
	// These are the size of Intel's SIGSTRUCT, and the place of ENCLAVEHASH in it.
	const size, hashAt = 1808, 960
	signature, err := os.ReadFile(filepath.Join(c.stage, "server.sig"))
	if err != nil {
		return "", err
	}
	if len(signature) != size {
		return "", fmt.Errorf("gramine-sgx-sign wrote a signature of %d bytes, not %d", len(signature), size)
	}
	return hex.EncodeToString(signature[hashAt:][:32]), nil
}

func (c *build) writePolicy(measurement string) error {
	policy, err := attest.NewPolicy(c.program, measurement)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(policy, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.stage, "policy.json"), append(text, '\n'), 0o666)
}

func (c *build) install() error {
	if err := os.MkdirAll(filepath.Join(enclaveDir, "data"), 0o777); err != nil {
		return err
	}
	made, err := os.ReadDir(c.stage)
	if err != nil {
		return err
	}
	for _, file := range made {
		if err := os.Rename(filepath.Join(c.stage, file.Name()), filepath.Join(enclaveDir, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (c *build) gramine(ctx context.Context, tool string, args ...string) error {
	command := exec.CommandContext(ctx, tool, args...)
	command.Dir = c.stage
	return run(command)
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return hint.Add(fmt.Errorf("%s: %w\n%s", command.Args[0], err, bytes.TrimSpace(output)), "hecc doctor checks Go and Gramine")
	}
	return nil
}
