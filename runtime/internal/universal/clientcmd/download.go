package clientcmd

import (
	"context"
	"flag"
	"fmt"

	fhecmd "github.com/hecc/hecc/runtime/internal/client/clientcmd"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/programfile"
	"github.com/hecc/hecc/runtime/remote"
)

type download struct {
	server         fhecmd.Server
	sha256, output string
}

func downloadCommand() cli.Command {
	return cli.Command{
		Name:    "download",
		Summary: "get the program file from a server",
		Usage:   fhecmd.ServerUsage + " [--program-sha256 HASH] --output FILE",
		About: "Verifies the server, and writes the program.json that it offers once that has passed every check.\n" +
			"A policy or a hash pins the file. With neither, the server chooses which model it describes.",
		Required: []string{"server", "output"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := new(download)
			c.server.Declare(flags)
			flags.StringVar(&c.sha256, "program-sha256", "", pinUsage)
			flags.StringVar(&c.output, "output", "", "write the program to `FILE`")
			return c.run
		},
	}
}

func (c *download) run(s cli.Streams) error {
	config, err := c.server.Configure(c.sha256, s)
	if err != nil {
		return err
	}
	if config.Policy.Simulated() && c.sha256 == "" {
		return cli.UsageError("--simulated-enclave names no program: add --program-sha256, or download with --not-attested")
	}
	if err := cli.CheckOutput(cli.Path{Flag: "output", Name: c.output}, c.server.Files()...); err != nil {
		return err
	}
	text, err := remote.ProgramFile(context.Background(), config)
	if err != nil {
		return err
	}
	file, err := programfile.Parse(text, programfile.Pin{SHA256: c.sha256, Policy: config.Policy})
	if err != nil {
		return fmt.Errorf("%s: %w", config.Server, err)
	}
	out, err := atomicfile.Create(c.output, atomicfile.Options{})
	if err != nil {
		return err
	}
	defer out.Discard()
	if _, err := out.Write(text); err != nil {
		return err
	}
	if err := atomicfile.Commit(out); err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "wrote program %s to %s\n", file.ID(), c.output)
	return nil
}
