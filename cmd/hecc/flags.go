package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/size"
)

// compileFlags are the flags of every command that takes a model.
type compileFlags struct {
	calibration, inputRange, memory string
	mode, splitAt, enclaveMemory    string
	maxKeys, like                   string
	shapes, fixed                   []string
	encryptedTail                   bool
	tolerance                       float64
	batch                           int
	json                            bool
	isGiven                         func(flag string) bool
}

func (f *compileFlags) register(command *cobra.Command) {
	flags := command.Flags()
	f.isGiven = flags.Changed
	flags.StringVar(&f.mode, "mode", string(compiler.FHE), "who holds the secret key, by `MODE`: fhe for the client, or assisted for an SGX enclave")
	flags.StringVar(&f.splitAt, "split-at", "", "in assisted mode, keep the layers before `NODE` in the enclave")
	flags.StringVar(&f.enclaveMemory, "enclave-memory", "", "in assisted mode, `SIZE` of the enclave's working set (default 128MiB, or what the model needs)")
	flags.StringVar(&f.calibration, "calibration", "", "`FILE` of sample inputs (default calibration.* beside the model)")
	flags.StringVar(&f.inputRange, "input-range", "", "`LO:HI` that bounds the inputs when there are no samples (default -1:1)")
	flags.StringArrayVar(&f.shapes, "shape", nil, "fix an input's dynamic axes, as `NAME=1x3x32x32`")
	flags.StringArrayVar(&f.fixed, "fix", nil, "make an input a constant, as `NAME=VALUE`")
	flags.Float64Var(&f.tolerance, "tolerance", compiler.DefaultTolerance, "RMS error allowed, over the standard deviation of the output")
	flags.IntVar(&f.batch, "batch", 1, "evaluate up to `N` samples together, for throughput")
	flags.StringVar(&f.memory, "memory", "12GiB", "`SIZE` of the peak memory of the server, or in assisted mode of the host")
	flags.StringVar(&f.maxKeys, "max-keys", "", "keep the keys that each client uploads within `SIZE`, at some cost in time")
	flags.StringVar(&f.like, "like", "", "keep the clients and the keys of the program in `DIR` working")
	flags.BoolVar(&f.encryptedTail, "encrypted-tail", false, "keep a final Softmax, Sigmoid, ArgMax or threshold on the server")
	flags.BoolVar(&f.json, "json", false, "print one JSON object on standard output")
}

func (f *compileFlags) options() (o compiler.Options, err error) {
	o = compiler.Options{Calibration: f.calibration, Tolerance: f.tolerance, EncryptedTail: f.encryptedTail, Shapes: map[string][]int{}, Fixed: map[string]string{}}
	if !(f.tolerance > 0 && f.tolerance < 1) {
		return o, fmt.Errorf("--tolerance %v: it must lie between 0 and 1", f.tolerance)
	}
	if o.Batch = f.batch; f.batch < 1 {
		return o, fmt.Errorf("--batch %d: it must be 1 or more", f.batch)
	}
	if o.Memory, err = size.Parse(f.memory); err != nil {
		return o, fmt.Errorf("--memory %s: %w", f.memory, err)
	}
	if err := f.setClients(&o); err != nil {
		return o, err
	}
	if err := f.setMode(&o); err != nil {
		return o, err
	}
	if f.inputRange != "" {
		if f.calibration != "" {
			return o, errors.New("give --calibration or --input-range, not both")
		}
		if o.InputRange, err = parseRange(f.inputRange); err != nil {
			return o, fmt.Errorf("--input-range %s: %w", f.inputRange, err)
		}
	}
	for _, text := range f.shapes {
		name, shape, err := parseShape(text)
		if err != nil {
			return o, fmt.Errorf("--shape %s: %w", text, err)
		}
		o.Shapes[name] = shape
	}
	for _, text := range f.fixed {
		name, value, found := strings.Cut(text, "=")
		if _, isTwice := o.Fixed[name]; !found || isTwice {
			return o, fmt.Errorf("--fix %s: write an input's name, once, and its value, such as rate=16000", text)
		}
		o.Fixed[name] = value
	}
	return o, nil
}

func (f *compileFlags) setClients(o *compiler.Options) (err error) {
	if o.Like = f.like; f.like != "" && !f.isGiven("batch") {
		// The default is then the clients' own.
		o.Batch = 0
	}
	switch {
	case f.maxKeys == "":
	case f.like != "":
		return errors.New("give --max-keys or --like, not both: existing clients have made their keys")
	default:
		if o.MaxKeys, err = size.Parse(f.maxKeys); err != nil {
			return fmt.Errorf("--max-keys %s: %w", f.maxKeys, err)
		}
	}
	return nil
}

func (f *compileFlags) setMode(o *compiler.Options) (err error) {
	switch o.Mode, o.SplitAt = compiler.Mode(f.mode), f.splitAt; {
	case o.Mode != compiler.FHE && o.Mode != compiler.Assisted:
		return fmt.Errorf("--mode %q: choose %s or %s", f.mode, compiler.FHE, compiler.Assisted)
	case o.Mode == compiler.FHE && (f.splitAt != "" || f.enclaveMemory != ""):
		return errors.New("--split-at and --enclave-memory need --mode assisted")
	case o.Mode == compiler.Assisted && f.batch > 1:
		return errors.New("--mode assisted takes one sample at a time, and no --batch")
	case f.enclaveMemory == "":
		return nil
	}
	if o.EnclaveMemory, err = size.Parse(f.enclaveMemory); err != nil {
		return fmt.Errorf("--enclave-memory %s: %w", f.enclaveMemory, err)
	}
	return nil
}

// modeOf returns what --mode says, for checking a command's own flags.
func modeOf(command *cobra.Command) compiler.Mode {
	return compiler.Mode(command.Flag("mode").Value.String())
}

func parseRange(text string) (*compiler.Range, error) {
	first, second, _ := strings.Cut(text, ":")
	lo, loErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	hi, hiErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if loErr != nil || hiErr != nil || !(lo < hi) || math.IsInf(hi-lo, 0) {
		return nil, errors.New("write two finite numbers, the lower first, such as 0:255")
	}
	return &compiler.Range{Lo: lo, Hi: hi}, nil
}

func parseShape(text string) (name string, shape []int, err error) {
	// A tensor's name may hold an equals sign, and its shape cannot.
	at := strings.LastIndex(text, "=")
	for size := range strings.SplitSeq(strings.ReplaceAll(text[at+1:], ",", "x"), "x") {
		n, err := strconv.Atoi(size)
		if at < 0 || err != nil || n < 1 {
			return "", nil, errors.New("write an input's name and its sizes, such as image=1x3x32x32")
		}
		shape = append(shape, n)
	}
	return text[:at], shape, nil
}
