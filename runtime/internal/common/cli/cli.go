// Package cli is what the generated client and server commands share: subcommands, exit statuses,
// progress, and the guards on their files.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
)

// The exit statuses.
const (
	statusOK = iota
	statusError
	statusUsage
	statusFlagged
)

// UsageError reports a command line that makes no sense.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Flagged reports that a command wrote its output, but has no answer for some samples.
type Flagged string

func (e Flagged) Error() string { return string(e) }

// Tool is a program with subcommands.
type Tool struct {
	Name, About string
	Commands    []Command
}

// Command is one subcommand.
type Command struct {
	Name, Summary string
	// Usage shows the flags on one line, and About is the help text below it.
	Usage, About string
	// Required names the flags that must be given.
	Required []string
	// Declare adds the flags, and returns the work to do once they are parsed.
	Declare func(*flag.FlagSet) func(Streams) error
	// Refusal, if set, answers every use but a request for help.
	Refusal error
}

// Streams are where a command prints. Progress and warnings go to Stderr.
type Streams struct{ Stdout, Stderr io.Writer }

// hangUp is SIGHUP, for which package syscall has no name in a browser.
const hangUp = syscall.Signal(1)

var graceful atomic.Pointer[context.CancelFunc]

// UntilInterrupt returns a context that the first interrupt ends. Only a second one then ends the process.
func UntilInterrupt() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	graceful.Store(&cancel)
	return ctx
}

// EndAtInterrupt undoes UntilInterrupt.
func EndAtInterrupt() { graceful.Store(nil) }

// Main runs the tool on the process's arguments and exits. An interrupt removes unfinished outputs.
func (t Tool) Main() {
	interrupts := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, hangUp} {
		// One is ignored under nohup. WebAssembly has no signals, and asking about one panics there.
		if runtime.GOARCH != "wasm" && !signal.Ignored(s) {
			signal.Notify(interrupts, s)
		}
	}
	go func() {
		<-interrupts
		if cancel := graceful.Load(); cancel != nil {
			(*cancel)()
			<-interrupts
		}
		atomicfile.Abandon()
		fmt.Fprintf(os.Stderr, "\n%s: interrupted\n", t.Name)
		os.Exit(statusError)
	}()
	os.Exit(t.Run(os.Args[1:], Streams{os.Stdout, os.Stderr}))
}

// Run runs the subcommand that the arguments name, and returns the exit status.
func (t Tool) Run(args []string, s Streams) int {
	if len(args) == 0 {
		t.help(s.Stderr)
		return statusUsage
	}
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		if len(args) == 1 {
			t.help(s.Stdout)
			return statusOK
		}
		args = []string{args[1], "-h"}
	}
	i := slices.IndexFunc(t.Commands, func(c Command) bool { return c.Name == args[0] })
	if i < 0 {
		fmt.Fprintf(s.Stderr, "%s: there is no command %q\n\n", t.Name, args[0])
		t.help(s.Stderr)
		return statusUsage
	}
	command := t.Commands[i]
	err := command.Run(t.Name, args[1:], s)
	if err == nil {
		return statusOK
	}
	fmt.Fprintf(s.Stderr, "%s %s: %v\n", t.Name, command.Name, err)
	switch {
	case errors.As(err, new(UsageError)):
		fmt.Fprintf(s.Stderr, "  usage: %s %s %s\n", t.Name, command.Name, command.Usage)
		return statusUsage
	case errors.As(err, new(Flagged)):
		return statusFlagged
	}
	return statusError
}

func (t Tool) help(w io.Writer) {
	fmt.Fprintf(w, "Usage: %s COMMAND [FLAGS]\n\n%s\n\nCommands:\n", t.Name, t.About)
	for _, c := range t.Commands {
		fmt.Fprintf(w, "  %-9s %s\n", c.Name, c.Summary)
	}
	fmt.Fprintf(w, "\n\"%s COMMAND -h\" lists a command's flags.\n"+
		"Exit status: 0 success, 1 error, 2 wrong usage, 3 finished with samples flagged as out of range.\n", t.Name)
}

// Run parses the flags and does the work.
func (c Command) Run(tool string, args []string, s Streams) error {
	flags := flag.NewFlagSet(c.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	work := c.Declare(flags)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(s.Stdout, "Usage: %s %s %s\n\n%s\n\nFlags:\n", tool, c.Name, c.Usage, c.About)
		flags.VisitAll(func(f *flag.Flag) {
			value, text := flag.UnquoteUsage(f)
			fmt.Fprintf(s.Stdout, "  --%-18s %s\n", f.Name+" "+value, text)
		})
		return nil
	case c.Refusal != nil:
		return c.Refusal
	case err != nil:
		return UsageError(err.Error())
	case flags.NArg() > 0:
		return UsageError(fmt.Sprintf("unexpected argument %q", flags.Arg(0)))
	}
	var missing []string
	for _, name := range c.Required {
		if flags.Lookup(name).Value.String() == "" {
			missing = append(missing, "--"+name)
		}
	}
	if len(missing) > 0 {
		return UsageError("missing " + strings.Join(missing, ", "))
	}
	return work(s)
}
