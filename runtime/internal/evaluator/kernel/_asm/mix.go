package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// mix multiplies eight columns by four rows of constants, for q < 2^30. A word of the panel holds the residues of two
// columns that are four apart. A sum's high half stays under 2q, and eight more products leave it under 4q.
func mix(s *isa) {
	const rows, run, entry = 4, 8, 4
	s.function("Mix", "dst *[4]*uint64, at int, panel *uint64, weights *uint32, terms int, c *uint64")
	c, panel, weights, left := loadConstants(), argument("panel"), argument("weights"), argument("terms")
	twoQ := s.shiftLeft(s.broadcast(c.q()), 33)
	var sums [rows][2]vec
	for r := range sums {
		sums[r] = [2]vec{s.word(0), s.word(0)}
	}
	Label("run")
	for t := range run {
		x := [2]vec{s.load(Mem{Base: panel, Disp: t * s.bytes()})}
		x[1] = s.apply(VMOVSHDUP, Mem{Base: panel, Disp: t * s.bytes()})
		for r, pair := range sums {
			w := s.apply(VPBROADCASTD, Mem{Base: weights, Disp: (t*rows + r) * entry})
			for h, sum := range pair {
				VPADDQ(s.mul32(x[h], w), sum, sum)
			}
		}
	}
	for _, pair := range sums {
		for _, sum := range pair {
			VPMINUD(s.apply(VPSUBD, sum, twoQ), sum, sum)
		}
	}
	ADDQ(U32(run*s.bytes()), panel)
	ADDQ(U32(run*rows*entry), weights)
	SUBQ(U8(run), left)
	JNZ(LabelRef("run"))

	reduce, dst, at := (&halfWordSum{isa: s}).wordReducer(c), argument("dst"), argument("at")
	for r, pair := range sums {
		row := GP64()
		MOVQ(Mem{Base: dst, Disp: 8 * r}, row)
		for h, sum := range pair {
			s.move(reduce([]vec{sum}), s.at(row, at, h))
		}
	}
	end()
}

// mixPanels packs 64 columns of each vector into eight panels, which lie pitch bytes apart. The vectors lie far from each other, so it
// prefetches a later one.
func mixPanels(s *isa) {
	const panels, ahead = 8, 4
	s.function("MixPanels", "dst *uint64, pitch int, x *[]uint64, terms, at int")
	dst, pitch, header, left, at := argument("dst"), argument("pitch"), argument("x"), argument("terms"), argument("at")
	Label("term")
	x, later, to := GP64(), GP64(), copyOf(dst)
	MOVQ(Mem{Base: header}, x)
	LEAQ(Mem{Base: header, Disp: ahead * sliceHeader}, later)
	CMPQ(left, U8(ahead))
	CMOVQLS(header, later)
	MOVQ(Mem{Base: later}, later)
	for panel := range panels {
		PREFETCHT0(s.at(later, at, 2*panel))
		s.move(s.add(s.shiftLeft(s.load(s.at(x, at, 2*panel+1)), 32), s.at(x, at, 2*panel)), Mem{Base: to})
		ADDQ(pitch, to)
	}
	ADDQ(U8(s.bytes()), dst)
	ADDQ(U8(sliceHeader), header)
	DECQ(left)
	JNZ(LabelRef("term"))
	end()
}
