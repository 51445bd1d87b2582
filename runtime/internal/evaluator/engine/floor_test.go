package engine

import "testing"

func TestTransformsAreCounted(t *testing.T) {
	eachChain(t, func(f *fixture) {
		a, level := f.top(), f.p.MaxLevel()
		f.must(f.e.Rotate(a, 1)) // makes the key
		// Every digit exists under every prime, and so do both polynomials of the result.
		want := int64((f.p.Digits(level) + 2) * len(a.basis.extended))
		if got, _ := f.p.Transforms(func() { f.must(f.e.Rotate(a, 1)) }); got != want {
			f.Errorf("a rotation takes %d transforms, want %d", got, want)
		}
		if got, alone := f.p.Transforms(func() { f.e.Add(a, a) }); got != 0 || alone != 0 {
			f.Errorf("a sum takes %d transforms in %v", got, alone)
		}
	})
}
