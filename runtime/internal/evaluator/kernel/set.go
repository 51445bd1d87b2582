// Package kernel does arithmetic on vectors of residues modulo one prime.
//
// Every kernel has a portable version, and vector versions that are chosen at run time. All take
// and return residues in [0, q), so all give the same bits. Lengths are multiples of Block.
package kernel

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/hecc/hecc/runtime/hint"
)

//go:generate go run -C _asm . -set avx2 -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg kernel
//go:generate go run -C _asm . -set ifma -out ../ifma_amd64.s -stubs ../ifma_amd64.go -pkg kernel

// Block divides the length of every vector.
const Block = 8

// Set is the kernels for one instruction set.
type Set struct {
	name string
	// lanes is the number of residues in a register. It is 0 in the portable set.
	lanes int
	// These return nil in the portable set, which has none of the kernels that follow.
	transforms func(q uint64) *transforms
	sums       func(q uint64, sourceBits int) *sums
	add        func(dst, x, y *uint64, n int, q uint64)
	lift       func(dst, x *uint64, n int, half, offset uint64)
	wraps      func(dst *uint64, x *[]uint64, factors *uint64, terms, n int)
	permute    func(dst, x *uint64, index *uint32, n int)
	realTile   func(dst *float64, dstStride int, a *float64, aStride int, panel *float64, depth int)
	// floats is empty unless some of the transforms are in floating point.
	floats floatKernels
	// paired is nil unless the smallest primes have transforms of their own.
	paired *pairedKernels
	// mix is nil unless they also have a blocked product.
	mix *mixKernels
}

var portable = &Set{
	name:       "portable",
	transforms: func(uint64) *transforms { return nil },
	sums:       func(uint64, int) *sums { return nil },
}

// Name returns the name by which HECC_KERNELS selects the set.
func (s *Set) Name() string { return s.name }

// Sets returns the sets that this CPU can run, fastest first. The last is the portable one.
func Sets() []*Set { return append(vectorSets(), portable) }

// Selected returns the set that HECC_KERNELS names, or the fastest if it is empty. With an error it
// returns the portable set.
var Selected = sync.OnceValues(func() (*Set, error) { return find(os.Getenv("HECC_KERNELS")) })

func find(name string) (*Set, error) {
	var names []string
	for _, s := range Sets() {
		if name == "" || name == s.name {
			return s, nil
		}
		names = append(names, s.name)
	}
	return portable, hint.Add(fmt.Errorf("HECC_KERNELS is %q, which names no kernels that this build can run on this CPU", name),
		"unset it, or choose from: %s", strings.Join(names, ", "))
}

// unroll is the number of registers of a vector that a kernel's loop handles at once.
const unroll = 4

// fits reports whether the set's vector kernels can take n residues.
func (s *Set) fits(n int) bool { return s.lanes > 0 && n > 0 && n&(unroll*s.lanes-1) == 0 }

// address returns where x starts, once it is known to hold n elements. For a nil x it is nil.
func address[T any](x []T, n int) *T {
	if x == nil {
		return nil
	}
	_ = x[n-1]
	return &x[0]
}

// addresses is address for a list of vectors.
func addresses(x [][]uint64, n int) *[]uint64 {
	for _, row := range x {
		_ = row[n-1]
	}
	return &x[0]
}
