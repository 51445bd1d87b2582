// Package enclavecmd is the implementation behind runtime/enclavecmd.
package enclavecmd

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/sgx/enclavebuild"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
)

// Main runs the owner's command of a program on the process's arguments, and exits.
func Main(p *runtime.Program, weightsSHA256 string) {
	cli.Tool{
		Name:     "enclave",
		About:    "These are the steps by which a model's owner has it served from an SGX enclave, whose host can\nneither read the weights nor change the model.",
		Commands: []cli.Command{enclavebuild.Command(p.Spec().ID), encryptCommand(weightsSHA256), provisionCommand(p)},
	}.Main()
}

// patience is for an enclave that has only just been started.
const patience = time.Minute

type provision struct {
	program                         *runtime.Program
	server, key, tokenFile, clients string
	trust                           trust.Flags
}

func provisionCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "provision",
		Summary: "give a running enclave the key of its weights",
		Usage:   "--server HOST:PORT --policy FILE --key FILE [--token-file FILE] [--clients FILE]",
		About: "Verifies the enclave, and only then sends it the key, which it seals for later starts. Doing so\n" +
			"again replaces the token and the list of clients, and removes whichever is not given. It waits up to\n" +
			"a minute for an enclave that does not listen yet.",
		Required: []string{"server", "key"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &provision{program: p}
			flags.StringVar(&c.server, "server", "", "call the enclave at `HOST:PORT`")
			flags.StringVar(&c.key, "key", "", "read the key of the weights from `FILE`")
			flags.StringVar(&c.tokenFile, "token-file", "", "have it serve only clients that show the token in `FILE`")
			flags.StringVar(&c.clients, "clients", "", "have it serve the clients in `FILE`, which have tokens and quotas of their own")
			c.trust.Declare(flags)
			return c.run
		},
	}
}

func (c *provision) run(s cli.Streams) error {
	if !c.trust.Given() {
		return cli.UsageError("missing --policy: the key is released only to an enclave that meets one")
	}
	verifier, err := c.trust.Verifier(c.program.Spec().ID, s.Stderr)
	if err != nil {
		return err
	}
	key, err := sealed.LoadKey(c.key)
	if err != nil {
		return err
	}
	config := remote.Config{Server: c.server, Policy: verifier.Policy, Collateral: verifier.Collateral, Patience: patience,
		Waiting: func(why error) { fmt.Fprintf(s.Stderr, "asking again for up to %v: %v\n", patience, why) }}
	if config.Token, err = cli.ReadToken(c.tokenFile); err != nil {
		return err
	}
	var clients []byte
	if c.clients != "" {
		var list *access.List
		if clients, list, err = access.ReadFile(c.clients); err != nil {
			return err
		} else if list.Len() == 0 && config.Token == "" {
			fmt.Fprintln(s.Stderr, "warning: the list of clients is empty, so the enclave will admit nobody")
		}
	}
	progress := cli.StartProgress(s.Stderr, "waiting for the weights to load", 0)
	err = remote.Provision(context.Background(), c.program, config, key.Bytes(), clients)
	progress.Stop()
	if err != nil {
		return err
	}
	if config.Token == "" && clients == nil {
		fmt.Fprintln(s.Stderr, "warning: without --token-file anyone may query the model, its host too, and enough queries extract it")
	}
	fmt.Fprintf(s.Stderr, "provisioned %s\n", c.server)
	return nil
}
