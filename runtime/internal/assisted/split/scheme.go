// Package split is the two parties of the assisted mode: an enclave that encrypts the argument of each
// product with weights, and a host that computes it. docs/internals/assisted.md has the protocol.
//
// Nothing in the enclave's half branches on a secret, or uses one as an index.
package split

import (
	"errors"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
	"github.com/hecc/hecc/runtime/internal/common/security"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// hostKind is the kind of the operations that the host does.
const hostKind = "host"

// scheme is what both parties work out from a plan.
type scheme struct {
	plan *assisted.Plan
	*kernel.Modulus
	n int
	// width is the size of a residue in a message.
	width    int
	products []*tiling.Tiling
	// steps lists the operations that the host does, in order.
	steps []int
}

func newScheme(plan *assisted.Plan) (*scheme, error) {
	set, err := kernel.Selected()
	if err != nil {
		return nil, err
	}
	s := &scheme{plan: plan, width: (bits.Len64(plan.Prime) + 7) / 8}
	if err := s.check(); err != nil {
		return nil, fmt.Errorf("the plan is faulty: %w", err)
	}
	r, err := ring.NewRing(s.n, []uint64{plan.Prime})
	if err != nil {
		return nil, err
	}
	s.Modulus = kernel.NewModulus(set, r.SubRings[0])
	return s, nil
}

// minPrimeBits keeps the chance that the check misses an altered reply under 2^-44.
const minPrimeBits = 46

// sparePrimeBits is the number of ones with which a prime begins.
const sparePrimeBits = 20

func (s *scheme) check() error {
	plan := s.plan
	switch size := bits.Len64(plan.Prime); {
	case size > security.MaxLogQP(plan.LogN):
		return fmt.Errorf("a prime of %d bits at log N %d is outside the 128-bit bound", size, plan.LogN)
	// The sampler needs a prime just under a power of two.
	case size < minPrimeBits || size > kernel.MaxBits || ^plan.Prime<<(64-size)>>(64-sparePrimeBits) != 0,
		plan.Prime%(2<<plan.LogN) != 1 || !new(big.Int).SetUint64(plan.Prime).ProbablyPrime(0):
		return fmt.Errorf("%d is no prime for a ring of log N %d", plan.Prime, plan.LogN)
	}
	s.n = 1 << plan.LogN
	for i := range plan.Products {
		t, err := tiling.New(&plan.Products[i], plan.LogN)
		if err == nil && (t.WeightBits < 1 || t.WeightBits > maxWeightBits || s.reach(t) < 1) {
			err = errors.New("its weights leave no room for its argument")
		}
		if err != nil {
			return fmt.Errorf("product %d: %w", i, err)
		}
		s.products = append(s.products, t)
	}
	for i, op := range plan.Ops {
		if op.Kind != hostKind {
			continue
		}
		if op.Index < 0 || op.Index >= len(s.products) || len(op.Args) != 1 || op.Args[0] < 0 || op.Args[0] >= i || !(op.Limit >= 0 && op.Limit <= maxLimit) ||
			size(plan.Ops[op.Args[0]]) != s.products[op.Index].InputSize() || size(op) != s.products[op.Index].OutputSize() {
			return fmt.Errorf("operation %d does not suit its product", i)
		}
		s.steps = append(s.steps, i)
	}
	return nil
}

func size(op assisted.Op) int { return assisted.Tensor{Shape: op.Shape}.Size() }

// maxWeightBits lets an int32 hold a weight, and maxLimit keeps every scale a normal number.
const (
	maxWeightBits = 30
	maxLimit      = 1e150
)

// reach returns the largest magnitude of an encrypted number with which no result can overflow. The
// errors in every coefficient meet the weights of every output of a block.
func (s *scheme) reach(t *tiling.Tiling) float64 {
	return float64(int64(s.plan.Prime>>(t.WeightBits+1)) - int64(errorBound*t.Packing.Outputs) - 1)
}

// messageBytes returns the sizes of the two messages of a step.
func (s *scheme) messageBytes(t *tiling.Tiling) (toHost, fromHost int64) {
	pass := int64(t.Passes) * int64(t.Groups) * int64(s.n*s.width)
	return headerSize + pass*int64(t.InBlocks), headerSize + 2*pass*int64(t.OutBlocks)
}

// residue returns x mod q, for |x| < q.
func residue(x int64, q uint64) uint64 { return uint64(x) + q&uint64(x>>63) }

// centred is the inverse of residue, for |x| ≤ q/2.
func centred(r, q uint64) int64 { return int64(r - q&uint64(int64(q/2-r)>>63)) }

// exceeds returns 1 if a > b and otherwise 0, for numbers under 2^63.
func exceeds(a, b uint64) uint64 { return (b - a) >> 63 }

// larger returns the larger of two such numbers.
func larger(a, b uint64) uint64 { return a ^ (a^b)&-exceeds(b, a) }

// nonzero returns 1 if x is not 0.
func nonzero(x uint64) uint64 { return (x | -x) >> 63 }
