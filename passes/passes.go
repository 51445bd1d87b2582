// Package passes lowers a tensor program to a finished one, by an ordered table of passes for each mode.
package passes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/pack"
	"github.com/hecc/hecc/passes/internal/unround"
	"github.com/hecc/hecc/runtime/assisted"
)

// Mode says who holds the secret key.
type Mode string

// The modes. An empty one means FHE.
const (
	// FHE leaves the key with the client.
	FHE Mode = "fhe"
	// Assisted gives it to an enclave, which does the non-linear steps.
	Assisted Mode = "assisted"
)

// Options says what to compile for. Tolerance and Memory must be set.
type Options struct {
	Mode Mode
	// In the assisted mode, SplitAt may name a node before which all stays in the enclave, and
	// EnclaveMemory may bound the enclave's working set, in bytes.
	SplitAt       string
	EnclaveMemory int64
	// Samples holds calibration inputs, as [sample][input][element]. Without any, the inputs lie
	// between Lo and Hi.
	Samples [][][]float64
	Lo, Hi  float64
	// IsAssumed says that no one gave that range, which is then warned of.
	IsAssumed bool
	// Columns, if set, holds the names that the samples' file gave to the elements of each input.
	Columns [][]string
	// Tolerance is the RMS error allowed, over how much the plaintext output varies between ordinary samples.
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
	// Notice, if set, is told what the passes assumed.
	Notice func(message string)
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
	// Assisted is set by the last pass of that mode. Its operations are the values of Tensor.
	Assisted *assisted.Program
	// Report is complete only after the last pass.
	Report Report

	judge        *calibrate.Judge
	unrounded    *unround.Result
	approximated *approximate.Result
	sources      map[*he.Value]pack.Source
}

type pass struct {
	name string
	run  func(*unit, context.Context) error
}

// table lists the passes of a mode, and the one to go back to after errTryHarder.
type table struct {
	passes    []pass
	retryFrom string
	// bySamples names the passes that refuse a range or a precision, and may do better if less is asked.
	bySamples []string
}

var fheTable = table{retryFrom: "approximate", bySamples: []string{"simplify", "calibrate", "approximate", "pack", "rehearse"}, passes: []pass{
	{"screen", (*unit).screen},
	{"unround", (*unit).unround},
	{"simplify", (*unit).simplify},
	{"trees", (*unit).trees},
	{"domains", (*unit).inferDomains},
	{"calibrate", (*unit).calibrate},
	{"approximate", (*unit).approximate},
	{"pack", (*unit).pack},
	{"place", (*unit).place},
	{"parameters", (*unit).parameters},
	{"keys", (*unit).keys},
	{"rehearse", (*unit).rehearse},
	{"schedule", (*unit).schedule},
}}

func (m Mode) table() table {
	if m == Assisted {
		return assistedTable
	}
	return fheTable
}

// Names returns the names of a mode's passes, in order.
func Names(mode Mode) []string {
	var names []string
	for _, p := range mode.table().passes {
		names = append(names, p.name)
	}
	return names
}

// errTryHarder says that a late pass found more error, or more memory, than those before it had allowed for.
var errTryHarder = errors.New("try again with smaller budgets")

// Run runs the passes, and the verifier after each. It does not change p.
func Run(ctx context.Context, p *tensor.Program, options Options) (*Result, error) {
	if options.Mode = cmp.Or(options.Mode, FHE); options.Mode != FHE && options.Mode != Assisted {
		return nil, fmt.Errorf("there is no mode %q\n  hint: choose %s or %s", options.Mode, FHE, Assisted)
	}
	names := Names(options.Mode)
	if options.StopAfter != "" && !slices.Contains(names, options.StopAfter) {
		return nil, fmt.Errorf("there is no pass %q\n  hint: the passes are %s", options.StopAfter, strings.Join(names, ", "))
	}
	if options.Batch < 0 || options.Batch > pack.MaxBatch {
		return nil, fmt.Errorf("a batch of %d samples is not possible: the largest ring holds from 1 to %d"+
			"\n  hint: lower --batch; a longer file of samples is evaluated batch by batch", options.Batch, pack.MaxBatch)
	}
	if options.Samples != nil && len(options.Samples) == 0 {
		return nil, errors.New("the list of calibration samples is empty")
	}
	if options.IsAssumed && options.Notice != nil && !onlyTreesRead(p) {
		options.Notice(fmt.Sprintf("warning: there are no calibration samples, so every input is assumed to lie in %g:%g\n"+
			"  hint: pass --calibration FILE with sample inputs, or --input-range LO:HI", options.Lo, options.Hi))
	}
	var first *unit
	for aside := (setAside{}); ; {
		u := &unit{Result: Result{Tensor: p}, source: p, options: options, caution: 1, quiet: 1, coarse: 1, aim: 1}
		u.aside, first = aside, cmp.Or(first, u)
		if err := u.run(ctx); err != nil {
			if u.isOutOfReach && u.setMoreAside(ctx, &aside) {
				continue
			}
			// Setting more aside did not help, so those samples were not the cause.
			first.nameOutliers()
			return nil, err
		}
		u.nameOutliers()
		u.warn()
		// A copy lets go of all that only the passes needed.
		result := u.Result
		return &result, u.writePage()
	}
}

func (u *unit) run(ctx context.Context) error {
	table, names := u.options.Mode.table(), Names(u.options.Mode)
	if err := u.show("read"); err != nil {
		return err
	}
	for i := 0; i < len(names); i++ {
		if u.options.Progress != nil {
			u.options.Progress(names[i])
		}
		err := table.passes[i].run(u, ctx)
		u.isOutOfReach = err != nil && ctx.Err() == nil && slices.Contains(table.bySamples, names[i])
		if errors.Is(err, errTryHarder) || u.isOutOfReach && u.askLess() {
			i = slices.Index(names, table.retryFrom) - 1
			continue
		}
		if err != nil {
			return err
		}
		if err := u.verify(); err != nil {
			return fmt.Errorf("internal error: the %s pass made a faulty program: %w", names[i], err)
		}
		if err := u.show(names[i]); err != nil {
			return err
		}
		if names[i] == u.options.StopAfter {
			break
		}
	}
	return nil
}

// askLess gives up some of the precision beyond the tolerance, which is not worth a refusal. That keeps ties,
// makes up for few samples, and serves elements that hardly vary. It reports whether there was any.
func (u *unit) askLess() bool {
	switch {
	case u.data == nil:
		return false
	case u.quiet > 1:
		u.quiet, u.coarse, u.aim = 1, 1, 1
	case len(u.data.Lenient) > 0:
		u.data.Judge, u.data.Lenient = u.data.Lenient[0], u.data.Lenient[1:]
	default:
		return false
	}
	u.judge, u.caution, u.budgeted = u.data.Judge, 1, budgeted{}
	return true
}
