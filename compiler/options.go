package compiler

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/hecc/hecc/internal/room"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/samples"
)

// The defaults of Options.
const (
	DefaultTolerance = 0.01
	DefaultMemory    = 12 << 30
)

// Mode says who holds the secret key.
type Mode = passes.Mode

// The modes.
const (
	// FHE leaves the key with the client.
	FHE = passes.FHE
	// Assisted gives it to an enclave, which does the non-linear steps. Privacy then rests on SGX.
	Assisted = passes.Assisted
)

// Options says how to compile. The zero value gives the defaults.
type Options struct {
	// Mode is FHE by default.
	Mode Mode
	// SplitAt, in the assisted mode, names an ONNX node. The layers before it stay in the enclave.
	SplitAt string
	// EnclaveMemory, in the assisted mode, bounds the enclave's working set, in bytes. By default it is
	// 128 MiB, or the least power of two that the model needs.
	EnclaveMemory int64
	// Calibration is a file of sample inputs, whose leading axis counts samples. By default it is
	// the file named calibration.* beside the model, unless InputRange is set. The program remembers
	// the names of its columns.
	Calibration string
	// InputRange bounds every input when there are no samples. By default it is -1 to 1.
	InputRange *Range
	// Shapes fixes the dynamic axes of inputs, by name. A dynamic leading axis is the batch.
	Shapes map[string][]int
	// Fixed makes inputs constants, by name. A value is a text, one number, or a number for each element between commas.
	Fixed map[string]string
	// Tolerance is the RMS error allowed, over how much the plaintext output varies between ordinary samples.
	Tolerance float64
	// Memory bounds the server's peak resident memory, in bytes.
	Memory int64
	// Batch is the most samples that share the ciphertexts of one evaluation. By default it is 1.
	Batch int
	// MaxKeys, unless 0, bounds the evaluation keys that each client uploads, in bytes. Fewer keys take more time.
	MaxKeys int64
	// Like names a folder that an earlier compile wrote, or its program.json. The clients of that program then work with this one,
	// with the keys that they have. It settles Batch.
	Like string
	// EncryptedTail keeps a final Softmax, Sigmoid or ArgMax on the server, so that the client sees no
	// scores behind them. By default the client applies them, which is faster.
	EncryptedTail bool
	// HTML, if set, receives a self-contained page that shows the work of every pass.
	HTML io.Writer
	// Progress, if set, is told each of Stages as it starts.
	Progress func(stage string)
	// Signature, if set, is shown the model's inputs and outputs as soon as they are known. An error
	// from it ends the compile.
	Signature func(inputs, outputs []samples.Tensor) error
	// Inputs is like Signature, but is called once the calibration file has named the inputs' columns.
	Inputs func(inputs []samples.Tensor) error
	// Notice, if set, is told what the compiler assumed, and its warnings.
	Notice func(message string)
}

// Range is a closed interval.
type Range struct{ Lo, Hi float64 }

// complete fills in the defaults and checks the rest.
func (o *Options) complete() error {
	if o.Tolerance == 0 {
		o.Tolerance = DefaultTolerance
	}
	if o.Memory == 0 {
		o.Memory = DefaultMemory
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	if o.Notice == nil {
		o.Notice = func(string) {}
	}
	switch r := o.InputRange; {
	case !(o.Tolerance > 0 && o.Tolerance < 1):
		return fmt.Errorf("the tolerance is %v, and must lie between 0 and 1", o.Tolerance)
	case o.Memory < 0 || o.EnclaveMemory < 0:
		return errors.New("the memory budget is negative")
	case o.MaxKeys < 0:
		return errors.New("the limit on the keys is negative")
	case o.Mode != Assisted && (o.SplitAt != "" || o.EnclaveMemory != 0):
		return hint.Add(errors.New("--split-at and --enclave-memory concern the assisted mode"), "add --mode assisted")
	case o.Mode == Assisted && o.Batch > 1:
		return hint.Add(errors.New("the assisted mode takes one sample at a time"), "leave out --batch")
	case r != nil && (!(r.Lo < r.Hi) || math.IsInf(r.Hi-r.Lo, 0)):
		return fmt.Errorf("the input range is %v:%v, and must be two finite numbers, the lower first", r.Lo, r.Hi)
	case r != nil && o.Calibration != "":
		return hint.Add(errors.New("both calibration samples and an input range are given"),
			"give one: samples make the faster and more precise program")
	}
	return nil
}

// findInputs settles what the inputs are like: samples of them, or their range.
func (o *Options) findInputs(model string, p *tensor.Program, settings *passes.Options) (err error) {
	if o.InputRange != nil {
		settings.Lo, settings.Hi = o.InputRange.Lo, o.InputRange.Hi
		return nil
	}
	path := o.Calibration
	if path == "" {
		if path, err = calibrationBeside(model); err != nil {
			return err
		}
		if path == "" {
			settings.Lo, settings.Hi, settings.IsAssumed = -1, 1, true
			return nil
		}
		o.Notice("calibrating with " + path)
	}
	want, _ := signature(p, nil)
	// Reading a sample takes up to three copies of its numbers, and a few slices.
	const perNumber, perSample = 24, 64
	bytes := int64(0)
	for _, input := range p.Inputs() {
		bytes += perNumber*int64(input.Shape.Size()) + perSample
	}
	most := int(room.Within(o.Memory) / max(bytes, 1))
	read, columns, err := samples.ReadCalibration(path, want, most+1)
	for _, warning := range read.Warnings {
		o.Notice("warning: " + warning)
	}
	if settings.Samples, settings.Columns = read.Rows, columns; len(read.Rows) > most {
		return hint.Add(fmt.Errorf("%s: it has more than the %d samples that --memory %dMiB has room for", path, most, o.Memory>>20),
			"calibrate on fewer samples, or raise --memory")
	}
	return err
}

// calibrationBeside returns the file named calibration.* in the model's folder, or "".
func calibrationBeside(model string) (string, error) {
	// A folder that cannot be listed offers no file.
	entries, _ := os.ReadDir(filepath.Dir(model))
	var found []string
	for _, entry := range entries {
		stem, extension, _ := strings.Cut(entry.Name(), ".")
		switch strings.ToLower(extension) {
		case "npy", "npz", "pb", "json", "csv", "tsv":
			if stem == "calibration" {
				found = append(found, filepath.Join(filepath.Dir(model), entry.Name()))
			}
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	return "", hint.Add(fmt.Errorf("there are several calibration files: %s", strings.Join(found, ", ")), "name one with --calibration")
}

func signature(p *tensor.Program, columns [][]string) (inputs, outputs []samples.Tensor) {
	for _, v := range p.Inputs() {
		input := v.Op.(*tensor.Input)
		inputs = append(inputs, samples.Tensor{Name: input.Name, Shape: v.Shape.Sample(input.Batched), Batched: input.Batched, Integer: input.Integer, Admits: input.Admits})
	}
	for i, names := range columns {
		inputs[i].Columns = names
	}
	for _, o := range p.Outputs {
		outputs = append(outputs, samples.Tensor{
			Name: o.Name, Shape: o.Value.Shape.Sample(o.Batched), Batched: o.Batched, Integer: o.Integer, Names: o.Names, Classes: o.Classes,
		})
	}
	return inputs, outputs
}
