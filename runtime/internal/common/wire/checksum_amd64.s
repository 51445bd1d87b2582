//go:build !purego

#include "textflag.h"

// func crc32Instruction(state uint32, b []byte) uint32
TEXT ·crc32Instruction(SB), NOSPLIT, $0-36
	MOVL state+0(FP), AX
	MOVQ b_base+8(FP), SI
	MOVQ b_len+16(FP), CX

words:
	CMPQ   CX, $8
	JB     rest
	CRC32Q (SI), AX
	ADDQ   $8, SI
	SUBQ   $8, CX
	JMP    words

rest:
	TESTQ  CX, CX
	JZ     done
	CRC32B (SI), AX
	INCQ   SI
	DECQ   CX
	JMP    rest

done:
	MOVL AX, ret+32(FP)
	RET
