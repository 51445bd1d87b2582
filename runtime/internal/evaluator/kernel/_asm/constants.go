package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// constants addresses the kernel package's struct of that name.
type constants struct{ base Mem }

func loadConstants() constants { return constants{Mem{Base: Load(Param("c"), GP64())}} }

func (c constants) q() Mem           { return c.base }
func (c constants) float() Mem       { return c.base.Offset(8) }
func (c constants) recip() Mem       { return c.base.Offset(16) }
func (c constants) digit(i int) Mem  { return c.base.Offset(24 + 8*i) }
func (c constants) digitQ(i int) Mem { return c.base.Offset(48 + 8*i) }

// wordFactor returns the addresses of 2^(64i) mod q and of its quotient.
func (c constants) wordFactor(i int) (w, quotient Mem) {
	return c.base.Offset(72 + 16*i), c.base.Offset(80 + 16*i)
}

// Words that the kernels broadcast.
const (
	low52 = 1<<52 - 1
	// Or-ing an integer under 2^52 into twoTo52 adds it to that float64.
	twoTo52 = (1023 + 52) << 52
	// Adding rounder, 1.5·2^52, to a float64 of magnitude under 2^51 rounds it to an integer.
	rounder = twoTo52 | 1<<51
	twoTo32 = (1023 + 32) << 52
)
