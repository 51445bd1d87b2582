package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// realTile adds a product of real matrices to a tile of six rows and two registers. Its twelve sums
// hide the latency of two multipliers, and leave four registers for the operands.
func realTile() {
	const rows, halves, registerBytes = 6, 2, 32
	TEXT("avx2RealTile", NOSPLIT, "func(dst *float64, dstStride int, a *float64, aStride int, panel *float64, depth int)")
	Pragma("noescape")
	// rowsOf returns two pointers, from which addressing modes reach all six rows.
	rowsOf := func(pointer, stride string) (bases [2]reg.Register, row func(i int) Mem) {
		step := Load(Param(stride), GP64())
		SHLQ(Imm(3), step)
		bases = [2]reg.Register{Load(Param(pointer), GP64()), GP64()}
		LEAQ(Mem{Base: bases[0], Index: step, Scale: 2}, bases[1])
		ADDQ(step, bases[1])
		return bases, func(i int) Mem {
			if i%3 == 0 {
				return Mem{Base: bases[i/3]}
			}
			return Mem{Base: bases[i/3], Index: step, Scale: uint8(i % 3)}
		}
	}
	_, dst := rowsOf("dst", "dstStride")
	bases, a := rowsOf("a", "aStride")
	panel, depth := Load(Param("panel"), GP64()), Load(Param("depth"), GP64())
	var sums [rows][halves]reg.VecVirtual
	for i := range sums {
		PREFETCHT0(dst(i))
		for h := range halves {
			sums[i][h] = YMM()
			VXORPD(sums[i][h], sums[i][h], sums[i][h])
		}
	}

	Label("term")
	var b [halves]reg.VecVirtual
	for h := range b {
		b[h] = YMM()
		VMOVUPD(Mem{Base: panel, Disp: h * registerBytes}, b[h])
	}
	for i := range sums {
		factor := YMM()
		VBROADCASTSD(a(i), factor)
		for h := range b {
			VFMADD231PD(b[h], factor, sums[i][h])
		}
	}
	ADDQ(Imm(halves*registerBytes), panel)
	ADDQ(Imm(8), bases[0])
	ADDQ(Imm(8), bases[1])
	DECQ(depth)
	JNZ(LabelRef("term"))

	for i := range sums {
		for h, sum := range sums[i] {
			VADDPD(dst(i).Offset(h*registerBytes), sum, sum)
			VMOVUPD(sum, dst(i).Offset(h*registerBytes))
		}
	}
	VZEROUPPER()
	RET()
}
