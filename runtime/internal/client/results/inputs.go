package results

import (
	"flag"
	"fmt"

	inner "github.com/hecc/hecc/runtime/internal/client/samples"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

// MaxIDBytes bounds an id that Source reads, and the name of their column.
const MaxIDBytes = inner.MaxIDBytes

// Source is the flags that say which samples to answer, and what tells their results apart.
type Source struct {
	Path, IDColumn string
	Limit          int
}

// Declare adds --input, --limit and --id.
func (c *Source) Declare(flags *flag.FlagSet) {
	flags.StringVar(&c.Path, "input", "", "read the samples from `FILE`: .npy, .npz, .csv, .tsv, .json or .pb")
	flags.IntVar(&c.Limit, "limit", 0, "use only the first `N` samples")
	flags.StringVar(&c.IDColumn, "id", "", "carry the input's `COLUMN` through to the results, without sending it")
}

// Read returns the samples and their ids, and prints the warnings about them.
func (c *Source) Read(s cli.Streams, tensors []samples.Tensor) (samples.Inputs, error) {
	in, err := samples.ReadInputs(c.Path, tensors, c.Limit, c.IDColumn)
	for _, warning := range in.Warnings {
		fmt.Fprintln(s.Stderr, "warning:", warning)
	}
	return in, err
}

// DescribeInputs returns the end of a command's help.
func DescribeInputs(tensors []samples.Tensor) string {
	text := "\n\nThe model's inputs, for one sample:"
	for _, t := range tensors {
		text += "\n  " + inner.Tensor(t).Describe()
	}
	return text
}
