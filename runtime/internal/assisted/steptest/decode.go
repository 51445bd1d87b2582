//go:build linux && amd64 && !race

package steptest

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// operand names the registers behind a memory address, by their numbers in the encoding. A
// displacement is the same in every run, so it is left out.
type operand struct{ base, index, scale int }

const (
	noRegister    = 16
	rsp, rsi, rdi = 4, 6, 7
)

var noOperand = operand{noRegister, noRegister, 0}

// flow says where control goes after an instruction.
type flow int

const (
	straight flow = iota
	// jumps is a jump by a fixed distance, which may have a condition.
	jumps
	// leaves is a call, a return, or a jump through a register or memory.
	leaves
)

// always stands beside the 16 conditions of the encoding.
const always = 16

// decoded is what the tracer needs of an instruction. The length is 0 where the decoder leaves it open.
type decoded struct {
	operand
	flow                        flow
	length, distance, condition int
	// repeats says that the instruction covers as much memory as RCX says.
	repeats bool
}

// taken reports whether a jump's condition holds.
func (d *decoded) taken(flags uint64) bool {
	set := func(bit int) bool { return flags>>bit&1 == 1 }
	carry, parity, zero, sign, overflow := set(0), set(2), set(6), set(7), set(11)
	less := sign != overflow
	return [...]bool{overflow, carry, zero, carry || zero, sign, parity, less, less || zero, true}[d.condition/2] != (d.condition%2 == 1)
}

// address returns a number that differs if the memory does.
func (d *decoded) address(r *unix.PtraceRegs) uint64 {
	values := [...]uint64{
		r.Rax, r.Rcx, r.Rdx, r.Rbx, r.Rsp, r.Rbp, r.Rsi, r.Rdi,
		r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, noRegister: 0,
	}
	address := values[d.base] + values[d.index]<<d.scale
	if d.repeats {
		address += r.Rcx << 40
	}
	return address
}

// The opcode maps, numbered as a VEX prefix does.
const (
	mapPlain = iota
	map0F
	map0F38
	map0F3A
)

// decode reads the x86-64 instruction with which code starts.
func decode(code []byte) decoded {
	whole := len(code)
	for bytes.IndexByte([]byte{0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3}, code[0]) >= 0 {
		code = code[1:]
	}
	// The two low bits of extension are the fourth bits of the base and of the index.
	var extension byte
	if code[0]&0xf0 == 0x40 {
		extension, code = code[0], code[1:]
	}
	table := byte(mapPlain)
	switch {
	case code[0] == 0xc5:
		table, code = map0F, code[2:]
	case code[0] == 0xc4:
		table, extension, code = code[1]&0x1f, ^code[1]>>5, code[3:]
	case code[0] == 0x62:
		table, extension, code = code[1]&7, ^code[1]>>5, code[4:]
	case code[0] == 0x0f && code[1] == 0x38:
		table, code = map0F38, code[2:]
	case code[0] == 0x0f && code[1] == 0x3a:
		table, code = map0F3A, code[2:]
	case code[0] == 0x0f:
		table, code = map0F, code[1:]
	}

	d, opcode, length := decoded{operand: noOperand, condition: always}, code[0], whole-len(code)+1
	if touchesOperand(table, opcode) {
		// A gather's index is a vector, which is not followed.
		d.operand = decodeOperand(code[1:], extension, table == map0F38 && (opcode&^3 == 0x90 || opcode&^3 == 0xa0))
	}
	if table == mapPlain && opcode&0xf0 == 0x70 || table == map0F && opcode&0xf0 == 0x80 {
		d.condition = int(opcode & 15)
	}
	switch {
	case table == map0F && d.condition != always, table == mapPlain && opcode == 0xe9:
		d.flow, d.length, d.distance = jumps, length+4, int(int32(binary.LittleEndian.Uint32(code[1:])))
	case table != mapPlain:
	case d.condition != always || opcode == 0xeb:
		d.flow, d.length, d.distance = jumps, length+1, int(int8(code[1]))
	case opcode&^1 == 0xc2 || opcode&^3 == 0xe0 || opcode == 0xe8 || opcode == 0xff && code[1]>>3&7 >= 2 && code[1]>>3&7 <= 5:
		d.flow = leaves
	case opcode&^3 == 0xa4:
		// MOVS and CMPS name two addresses, which the scale keeps from cancelling.
		d.operand, d.length, d.repeats = operand{rsi, rdi, 20}, length, true
	case opcode&^1 == 0xaa || opcode&^1 == 0xae:
		d.operand, d.length, d.repeats = operand{rdi, noRegister, 0}, length, true
	}
	return d
}

// decodeOperand reads a ModRM byte and what follows it.
func decodeOperand(code []byte, extension byte, ignoreIndex bool) operand {
	o, mode, base := noOperand, code[0]>>6, int(code[0]&7)
	if mode == 3 {
		return o
	}
	if base == rsp {
		base = int(code[1] & 7)
		if index := int(code[1]>>3&7 | extension&2<<2); index != rsp && !ignoreIndex {
			o.index, o.scale = index, int(code[1]>>6)
		}
	}
	// The stack pointer follows from the instructions so far.
	if full := base | int(extension&1<<3); (mode != 0 || base != 5) && full != rsp {
		o.base = full
	}
	return o
}

// touchesOperand reports whether a ModRM byte follows an opcode, and names memory that is used. LEA and
// NOP have such a byte, but only compute with it.
func touchesOperand(table, opcode byte) bool {
	within := func(ranges ...byte) bool {
		for ; len(ranges) > 0; ranges = ranges[2:] {
			if opcode >= ranges[0] && opcode <= ranges[1] {
				return true
			}
		}
		return false
	}
	switch table {
	case mapPlain:
		return opcode < 0x40 && opcode&4 == 0 ||
			within(0x63, 0x63, 0x69, 0x69, 0x6b, 0x6b, 0x80, 0x8c, 0x8e, 0x8f, 0xc0, 0xc1, 0xc6, 0xc7, 0xd0, 0xd3, 0xd8, 0xdf, 0xf6, 0xf7, 0xfe, 0xff)
	case map0F:
		return !within(0x05, 0x0b, 0x1f, 0x1f, 0x30, 0x37, 0x77, 0x77, 0x80, 0x8f, 0xa0, 0xa2, 0xa8, 0xaa, 0xc8, 0xcf)
	}
	return true
}
