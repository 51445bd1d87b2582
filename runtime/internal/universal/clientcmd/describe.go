package clientcmd

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/universal/description"
	"github.com/hecc/hecc/runtime/programfile"
)

func describeCommand(file *programfile.File) cli.Command {
	return cli.Command{
		Name:    "describe",
		Summary: "check the program file, and list the model's inputs and outputs",
		Usage:   "[--json]",
		About:   "Checks the program file as every command does, and says what the model takes and gives for one sample.",
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			asJSON := flags.Bool("json", false, "print one JSON object")
			return func(s cli.Streams) error {
				if *asJSON {
					return json.NewEncoder(s.Stdout).Encode(description.Of(file))
				}
				return printDescription(s.Stdout, description.Of(file))
			}
		},
	}
}

func printDescription(w io.Writer, d description.Program) error {
	text := fmt.Sprintf("Program %s, in %s mode\n", d.Program, d.Mode)
	if d.KeyBytes > 0 {
		text += fmt.Sprintf("Sends %.1f MB of keys once, and then %.1f MB for each request, of up to %s\n",
			float64(d.KeyBytes)/1e6, float64(d.RequestBytes)/1e6, cli.Samples(d.Batch))
	}
	_, err := fmt.Fprint(w, text, "Inputs:\n", listTensors(d.Inputs), "Outputs:\n", listTensors(d.Outputs))
	return err
}

func listTensors(tensors []description.Tensor) (text string) {
	for _, t := range tensors {
		text += fmt.Sprintf("  %q: %s of shape %v", t.Name, t.Type, t.Shape) +
			listSome("columns", t.Columns) + listSome("classes", t.Classes) + listSome("categories", t.Categories)
		if t.Missing {
			text += ", with missing values"
		}
		text += "\n"
	}
	return text
}

func listSome(what string, names []string) string {
	const most = 8
	switch {
	case len(names) == 0:
		return ""
	case len(names) > most:
		return fmt.Sprintf(", %s %q and %d more", what, names[:most], len(names)-most)
	}
	return fmt.Sprintf(", %s %q", what, names)
}
