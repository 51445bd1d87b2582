// Package passes lowers a tensor program to a finished HE program, by one ordered table of passes.
package passes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/unround"
)

// Options says what to compile for. Every number must be set.
type Options struct {
	// Samples holds calibration inputs, as [sample][input][element]. Without any, the inputs lie
	// between Lo and Hi.
	Samples [][][]float64
	Lo, Hi  float64
	// Tolerance is the RMS error allowed, over the standard deviation of the plaintext output.
	Tolerance float64
	// Memory bounds the server's peak memory, in bytes.
	Memory int64
	// EncryptedTail keeps a final Softmax, Sigmoid or ArgMax on the server.
	EncryptedTail bool
	// Batch is the number of samples that are evaluated together. 0 means 1.
	Batch int
	// StopAfter, if set, names the last pass to run.
	StopAfter string
	// Progress, if set, is told the name of each pass as it starts.
	Progress func(pass string)
	// Page, if set, receives an HTML page with this Title that shows the work of every pass.
	Page  io.Writer
	Title string

	// maxPeriod lets tests spread small tensors over several ciphertexts.
	maxPeriod int
}

// Result is a program after some or all of the passes.
type Result struct {
	// Tensor is the program before packing, and HE the program from then on, or nil.
	Tensor *tensor.Program
	HE     *he.Program
	// Report is complete only after the last pass.
	Report Report

	unrounded    *unround.Result
	approximated *approximate.Result
	sources      map[*he.Value]pack.Source
}

type pass struct {
	name string
	run  func(*unit, context.Context) error
}

var table = []pass{
	{"unround", (*unit).unround},
	{"simplify", (*unit).simplify},
	{"trees", (*unit).trees},
	{"calibrate", (*unit).calibrate},
	{"approximate", (*unit).approximate},
	{"pack", (*unit).pack},
	{"place", (*unit).place},
	{"parameters", (*unit).parameters},
	{"keys", (*unit).keys},
	{"rehearse", (*unit).rehearse},
	{"schedule", (*unit).schedule},
}

// Names returns the names of the passes, in order.
func Names() []string {
	names := make([]string, len(table))
	for i, p := range table {
		names[i] = p.name
	}
	return names
}

// errTryHarder says that the rehearsal found more error than the passes before it had predicted.
var errTryHarder = errors.New("try again with smaller budgets")

// Run runs the passes, and the verifier after each. It does not change p.
func Run(ctx context.Context, p *tensor.Program, options Options) (*Result, error) {
	if options.StopAfter != "" && !slices.Contains(Names(), options.StopAfter) {
		return nil, fmt.Errorf("there is no pass %q\n  hint: the passes are %s", options.StopAfter, strings.Join(Names(), ", "))
	}
	if options.Batch < 0 || options.Batch > pack.MaxBatch {
		return nil, fmt.Errorf("a batch of %d samples is not possible: the largest ring holds from 1 to %d"+
			"\n  hint: lower --batch; a longer file of samples is evaluated batch by batch", options.Batch, pack.MaxBatch)
	}
	u := &unit{Result: Result{Tensor: p}, options: options, caution: 1, quiet: 1, coarse: 1}
	if err := u.show("read"); err != nil {
		return nil, err
	}
	for i := 0; i < len(table); i++ {
		if options.Progress != nil {
			options.Progress(table[i].name)
		}
		err := table[i].run(u, ctx)
		if errors.Is(err, errTryHarder) {
			i = slices.Index(Names(), "approximate") - 1
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := u.verify(); err != nil {
			return nil, fmt.Errorf("internal error: the %s pass made a faulty program: %w", table[i].name, err)
		}
		if err := u.show(table[i].name); err != nil {
			return nil, err
		}
		if table[i].name == options.StopAfter {
			break
		}
	}
	// A copy lets go of all that only the passes needed.
	result := u.Result
	return &result, u.writePage()
}
