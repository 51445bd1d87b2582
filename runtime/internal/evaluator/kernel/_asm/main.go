// Command _asm generates the vector kernels. Each kernel is written once, over an instruction set
// and an arithmetic.
package main

import (
	"flag"
	"log"
	"os"
	"regexp"

	. "github.com/mmcloughlin/avo/build"
)

// evexOnly matches the 256-bit registers that a CPU without AVX-512 lacks. avo hands them out when
// the first sixteen are taken.
var evexOnly = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

func main() {
	name := flag.String("set", "", "the instruction set: avx2 or ifma; or real, for the product of floats")
	flag.Parse()
	ConstraintExpr("!purego")
	switch *name {
	case "avx2":
		generateAVX2()
	case "ifma":
		generateIFMA()
	case "real":
		realTile()
	default:
		log.Fatalf("unknown set %q", *name)
	}
	Generate()
	if *name != "ifma" {
		text, err := os.ReadFile("../" + *name + "_amd64.s")
		if err != nil {
			log.Fatal(err)
		}
		if register := evexOnly.Find(text); register != nil {
			log.Fatalf("a kernel needs more than 16 registers, and uses %s", register)
		}
	}
}

var both = []string{"Forward", "Inverse"}

func generateAVX2() {
	s := newISA("avx2", 4)
	elementwise(s)
	floatExtension(s)
	pairedRoots(s)
	mix(s)
	mixPanels(s)
	transforms(s, "Paired", shape{2, 4}, func(c constants) butterflies { return newPaired(s, c) }, both...)
	transforms(s, "Short", shape{2, 4}, func(c constants) butterflies { return newShort(s, c) }, both...)
	transforms(s, "Loose", shape{2, 4}, func(c constants) butterflies { return newFloats(s, c, false) }, both...)
	transforms(s, "Tight", shape{2, 4}, func(c constants) butterflies { return newFloats(s, c, true) }, both...)
	transforms(s, "Wide", shape{1, 2}, func(c constants) butterflies { return newWide(s, c) }, both...)
	for _, k := range []sums{
		{s, "Tiny", 4, &halfWordSum{isa: s}, 4},
		{s, "Small", 4, &halfWordSum{isa: s, carries: true}, 4},
		{s, "Narrow", 8, &floatSum{isa: s}, 4},
		{s, "Wide", 8, &wideSum{isa: s}, 2},
	} {
		k.all()
	}
}

func generateIFMA() {
	s := newISA("ifma", 8)
	elementwise(s)
	transforms(s, "Loose", shape{2, 4}, func(c constants) butterflies { return newLoose(s, c) }, "Forward")
	transforms(s, "Tight", shape{2, 4}, func(c constants) butterflies { return newNarrow(s, c) }, both...)
	transforms(s, "Wide", shape{2, 4}, func(c constants) butterflies { return newWide(s, c) }, both...)
	sums{s, "Small", 4, &ifmaSum{isa: s}, 4}.matrices()
	sums{s, "Narrow", 8, &ifmaSum{isa: s}, 4}.all()
	sums{s, "Wide", 8, &ifmaSum{isa: s, wideX: true, wideW: true}, 4}.all()
	sums{s, "FromWide", 8, &ifmaSum{isa: s, wideX: true}, 4}.combine()
	sums{s, "ToWide", 8, &ifmaSum{isa: s, wideW: true}, 4}.combine()
}
