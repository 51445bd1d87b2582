package passes

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/bits"

	"github.com/hecc/hecc/passes/internal/split"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

var assistedTable = table{retryFrom: "pack", bySamples: []string{"rehearse"}, passes: []pass{
	{"screen", (*unit).screen},
	{"split", (*unit).split},
	{"pack", (*unit).packProducts},
	{"rehearse", (*unit).rehearseProducts},
	{"schedule", (*unit).scheduleEnclave},
}}

const (
	mebibyte = 1 << 20
	// defaultEnclaveMemory is about what the smallest SGX machines protect.
	defaultEnclaveMemory = 128 * mebibyte
	// A process takes this much for its code, Go's runtime and garbage, and a connection for TLS.
	processBytes    = 24 * mebibyte
	connectionBytes = 256 << 10
)

// assistedState is what the passes of the assisted mode hand on.
type assistedState struct {
	rehearsal *split.Rehearsal
	packed    *split.Packed
	footprint local.Footprint
	// ringChoice indexes split.Rings.
	ringChoice int
}

func (u *unit) split(context.Context) (err error) {
	u.Tensor, err = split.Run(u.source, u.options.SplitAt)
	return err
}

func (u *unit) hostBytes() int64 {
	return processBytes + u.footprint.HostShared + u.footprint.HostConnection
}

// packProducts takes the fastest packings whose transformed weights the host has room for.
func (u *unit) packProducts(ctx context.Context) (err error) {
	for _, thrift := range []float64{0, 1, 4, 16, 256, 1e9} {
		if u.packed, err = split.Pack(ctx, u.Tensor, split.Rings[u.ringChoice], thrift); err != nil {
			return err
		}
		if u.footprint, err = local.Measure(&u.packed.Program); err != nil || u.hostBytes() <= u.options.Memory {
			return err
		}
	}
	return fmt.Errorf("the host needs at least %d MiB of memory, and the budget is %d MiB\n  hint: raise --memory",
		mebibytes(u.hostBytes()), u.options.Memory/mebibyte)
}

func mebibytes(size int64) int64 { return (size + mebibyte - 1) / mebibyte }

// The noise of a product follows its largest argument, within a factor of 2. So an argument may grow
// until twice the rehearsal's error, grown likewise, reaches the tolerance. A ring that leaves less than
// leastHeadroom is too noisy, unless it is the last.
const leastHeadroom, mostHeadroom = 4, 1024

func (u *unit) rehearseProducts(ctx context.Context) (err error) {
	if u.rehearsal == nil {
		typical, extreme := u.samples()
		if u.rehearsal, err = split.NewRehearsal(ctx, u.source, typical, append(extreme, u.apart...)); err != nil {
			return err
		}
	}
	rehearsed, largest, err := u.rehearsal.Run(ctx, u.packed)
	if err != nil {
		return err
	}
	u.judge = u.rehearsal.Judge
	measured := u.judge.Error(rehearsed.Got, rehearsed.Want, nil)
	headroom := u.options.Tolerance / (2 * measured)
	switch {
	case headroom < leastHeadroom && u.ringChoice+1 < len(split.Rings):
		u.ringChoice++
		return errTryHarder
	case measured > u.options.Tolerance:
		return u.missedTolerance(measured, nil)
	}
	u.predict(measured, rehearsed, 0)
	u.packed.SetFuses(largest, min(max(headroom, leastHeadroom), mostHeadroom))
	return nil
}

// scheduleEnclave fits the enclave into its budget, and names the program.
func (u *unit) scheduleEnclave(context.Context) error {
	program := &u.packed.Program
	plan, hash := &program.Plan, sha256.New()
	for i, columns := range u.options.Columns {
		plan.Spec.Inputs[i].Columns = columns
	}
	if err := program.WriteWeights(hash); err != nil {
		return err
	}
	plan.Weights = hex.EncodeToString(hash.Sum(nil))
	if err := json.NewEncoder(hash).Encode(plan); err != nil {
		return err
	}
	plan.Spec.ID = hex.EncodeToString(hash.Sum(nil))

	memory := assisted.Memory{
		Budget: u.options.EnclaveMemory, Shared: processBytes + u.footprint.EnclaveShared, Connection: connectionBytes + u.footprint.EnclaveConnection,
	}
	switch needed := memory.Shared + memory.Connection; {
	case memory.Budget == 0 && needed > defaultEnclaveMemory:
		memory.Budget = 1 << bits.Len64(uint64(needed-1))
		u.notice(fmt.Sprintf("the enclave needs %d MiB for one client, so its budget is %d MiB, not %d", mebibytes(needed), memory.Budget/mebibyte, defaultEnclaveMemory/mebibyte))
	case memory.Budget == 0:
		memory.Budget = defaultEnclaveMemory
	case needed > memory.Budget:
		return fmt.Errorf("the enclave needs %d MiB for one client, and its budget is %d MiB\n  hint: raise --enclave-memory", mebibytes(needed), memory.Budget/mebibyte)
	}
	plan.Memory, u.Assisted = memory, program
	u.describeAssisted()
	return nil
}

func (u *unit) notice(message string) {
	if u.options.Notice != nil {
		u.options.Notice(message)
	}
}
