// Package passes lowers a tensor program to a finished one. Each pass is a function from one stage of the
// program to the next, and one driver owns every retry.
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
	"github.com/hecc/hecc/runtime/hint"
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
	// MaxKeys, unless 0, bounds the file of evaluation keys, in bytes.
	MaxKeys int64
	// Like, if set, is clients that must keep working. It settles the batch and the keys.
	//
	// Deprecated: Only hecc itself needs this.
	Like *Clients
	// Compact leaves the linear maps as stencils alone. Otherwise Run calls Result.Spell.
	Compact bool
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
	// ProgramFile is the text of program.json, which the last pass writes.
	//
	// Deprecated: Only hecc itself needs this.
	ProgramFile []byte
	// Report is complete only after the last pass.
	Report Report

	judge         *calibrate.Judge
	unrounded     *unround.Result
	approximated  *approximate.Result
	sources       map[*he.Value]pack.Source
	unvariedMasks []string
}

// Names returns the names of a mode's passes, in order.
func Names(mode Mode) []string {
	if mode == Assisted {
		return slices.Clone(assistedPasses)
	}
	return slices.Clone(fhePasses)
}

// Run runs the passes, and the verifier after each. It does not change p.
func Run(ctx context.Context, p *tensor.Program, options Options) (*Result, error) {
	options.Mode = cmp.Or(options.Mode, FHE)
	if err := options.check(); err != nil {
		return nil, err
	}
	j := &job{source: p, options: options}
	if err := j.checkSize(); err != nil {
		return nil, err
	}
	if err := j.followClients(); err != nil {
		return nil, err
	}
	if j.options.IsAssumed && !onlyTreesRead(p) {
		j.warn(hint.Add(fmt.Errorf("there are no calibration samples, so every input is assumed to lie in %g:%g", options.Lo, options.Hi),
			"pass --calibration FILE with sample inputs, or --input-range LO:HI"))
	}
	d := newDriver(j)
	result, err := d.searchSamples(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range result.unvariedMasks {
		j.warn(hint.Add(fmt.Errorf("the mask %q is the same in all calibration samples, so texts of other lengths may be flagged, or miss the tolerance", name),
			"calibrate on texts of all the lengths that you will send, padded on the same side"))
	}
	j.warnOfDoubts(&result.Report)
	if !options.Compact {
		result.Spell()
	}
	return result, writePage(d.page, options.Page, result)
}

func (o *Options) check() error {
	switch names := Names(o.Mode); {
	case o.Mode != FHE && o.Mode != Assisted:
		return hint.Add(fmt.Errorf("there is no mode %q", o.Mode), "choose %s or %s", FHE, Assisted)
	case o.StopAfter != "" && !slices.Contains(names, o.StopAfter):
		return hint.Add(fmt.Errorf("there is no pass %q", o.StopAfter), "the passes are %s", strings.Join(names, ", "))
	case o.Batch < 0 || o.Batch > pack.MaxBatch:
		return hint.Add(fmt.Errorf("a batch of %d samples is not possible: the largest ring holds from 1 to %d", o.Batch, pack.MaxBatch),
			"lower --batch; a longer file of samples is evaluated batch by batch")
	case o.MaxKeys != 0 && o.Like != nil:
		return hint.Add(errors.New("the existing clients have made their keys, so no limit can change those"), "give --max-keys or --like, not both")
	case o.Samples != nil && len(o.Samples) == 0:
		return errors.New("the list of calibration samples is empty")
	}
	return nil
}

// job is what every pass may read, and none changes.
type job struct {
	// source is the program as it was read.
	source  *tensor.Program
	options Options
}

func (j *job) notice(message string) {
	if j.options.Notice != nil {
		j.options.Notice(message)
	}
}

func (j *job) warn(doubt error) { j.notice("warning: " + doubt.Error()) }
