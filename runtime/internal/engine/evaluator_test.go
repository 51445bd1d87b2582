package engine

import (
	"bytes"
	"testing"
)

func TestOperationsGiveThePlainResultsAndKeepTheirArguments(t *testing.T) {
	eachChain(t, func(f *fixture) {
		slots, tolerance := f.p.Slots(), f.tolerance()
		for level := range f.p.MaxLevel() + 1 {
			x, y := f.values(slots), f.values(2)
			a, b := Encrypt(f.p, f.sk, x, level), Encrypt(f.p, f.sk, y, f.p.MaxLevel())
			before := f.bytes(a, b)
			f.check("encrypt", a, level, x, tolerance)
			f.check("add", f.e.Add(a, b), level, tabulate(slots, func(s int) float64 { return x[s] + y[s%2] }), tolerance)
			f.check("drop", f.e.Drop(b, level), level, y, tolerance)
			for _, step := range []int{0, 1, -1, 5, slots / 2, -slots - 3, 2 * slots} {
				want := tabulate(slots, func(s int) float64 { return x[(s+step+2*slots)%slots] })
				f.check("rotate", f.must(f.e.Rotate(a, step)), level, want, tolerance)
			}
			if level > 0 {
				f.check("mul", f.must(f.e.Mul(a, b)), level-1, tabulate(slots, func(s int) float64 { return x[s] * y[s%2] }), tolerance)
				f.check("square", f.must(f.e.Mul(a, a)), level-1, tabulate(slots, func(s int) float64 { return x[s] * x[s] }), tolerance)
			}
			if !bytes.Equal(before, f.bytes(a, b)) {
				f.Fatal("an operation changed its argument")
			}
		}
	})
}
