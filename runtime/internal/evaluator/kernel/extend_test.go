package kernel

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"
)

func residues(integers []*big.Int, q uint64) []uint64 {
	x := make([]uint64, len(integers))
	for i, v := range integers {
		x[i] = new(big.Int).Mod(v, new(big.Int).SetUint64(q)).Uint64()
	}
	return x
}

func TestExtensionGivesTheCentredInteger(t *testing.T) {
	checkExtensions(t, 256, [][]int{
		{20}, {33}, {50}, {52}, {61}, {30, 26}, {36, 30, 30}, {49, 49}, {50, 50, 50}, {50, 50, 50, 50, 50},
		slices.Repeat([]int{49}, 7), slices.Repeat([]int{31}, 12), {51, 40}, {61, 61, 40, 61, 56},
	})
}

func TestExtensionInBlocks(t *testing.T) {
	defer func(words int) { blockedWords = words }(blockedWords)
	blockedWords = 0
	checkExtensions(t, 1<<13, [][]int{slices.Repeat([]int{46}, 10), {33, 35, 53, 47, 50, 61}})
}

func checkExtensions(t *testing.T, n int, sourceSizes [][]int) {
	t.Helper()
	var targets []*ring.SubRing
	for _, size := range sizes {
		targets = append(targets, newRing(t, n, size, 0))
	}
	random := rand.New(rand.NewPCG(5, 6))
	for _, from := range sourceSizes {
		var sources []*ring.SubRing
		product := big.NewInt(1)
		for i, size := range from {
			sources = append(sources, newRing(t, n, size, 1+i))
			product.Mul(product, new(big.Int).SetUint64(sources[i].Modulus))
		}
		// These come as near to ±F/2 as is promised to be exact.
		edge := new(big.Int).Rsh(product, 1)
		if len(from) > 1 {
			edge.Sub(edge, new(big.Int).Rsh(product, 23))
		}
		integers := []*big.Int{big.NewInt(0), big.NewInt(1), big.NewInt(-1), edge, new(big.Int).Neg(edge)}
		// This one makes every term of the sum its greatest.
		greatest := new(big.Int)
		for _, r := range sources {
			greatest.Sub(greatest, new(big.Int).Div(product, new(big.Int).SetUint64(r.Modulus)))
		}
		integers = append(integers, greatest)
		for len(integers) < n {
			v := new(big.Int).Mul(edge, big.NewInt(int64(random.Uint64())))
			integers = append(integers, v.Rsh(v, 63))
		}
		eachSet(t, func(t *testing.T, set *Set) {
			moduli := func(rings []*ring.SubRing) (all []*Modulus) {
				for _, r := range rings {
					all = append(all, NewModulus(set, r))
				}
				return all
			}
			// The first few all read floats, if any does.
			for _, targets := range [][]*ring.SubRing{targets[:slices.Index(sizes, looseBits)+1], targets} {
				e := NewExtension(moduli(sources), moduli(targets))
				rows, got := patterns()["random"].vectors(e.Rows(), n, 1<<63), make([]uint64, n)
				for i, r := range sources {
					e.Split(rows, i, lattigoNTT(r, residues(integers, r.Modulus)))
				}
				if blocked := e.Parts() > 1; blocked != (blockedWords == 0 && set != portable) {
					t.Errorf("%v has %d parts", from, e.Parts())
				}
				for part := range e.Parts() {
					e.Count(rows, part)
				}
				for j, r := range targets {
					e.Extend(got, rows, j)
					expect(t, fmt.Sprint(from, " to ", sizes[j]), got, lattigoNTT(r, residues(integers, r.Modulus)))
				}
			}
		})
	}
}
