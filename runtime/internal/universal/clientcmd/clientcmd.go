// Package clientcmd gives the generated clients' commands to a program that is read from its file.
package clientcmd

import (
	"cmp"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	assistedcmd "github.com/hecc/hecc/runtime/internal/assisted/clientcmd"
	fhecmd "github.com/hecc/hecc/runtime/internal/client/clientcmd"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/programfile"
)

// Main runs the client of whichever program the process's arguments name, and exits.
func Main() { tool(os.Args[1:]).Main() }

// choice is the flags that say which program to serve.
type choice struct{ program, sha256, policy string }

const pinUsage = "accept only the program file whose SHA-256 is `HASH` (default the policy's program)"

// tool looks ahead for the program, since its mode decides which commands and flags there are.
func tool(args []string) cli.Tool {
	chosen := choice{valueOf(args, "program"), valueOf(args, "program-sha256"), valueOf(args, "policy")}
	file, failure := chosen.read()
	var commands []cli.Command
	switch {
	case failure != nil:
		commands = fhecmd.Commands(nil)
	case file.Program() != nil:
		commands = fhecmd.Commands(file.Program())
	default:
		commands = withoutKeys(assistedcmd.Commands(file.Assisted()))
	}
	commands = append(commands, describeCommand(file))
	for i, command := range commands {
		commands[i] = chosen.addTo(command, failure)
	}
	return cli.Tool{
		Name: "hecc-client",
		About: "The client of any model that hecc compiled, given its program.json. In fhe mode it holds the secret key,\n" +
			"encrypts inputs for a server and decrypts the responses. In assisted mode infer sends them to an enclave.",
		Commands: append(commands, downloadCommand()),
	}
}

// valueOf returns what package flag will find for a flag that takes a value.
func valueOf(args []string, name string) (value string) {
	for i, arg := range args {
		switch key, given, isJoined := strings.Cut(arg, "="); {
		case key != "-"+name && key != "--"+name:
		case isJoined:
			value = given
		case i+1 < len(args):
			value = args[i+1]
		}
	}
	return value
}

func (c choice) read() (_ *programfile.File, err error) {
	if c.program == "" {
		return nil, cli.UsageError("missing --program")
	}
	pin := programfile.Pin{SHA256: c.sha256}
	if c.policy != "" {
		if pin.Policy, err = attest.ReadPolicy(c.policy); err != nil {
			return nil, err
		}
	}
	return programfile.Read(c.program, pin)
}

// addTo gives a command the flags, and has it do nothing but fail if their program was refused.
func (c choice) addTo(command cli.Command, failure error) cli.Command {
	declare := command.Declare
	command.Usage = "--program FILE " + command.Usage
	command.Declare = func(flags *flag.FlagSet) func(cli.Streams) error {
		work := declare(flags)
		flags.String("program", "", "read the program from `FILE`, the program.json that hecc compile wrote")
		flags.String("program-sha256", "", pinUsage)
		if flags.Lookup("policy") == nil {
			flags.String("policy", "", "accept only the program that the policy in `FILE` names")
		}
		return func(s cli.Streams) error {
			parsed := func(name string) string { return flags.Lookup(name).Value.String() }
			if c != (choice{parsed("program"), parsed("program-sha256"), parsed("policy")}) {
				return cli.UsageError("a flag lacks its value")
			}
			if err := c.protect(flags); err != nil {
				return err
			}
			return work(s)
		}
	}
	command.Refusal = cmp.Or(failure, command.Refusal)
	return command
}

// protect refuses an output that would replace the program file or the policy.
func (c choice) protect(flags *flag.FlagSet) (err error) {
	flags.Visit(func(f *flag.Flag) {
		if !slices.Contains([]string{"output", "secret", "keys", "ids", "jobs", "revisions"}, f.Name) {
			return
		}
		for _, read := range []cli.Path{{Flag: "program", Name: c.program}, {Flag: "policy", Name: c.policy}} {
			if read.Name != "" && cli.SameFile(f.Value.String(), read.Name) {
				err = cli.UsageError("--" + f.Name + " is the same file as --" + read.Flag)
			}
		}
	})
	return err
}

// withoutKeys adds fhe mode's other commands, to say why they do not apply.
func withoutKeys(commands []cli.Command) []cli.Command {
	for _, command := range fhecmd.Commands(nil) {
		if !slices.ContainsFunc(commands, func(c cli.Command) bool { return c.Name == command.Name }) {
			command.Summary = "(not in assisted mode)"
			command.Refusal = hint.Add(errors.New("the program is in assisted mode, where a client has no keys, ciphertexts or jobs"), "use infer")
			commands = append(commands, command)
		}
	}
	return commands
}
