package engine

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"
)

func chebyshevAt(c []float64, x float64) (sum float64) {
	for i, coefficient := range c {
		sum += coefficient * math.Cos(float64(i)*math.Acos(x))
	}
	return sum
}

// patterns says which coefficients of a series of some degree are not zero.
var patterns = map[string]func(i, degree int) bool{
	"dense":    func(int, int) bool { return true },
	"odd":      func(i, _ int) bool { return i%2 == 1 },
	"relu":     func(i, _ int) bool { return i%2 == 0 || i == 1 },
	"low odd":  func(i, _ int) bool { return i%2 == 0 || i <= 15 },
	"last":     func(i, degree int) bool { return i == degree },
	"padded":   func(i, degree int) bool { return i < degree/3 },
	"constant": func(i, _ int) bool { return i == 0 },
}

func (f *fixture) series(degree int, pattern string) []float64 {
	c := f.values(degree + 1)
	for i := range c {
		if c[i] /= float64(i + 1); !patterns[pattern](i, degree) {
			c[i] = 0
		}
	}
	return c
}

func TestPolynomialUsesExactlyItsDepthAndItsKeys(t *testing.T) {
	f := newFixture(t, chain{logN: 5, q: slices.Concat([]int{55}, repeat(11, 45)), p: []int{55, 50}, logScale: 45})
	x := append(f.values(14), -1, 1)
	degrees := []int{63, 64, 65, 100, 127, 128, 255, 256, 383, 511, 512, 513, 1022, 1023}
	for degree := range 40 {
		degrees = append(degrees, degree+1)
	}
	for _, degree := range degrees {
		for pattern := range patterns {
			c, depth := f.series(degree, pattern), bits.Len(uint(degree))
			level := depth + degree%2
			a := Encrypt(f.p, f.sk, x, level)
			before, given := f.bytes(a), slices.Clone(c)
			want := tabulate(len(x), func(s int) float64 { return chebyshevAt(c, x[s]) })
			f.check(fmt.Sprint(pattern, degree), f.must(f.e.Polynomial(t.Context(), a, c)), level-depth, want, 1e-7)
			f.checkAsked(PolynomialKeys(level, c))
			if !bytes.Equal(before, f.bytes(a)) || !slices.Equal(c, given) {
				t.Fatal("the polynomial changed its argument")
			}
		}
	}
}

func TestAnEvenSeriesNeedsFewerKeySwitches(t *testing.T) {
	f := newFixture(t, chains["tiny"])
	// Lazy relinearization takes about √(2d) + log d for degree d, and an even series is one of half the degree.
	for pattern, limit := range map[string]int{"dense": 30, "relu": 23} {
		plan := planSeries(f.series(255, pattern))
		switches := len(plan.powers())
		plan.walk(func(s *series) { switches += min(len(s.quotients), 1) })
		if switches > limit {
			t.Errorf("a %s series of degree 255 takes %d key switches, want at most %d", pattern, switches, limit)
		}
	}
}
