//go:build !purego

package kernel

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

func vectorSets() []*Set {
	var sets []*Set
	x := &cpu.X86
	if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512IFMA && x.HasBMI2 {
		sets = append(sets, ifma)
	}
	if x.HasAVX2 && x.HasFMA && x.HasBMI2 {
		sets = append(sets, avx2)
	}
	return sets
}

// byClass returns the choice among the transforms of a set.
func byClass(loose, tight, wide *transforms) func(q uint64) *transforms {
	return func(q uint64) *transforms {
		switch size := bits.Len64(q); {
		case size <= looseBits:
			return loose
		case size <= narrowBits:
			return tight
		default:
			return wide
		}
	}
}

var ifma = &Set{
	name: "avx512ifma", lanes: 8, add: ifmaAdd, lift: ifmaLift, wraps: ifmaWraps, permute: ifmaPermute, realTile: avx2RealTile,
	transforms: byClass(
		&transforms{
			forward:      direction{ifmaLooseForwardOuter, ifmaLooseForwardTwo, ifmaLooseForwardOne, ifmaLooseForwardLeaves},
			inverse:      ifmaInverse,
			quotientBits: 52,
		},
		&transforms{
			forward:      direction{ifmaTightForwardOuter, ifmaTightForwardTwo, ifmaTightForwardOne, ifmaTightForwardLeaves},
			inverse:      ifmaInverse,
			quotientBits: 52,
		},
		&transforms{
			forward:      direction{ifmaWideForwardOuter, ifmaWideForwardTwo, ifmaWideForwardOne, ifmaWideForwardLeaves},
			inverse:      direction{ifmaWideInverseOuter, ifmaWideInverseTwo, ifmaWideInverseOne, ifmaWideInverseLeaves},
			quotientBits: 64,
		}),
	sums: func(q uint64, sourceBits int) *sums {
		switch size := bits.Len64(q); {
		case size > narrowBits && sourceBits > narrowBits:
			return ifmaWide
		case size > narrowBits:
			return ifmaToWide
		case sourceBits > narrowBits:
			return ifmaFromWide
		case size > smallBits:
			return ifmaNarrow
		default:
			return ifmaSmall
		}
	},
}

// ifmaTerms keeps a digit, which gains up to three halves of 52 bits a term, within its word.
const ifmaTerms = 1024

func ifmaWideTerms(int) int { return ifmaTerms }

// ifmaNarrowTerms also keeps the whole sum within two digits.
func ifmaNarrowTerms(bits int) int { return 1<<min(104-2*bits, 10) - 1 }

var (
	ifmaInverse = direction{ifmaTightInverseOuter, ifmaTightInverseTwo, ifmaTightInverseOne, ifmaTightInverseLeaves}

	ifmaSmall    = &sums{ifmaNarrowTerms, ifmaNarrowCombine, ifmaNarrowProducts, ifmaSmallFourByOne, ifmaSmallTwoByOne, ifmaSmallOneByTwo}
	ifmaNarrow   = &sums{ifmaNarrowTerms, ifmaNarrowCombine, ifmaNarrowProducts, ifmaNarrowFourByOne, ifmaNarrowTwoByOne, ifmaNarrowOneByTwo}
	ifmaWide     = &sums{ifmaWideTerms, ifmaWideCombine, ifmaWideProducts, ifmaWideFourByOne, ifmaWideTwoByOne, ifmaWideOneByTwo}
	ifmaToWide   = &sums{terms: ifmaWideTerms, combine: ifmaToWideCombine}
	ifmaFromWide = &sums{terms: ifmaWideTerms, combine: ifmaFromWideCombine}
)

var avx2 = &Set{
	name: "avx2", lanes: 4, add: avx2Add, lift: avx2Lift, wraps: avx2Wraps, permute: avx2Permute, realTile: avx2RealTile,
	floats: floatKernels{avx2Floats, avx2Extend},
	mix:    &mixKernels{avx2MixPanels, avx2Mix},
	paired: &pairedKernels{
		forward:      direction{nil, avx2PairedForwardTwo, avx2PairedForwardOne, avx2PairedForwardLeaves},
		inverse:      direction{nil, avx2PairedInverseTwo, avx2PairedInverseOne, avx2PairedInverseLeaves},
		fromResidues: avx2PairedFromResidues, fromFloats: avx2PairedFromFloats, toResidues: avx2PairedToResidues,
	},
	transforms: byClass(
		&transforms{
			forward: direction{avx2LooseForwardOuter, avx2LooseForwardTwo, avx2LooseForwardOne, avx2LooseForwardLeaves},
			inverse: direction{avx2LooseInverseOuter, avx2LooseInverseTwo, avx2LooseInverseOne, avx2LooseInverseLeaves},
			float:   true,
			short: &transforms{
				forward: direction{avx2ShortForwardOuter, avx2ShortForwardTwo, avx2ShortForwardOne, avx2ShortForwardLeaves},
				inverse: direction{avx2ShortInverseOuter, avx2ShortInverseTwo, avx2ShortInverseOne, avx2ShortInverseLeaves},
			},
		},
		&transforms{
			forward: direction{avx2TightForwardOuter, avx2TightForwardTwo, avx2TightForwardOne, avx2TightForwardLeaves},
			inverse: direction{avx2TightInverseOuter, avx2TightInverseTwo, avx2TightInverseOne, avx2TightInverseLeaves},
			float:   true,
		},
		&transforms{
			forward:      direction{avx2WideForwardOuter, avx2WideForwardTwo, avx2WideForwardOne, avx2WideForwardLeaves},
			inverse:      direction{avx2WideInverseOuter, avx2WideInverseTwo, avx2WideInverseOne, avx2WideInverseLeaves},
			quotientBits: 64,
		}),
	sums: func(q uint64, sourceBits int) *sums {
		switch size := max(bits.Len64(q), sourceBits); {
		case size <= tinyBits && bits.Len64(q) >= 16:
			return avx2Tiny
		case size <= smallBits:
			return avx2Small
		case size <= narrowBits:
			return avx2Narrow
		default:
			return avx2Wide
		}
	},
}

var (
	// The sum must fit a word.
	avx2Tiny = &sums{
		func(bits int) int { return 1<<min(64-2*bits, 16) - 1 },
		avx2TinyCombine, avx2TinyProducts, avx2TinyFourByOne, avx2TinyTwoByOne, avx2TinyOneByTwo,
	}
	// The sums of the halves must fit a float64.
	avx2Small = &sums{
		func(int) int { return 1 << 16 },
		avx2SmallCombine, avx2SmallProducts, avx2SmallFourByOne, avx2SmallTwoByOne, avx2SmallOneByTwo,
	}
	// The low part gains up to 2^bits a term. It must stay exact with its start, and with the 2.5q
	// that is left of the high part.
	avx2Narrow = &sums{
		func(bits int) int { return 1<<(53-bits) - 4 },
		avx2NarrowCombine, avx2NarrowProducts, avx2NarrowFourByOne, avx2NarrowTwoByOne, avx2NarrowOneByTwo,
	}
	avx2Wide = &sums{func(int) int { return portableTerms }, avx2WideCombine, avx2WideProducts, nil, avx2WideTwoByOne, avx2WideOneByTwo}
)
