package clientcmd

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"slices"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/remote"
)

const callingUsage = ServerUsage + " --secret FILE"

// calling is what the commands that talk to a server share.
type calling struct {
	Server
	program *runtime.Program
	secret  string
}

func (c *calling) declare(p *runtime.Program, flags *flag.FlagSet) {
	c.program = p
	c.Declare(flags)
	flags.StringVar(&c.secret, "secret", "", "read the secret key from `FILE`")
}

// files lists the command's other files with those that no output may replace.
func (c *calling) files(others ...cli.Path) []cli.Path {
	return slices.Concat(others, c.Files(), []cli.Path{{Flag: "secret", Name: c.secret}})
}

// configure completes the configuration, and returns the secret key.
func (c *calling) configure(s cli.Streams) (*runtime.SecretKey, error) {
	if _, err := c.Configure(c.program.Spec().ID, s); err != nil {
		return nil, err
	}
	sk, err := readSecret(c.program, c.secret)
	c.config.Credential = sk.Credential()
	return sk, err
}

// sending is what the commands that send samples share.
type sending struct {
	calling
	keys  string
	input results.Source
}

func (c *sending) declare(p *runtime.Program, flags *flag.FlagSet) {
	c.calling.declare(p, flags)
	flags.StringVar(&c.keys, "keys", "", "read the evaluation keys from `FILE`")
	c.input.Declare(flags)
}

func (c *sending) files(others ...cli.Path) []cli.Path {
	return c.calling.files(append(others, cli.Path{Flag: "keys", Name: c.keys}, cli.Path{Flag: "input", Name: c.input.Path})...)
}

func (c *sending) configure(s cli.Streams) (*runtime.SecretKey, error) {
	if c.input.Limit < 0 {
		return nil, cli.UsageError("--limit must not be negative")
	}
	return c.calling.configure(s)
}

// connected calls use with a server that has the evaluation keys, and then hangs up. An interrupt
// ends the context, so that use can cancel its jobs.
func (c *sending) connected(s cli.Streams, use func(context.Context, *remote.Connection) error) (err error) {
	keys, err := os.Open(c.keys)
	if err != nil {
		return err
	}
	defer cli.Close(keys)
	if err := protocol.CheckKeysHeader(c.program, io.NewSectionReader(keys, 0, cli.Size(keys))); err != nil {
		return cli.InFile(c.keys, err)
	}
	ctx := cli.UntilInterrupt()
	defer func() {
		if cli.EndAtInterrupt(); ctx.Err() != nil {
			err = errors.New("interrupted")
		}
	}()
	progress := cli.StartProgress(s.Stderr, "sending evaluation keys", 0)
	connection, err := remote.Connect(ctx, c.program, c.config, keys)
	progress.Stop()
	if err != nil {
		return err
	}
	defer connection.Close()
	return use(ctx, connection)
}
