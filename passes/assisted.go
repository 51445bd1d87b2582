package passes

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/bits"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/split"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
	"github.com/hecc/hecc/runtime/hint"
)

const (
	mebibyte = 1 << 20
	// defaultEnclaveMemory is about what the smallest SGX machines protect.
	defaultEnclaveMemory = 128 * mebibyte
	// A process takes this much for its code, Go's runtime and garbage, and a connection for TLS.
	processBytes    = 24 * mebibyte
	connectionBytes = 256 << 10
)

// divided is a program whose products with weights are left to the host.
type divided struct {
	*screened
	program *tensor.Program
}

func (d divided) result() Result {
	r := d.screened.result()
	r.Tensor = d.program
	return r
}

func splitProducts(ctx context.Context, in *screened) (divided, error) {
	program, err := split.Run(ctx, in.source, in.options.SplitAt)
	return divided{in, program}, err
}

// newRehearsal runs the samples in plaintext, which serves for every ring.
func (d divided) newRehearsal(ctx context.Context) (*split.Rehearsal, error) {
	typical, extreme := d.samples.draw(d.program)
	return split.NewRehearsal(ctx, d.source, typical, append(extreme, d.samples.apart...))
}

// hosting is a divided program, and what the driver chooses for it.
type hosting struct {
	divided
	ring split.Ring
	// thrift trades speed for the host's memory.
	thrift float64
	// isLastRing says that no quieter ring is left to try.
	isLastRing bool
	rehearsal  func() (*split.Rehearsal, error)
}

// hosted is a program whose products are packed.
type hosted struct {
	hosting
	packed    *split.Packed
	footprint local.Footprint
}

func (h hosted) hostBytes() int64 {
	return processBytes + h.footprint.HostShared + h.footprint.HostConnection
}

// hostTooSmall refuses packings whose transformed weights the host has no room for.
type hostTooSmall struct{ error }

func (h hostTooSmall) Unwrap() error { return h.error }

func packProducts(ctx context.Context, in hosting) (out hosted, err error) {
	out.hosting = in
	if out.packed, err = split.Pack(ctx, in.program, in.ring, in.thrift); err != nil {
		return out, err
	}
	if out.footprint, err = local.Measure(&out.packed.Program); err != nil || out.hostBytes() <= in.options.Memory {
		return out, err
	}
	return out, hostTooSmall{hint.Add(fmt.Errorf("the host needs at least %d MiB of memory, and the budget is %d MiB",
		mebibytes(out.hostBytes()), in.options.Memory/mebibyte),
		"raise --memory")}
}

func mebibytes(size int64) int64 { return (size + mebibyte - 1) / mebibyte }

// The noise of a product follows its largest argument, within a factor of 2. So an argument may grow
// until twice the rehearsal's error, grown likewise, reaches the tolerance. A ring that leaves less than
// leastHeadroom is too noisy, unless it is the last.
const leastHeadroom, mostHeadroom = 4, 1024

// fused is a hosted program that has been rehearsed, and has its fuses.
type fused struct {
	hosted
	prediction prediction
}

func (f fused) result() Result { return f.prediction.addTo(f.hosted.result()) }

func rehearseProducts(ctx context.Context, in hosted) (fused, error) {
	rehearsal, err := in.rehearsal()
	if err != nil {
		return fused{}, err
	}
	rehearsed, largest, err := rehearsal.Run(ctx, in.packed)
	if err != nil {
		return fused{}, err
	}
	measured := rehearsal.Judge.Error(rehearsed.Got, rehearsed.Want, nil)
	headroom := in.options.Tolerance / (2 * measured)
	if headroom < leastHeadroom && !in.isLastRing || measured > in.options.Tolerance {
		return fused{}, missed{in.missedTolerance(measured, nil)}
	}
	in.packed.SetFuses(largest, min(max(headroom, leastHeadroom), mostHeadroom))
	return fused{in, prediction{rehearsal.Judge, measured, in.predict(rehearsal.Judge, rehearsed, 0)}}, nil
}

// enclosed is a finished program of the assisted mode.
type enclosed struct {
	fused
	file []byte
}

func (e enclosed) result() Result {
	r := e.fused.result()
	r.Assisted = &e.packed.Program
	e.describe(&r.Report)
	r.ProgramFile, r.Report.Revision = e.file, r.Assisted.Plan.Weights
	return r
}

// scheduleEnclave fits the enclave into its budget, and names the program.
func scheduleEnclave(ctx context.Context, in fused) (enclosed, error) {
	program := &in.packed.Program
	plan, hash := &program.Plan, sha256.New()
	for i, columns := range in.options.Columns {
		plan.Spec.Inputs[i].Columns = columns
	}
	if err := program.WriteWeights(interruptible(ctx, hash)); err != nil {
		return enclosed{}, err
	}
	plan.Weights = hex.EncodeToString(hash.Sum(nil))
	if err := json.NewEncoder(hash).Encode(plan); err != nil {
		return enclosed{}, err
	}
	file, id, err := published.Assisted(plan.Spec, published.Name{Origin: hex.EncodeToString(hash.Sum(nil))})
	if err != nil {
		return enclosed{}, err
	}
	if plan.Spec.ID = id; in.options.Like != nil {
		old := in.options.Like.published
		file, plan.Spec, plan.Own = old.File, *old.Assisted, id
	}

	memory := assisted.Memory{
		Budget: in.options.EnclaveMemory, Shared: processBytes + in.footprint.EnclaveShared, Connection: connectionBytes + in.footprint.EnclaveConnection,
	}
	switch needed := memory.Shared + memory.Connection; {
	case memory.Budget == 0 && needed > defaultEnclaveMemory:
		memory.Budget = 1 << bits.Len64(uint64(needed-1))
		in.notice(fmt.Sprintf("the enclave needs %d MiB for one client, so its budget is %d MiB, not %d", mebibytes(needed), memory.Budget/mebibyte, defaultEnclaveMemory/mebibyte))
	case memory.Budget == 0:
		memory.Budget = defaultEnclaveMemory
	case needed > memory.Budget:
		return enclosed{}, hint.Add(fmt.Errorf("the enclave needs %d MiB for one client, and its budget is %d MiB", mebibytes(needed), memory.Budget/mebibyte),
			"raise --enclave-memory")
	}
	plan.Memory = memory
	return enclosed{in, file}, nil
}
