package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// accumulator is the arithmetic of a sum of products that is reduced once.
type accumulator interface {
	begin()
	// start takes over the register of a residue.
	start(x vec) []vec
	operand(x vec, weight bool) []vec
	add(sum, x, w []vec)
	finisher(c constants) func(sum []vec) vec
}

// sums writes the kernels of one accumulator. Each keeps several sums going, to hide latency.
type sums struct {
	*isa
	class string
	// entry is the size in bytes of a matrix's residue.
	entry int
	a     accumulator
	// width is how many sums the registers can hold: 2 or 4.
	width int
}

const (
	unroll      = 4
	block       = 8
	line        = 64
	sliceHeader = 24
	// How many bytes ahead to prefetch in a vector, in a matrix of diagonals and in a key.
	vectorAhead   = 512
	diagonalAhead = 3072
	keyAhead      = 1024

	matrixSignature = "dst, add [4]*uint64, x *[]uint64, terms, offset, stride, n int, " +
		"w *uint64, pitch, at, repeat int, spread *uint32, c *uint64, pivot uint64"
)

func (k sums) all() {
	k.combine()
	k.products()
	k.matrices()
}

func (k sums) matrices() {
	if k.width == 4 {
		k.rows("FourByOne", 4)
	}
	k.rows("TwoByOne", 2)
	k.pairs()
}

// columns runs body for i from 0 to n in steps, and ends the kernel.
func columns(step int, body func(i reg.Register)) {
	i := GP64()
	XORQ(i, i)
	Label("column")
	body(i)
	ADDQ(U8(step), i)
	CMPQ(i, argumentAt("n"))
	JB(LabelRef("column"))
	end()
}

// terms runs body on the address of each slice in x.
func terms(body func(x reg.Register)) {
	header, left, x := argument("x"), argument("terms"), GP64()
	Label("term")
	MOVQ(Mem{Base: header}, x)
	body(x)
	ADDQ(U8(sliceHeader), header)
	DECQ(left)
	JNZ(LabelRef("term"))
}

// at addresses register number u from element i of a vector.
func (s *isa) at(base, i reg.Register, u int) Mem {
	return Mem{Base: base, Index: i, Scale: 8, Disp: u * s.bytes()}
}

func (s *isa) prefetch(from Mem, registers int) {
	for offset := 0; offset < registers*s.bytes(); offset += line {
		PREFETCHT0(from.Offset(vectorAhead + offset))
	}
}

// start begins count sums with the registers from element i of add, or with a constant if add is nil.
func (k sums) start(add, i reg.Register, count int, constant Mem, label string) (all [][]vec) {
	values := make([]vec, count)
	for u := range values {
		values[u] = k.broadcast(constant)
	}
	TESTQ(add, add)
	JZ(LabelRef(label))
	for u, v := range values {
		k.move(k.at(add, i, u), v)
	}
	Label(label)
	for _, v := range values {
		all = append(all, k.a.start(v))
	}
	return all
}

// vectors writes a kernel that sums over x, with the weights that next gives for each term.
func (k sums) vectors(name, weights string, reset func(), next func(i reg.Register) func(u int) []vec) {
	k.function(k.class+name, "dst, add *uint64, constant uint64, "+weights+", terms, n int, c *uint64, pivot uint64")
	k.a.begin()
	c, dst, add := loadConstants(), argument("dst"), argument("add")
	columns(k.width*k.lanes, func(i reg.Register) {
		all := k.start(add, i, k.width, argumentAt("constant"), "started")
		reset()
		terms(func(x reg.Register) {
			weight := next(i)
			k.prefetch(k.at(x, i, 0), k.width)
			for u, sum := range all {
				k.a.add(sum, k.a.operand(k.load(k.at(x, i, u)), false), weight(u))
			}
		})
		finish := k.a.finisher(c)
		for u, sum := range all {
			k.move(finish(sum), k.at(dst, i, u))
		}
	})
}

func (k sums) combine() {
	var weights reg.Register
	k.vectors("Combine", "x *[]uint64, weights *uint64", func() { weights = argument("weights") },
		func(reg.Register) func(int) []vec {
			w := k.a.operand(k.broadcast(Mem{Base: weights}), true)
			ADDQ(U8(8), weights)
			return func(int) []vec { return w }
		})
}

func (k sums) products() {
	var header reg.Register
	k.vectors("Products", "x, y *[]uint64", func() { header = argument("y") },
		func(i reg.Register) func(int) []vec {
			y := GP64()
			MOVQ(Mem{Base: header}, y)
			ADDQ(U8(sliceHeader), header)
			return func(u int) []vec { return k.a.operand(k.load(k.at(y, i, u)), true) }
		})
}

func element(name string, r int) reg.Register { return Load(Param(name).Index(r), GP64()) }

// entries returns the address of the first row's stored residue for column at+i.
func (k sums) entries(i reg.Register) reg.Register {
	column := argument("at")
	ADDQ(i, column)
	SHRXQ(argument("repeat"), column, column)
	address := copyOf(column)
	SHRQ(U8(3), address)
	IMULQ(argument("pitch"), address)
	ADDQ(argument("w"), address)
	ANDQ(U8(block-1), column)
	LEAQ(Mem{Base: address, Index: column, Scale: uint8(k.entry)}, address)
	return address
}

// rows multiplies count vectors by each row of a matrix whose residues may repeat.
func (k sums) rows(name string, count int) {
	k.function(k.class+name, matrixSignature)
	k.a.begin()
	c, stride, stride3 := loadConstants(), argument("stride"), GP64()
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, stride3)
	expand := k.expander(k.load(Mem{Base: argument("spread")}))
	stride2 := GP64()
	LEAQ(Mem{Base: stride, Index: stride, Scale: 1}, stride2)
	columns(k.lanes, func(i reg.Register) {
		var all [][]vec
		for r := range count {
			all = append(all, k.start(element("add", r), i, 1, k.table(0), fmt.Sprint("started", r))...)
		}
		w, offset := k.entries(i), argument("offset")
		ADDQ(i, offset)
		terms(func(x reg.Register) {
			weight := k.a.operand(expand(Mem{Base: w}), true)
			PREFETCHT0(Mem{Base: w, Disp: diagonalAhead})
			ADDQ(U8(block*k.entry), w)
			LEAQ(k.at(x, offset, 0), x)
			for r, row := range []Mem{{Base: x}, k.at(x, stride, 0), k.at(x, stride2, 0), k.at(x, stride3, 0)}[:count] {
				k.a.add(all[r], k.a.operand(k.load(row), false), weight)
			}
		})
		finish := k.a.finisher(c)
		for r, sum := range all {
			k.move(finish(sum), k.at(element("dst", r), i, 0))
		}
	})
}

// expander returns a loader that puts stored residues in the lanes that spread names. In AVX2 it
// leaves junk above a 32-bit residue, which mul32 ignores.
func (k sums) expander(spread vec) func(from Mem) vec {
	switch {
	case k.entry == 8:
		return func(from Mem) vec { return k.apply(VPERMD, spread, from) }
	case k.avx512():
		lowHalves, bits := K(), GP32()
		MOVL(U32(0x5555), bits)
		KMOVW(bits, lowHalves)
		return func(from Mem) vec {
			v := k.vec()
			VPERMD_Z(k.apply(VBROADCASTI64X4, from), spread, lowHalves, v)
			return v
		}
	default:
		return func(from Mem) vec { return k.apply(VPERMILPS, k.broadcast128(from), spread) }
	}
}

// pairs multiplies each vector by two rows of a matrix without repeats.
func (k sums) pairs() {
	k.function(k.class+"OneByTwo", matrixSignature)
	k.a.begin()
	c, pitch, row := loadConstants(), argument("pitch"), block*k.entry
	count := k.width / 2
	// The AVX2 kernels take for their stride how many bytes on lie the entries to prefetch.
	var ahead reg.Register
	if !k.avx512() {
		ahead = argument("stride")
	}
	columns(count*k.lanes, func(i reg.Register) {
		all := [2][][]vec{
			k.start(element("add", 0), i, count, k.table(0), "started0"),
			k.start(element("add", 1), i, count, k.table(0), "started1"),
		}
		w, offset := k.entries(i), argument("offset")
		ADDQ(i, offset)
		places := [2]Mem{{Base: w}, {Base: w, Disp: k.lanes * k.entry}}
		if k.lanes == block {
			places[1] = Mem{Base: w, Index: pitch, Scale: 1}
		}
		terms(func(x reg.Register) {
			if k.avx512() {
				k.prefetch(k.at(x, offset, 0), count)
			}
			for u, place := range places[:count] {
				digit := k.a.operand(k.load(k.at(x, offset, u)), false)
				for r := range all {
					from := place.Offset(r * row)
					if u*k.lanes%block == 0 && r*row%line == 0 {
						next := from.Offset(keyAhead)
						if ahead != nil {
							next = Mem{Base: w, Index: ahead, Scale: 1, Disp: from.Disp}
						}
						PREFETCHT0(next)
					}
					k.a.add(all[r][u], digit, k.a.operand(k.entriesAt(from), true))
				}
			}
			ADDQ(U32(2*row), w)
		})
		finish := k.a.finisher(c)
		for r := range all {
			dst := element("dst", r)
			for u, sum := range all[r] {
				k.move(finish(sum), k.at(dst, i, u))
			}
		}
	})
}

func (k sums) entriesAt(from Mem) vec {
	if k.entry == 4 {
		return k.apply(VPMOVZXDQ, from)
	}
	return k.load(from)
}
