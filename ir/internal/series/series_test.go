package series

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestValuesFollowTheDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for _, terms := range []int{0, 1, 3, 9, 64, 256} {
		// Coefficients that do not fall leave most pieces unfit.
		for _, fall := range []float64{0, 2} {
			coefficients := make([]float64, terms)
			for k := range coefficients {
				coefficients[k] = r.NormFloat64() / math.Pow(float64(k+1), fall)
			}
			x := []float64{-1, 1, 0, 1.0001}
			for range 999 {
				x = append(x, 2*r.Float64()-1)
			}
			for _, numbers := range []int{1, 1 << 30} {
				got := make([]float64, len(x))
				New(coefficients, numbers).Eval(got, x)
				for i, u := range x {
					want := 0.0
					for k, c := range coefficients {
						if u > 1 {
							want += c * math.Cosh(float64(k)*math.Acosh(u))
						} else {
							want += c * math.Cos(float64(k)*math.Acos(u))
						}
					}
					if !(math.Abs(got[i]-want) <= 1e-11*float64(terms)) {
						t.Fatalf("%d terms, prepared for %d numbers: got %v at %v, want %v", terms, numbers, got[i], u, want)
					}
				}
			}
		}
	}
}
