package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vec is a register of 64-bit lanes.
type vec = reg.VecVirtual

// isa hides the differences between AVX2 and AVX-512. Its operations return new registers.
type isa struct {
	name   string
	lanes  int
	tables map[string]Mem
}

func newISA(name string, lanes int) *isa { return &isa{name, lanes, map[string]Mem{}} }

func (s *isa) avx512() bool { return s.lanes == 8 }
func (s *isa) bytes() int   { return 8 * s.lanes }
func (s *isa) stages() int  { return bits.Len(uint(s.lanes)) }

func (s *isa) vec() vec {
	if s.avx512() {
		return ZMM()
	}
	return YMM()
}

// function begins a kernel.
func (s *isa) function(name, signature string) {
	TEXT(s.name+name, NOSPLIT, "func("+signature+")")
	Pragma("noescape")
}

func end() {
	VZEROUPPER()
	RET()
}

func argument(name string) reg.GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

func argumentAt(name string) Mem {
	b, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

func copyOf(x reg.Register) reg.GPVirtual {
	r := GP64()
	MOVQ(x, r)
	return r
}

// table returns read-only words. It appends them to the file without leaving the current kernel.
func (s *isa) table(words ...uint64) Mem {
	key := fmt.Sprint(words)
	if _, ok := s.tables[key]; !ok {
		s.tables[key] = GLOBL(fmt.Sprintf("%sTable%d", s.name, len(s.tables)), RODATA|NOPTR)
		for i, word := range words {
			DATA(8*i, U64(word))
		}
	}
	return s.tables[key]
}

func (s *isa) move(from, to Op) {
	if s.avx512() {
		VMOVDQU64(from, to)
	} else {
		VMOVDQU(from, to)
	}
}

// load also copies a register.
func (s *isa) load(from Op) vec {
	v := s.vec()
	s.move(from, v)
	return v
}

// apply emits an instruction on the sources in Intel's order.
func (s *isa) apply(instruction func(...Op), sources ...Op) vec {
	v := s.vec()
	operands := []Op{v}
	for _, source := range sources {
		operands = append([]Op{source}, operands...)
	}
	instruction(operands...)
	return v
}

func three(instruction func(a, b, c Op)) func(...Op) {
	return func(o ...Op) { instruction(o[0], o[1], o[2]) }
}

func four(instruction func(a, b, c, d Op)) func(...Op) {
	return func(o ...Op) { instruction(o[0], o[1], o[2], o[3]) }
}

func (s *isa) broadcast(from Mem) vec      { return s.apply(VPBROADCASTQ, from) }
func (s *isa) word(w uint64) vec           { return s.broadcast(s.table(w)) }
func (s *isa) add(x, y Op) vec             { return s.apply(VPADDQ, x, y) }
func (s *isa) sub(x, y Op) vec             { return s.apply(VPSUBQ, x, y) }
func (s *isa) shiftLeft(x vec, n int) vec  { return s.apply(VPSLLQ, x, U8(n)) }
func (s *isa) shiftRight(x vec, n int) vec { return s.apply(VPSRLQ, x, U8(n)) }

// mul32 multiplies the low halves of the lanes.
func (s *isa) mul32(x, y Op) vec { return s.apply(VPMULUDQ, x, y) }

func (s *isa) and(x, y Op) vec {
	if s.avx512() {
		return s.apply(VPANDQ, x, y)
	}
	return s.apply(three(VPAND), x, y)
}

// ifNegative picks by the sign of test. It is for AVX2.
func (s *isa) ifNegative(test, then, otherwise vec) vec {
	return s.apply(four(VBLENDVPD), otherwise, then, test)
}

// below maps [0, 2·bound) to [0, bound), for a bound of at most 2^63.
func (s *isa) below(x, bound vec) vec {
	less := s.sub(x, bound)
	if s.avx512() {
		return s.apply(VPMINUQ, x, less)
	}
	return s.ifNegative(less, x, less)
}

// broadcast128 repeats two words through a register.
func (s *isa) broadcast128(from Mem) vec {
	v := s.vec()
	if s.avx512() {
		VBROADCASTI32X4(from, v)
	} else {
		VBROADCASTI128(from, v)
	}
	return v
}

// regroup rearranges two registers that hold one node, so that the pairs of the next stage face
// each other. Step 1 follows the node's own stage, and the last step restores the natural order.
func (s *isa) regroup(step int, x, y vec, undo bool) (vec, vec) {
	if s.avx512() {
		first, second := s.table(0, 8, 1, 9, 2, 10, 3, 11), s.table(4, 12, 5, 13, 6, 14, 7, 15)
		if undo {
			first, second = s.table(0, 2, 4, 6, 8, 10, 12, 14), s.table(1, 3, 5, 7, 9, 11, 13, 15)
		}
		a, b := s.load(first), s.load(second)
		VPERMI2Q(y, x, a)
		VPERMI2Q(y, x, b)
		return a, b
	}
	switch {
	case step == 1:
		return s.apply(four(VPERM2I128), x, y, U8(0x20)), s.apply(four(VPERM2I128), x, y, U8(0x31))
	case step == 2:
		return s.apply(VPUNPCKLQDQ, x, y), s.apply(VPUNPCKHQDQ, x, y)
	case undo:
		x, y = s.regroup(1, x, y, true)
		return s.regroup(2, x, y, true)
	default:
		x, y = s.regroup(2, x, y, false)
		return s.regroup(1, x, y, false)
	}
}

// spread loads the 2^step twiddles of a stage into the lanes where regroup has put their pairs.
func (s *isa) spread(step int, from Mem) vec {
	switch {
	case step == 0:
		return s.broadcast(from)
	case 1<<step == s.lanes:
		return s.load(from)
	case step == 2:
		return s.apply(VBROADCASTI64X4, from)
	case s.avx512():
		return s.broadcast128(from)
	default:
		return s.apply(VPERMILPD, s.broadcast128(from), U8(0b1100))
	}
}
