package scalar

import "math"

// polynomial lists an even number of coefficients, from the constant up.
type polynomial []float64

// at runs Horner's rule on the even and the odd terms side by side, which halves its latency.
func (p polynomial) at(x float64) float64 {
	square := x * x
	even, odd := p[len(p)-2], p[len(p)-1]
	for i := len(p) - 3; i > 0; i -= 2 {
		even, odd = even*square+p[i-1], odd*square+p[i]
	}
	return even + odd*x
}

func series(terms int, coefficient func(n int) float64) polynomial {
	p := make(polynomial, terms)
	for n := range p {
		p[n] = coefficient(n)
	}
	return p
}

func factorial(n int) float64 {
	product := 1.0
	for ; n > 1; n-- {
		product *= float64(n)
	}
	return product
}

func alternating(n int) float64 { return float64(1 - n%2*2) }

// interpolate returns the polynomial that meets f at the Chebyshev nodes of [-1, 1].
func interpolate(terms int, f func(t float64) float64) polynomial {
	// cos(n·π / (2·terms)), reduced first so that the angle's rounding stays small.
	cosine := func(n int) float64 { return math.Cos(float64(n%(4*terms)) * math.Pi / float64(2*terms)) }
	sum := make(polynomial, terms)
	// T(n-1) and T(n), which start as T(-1) = t and T(0) = 1.
	previous, current := make(polynomial, terms+1), make(polynomial, terms+1)
	previous[1], current[0] = 1, 1
	for n := range terms {
		weight := 0.0
		for node := range terms {
			weight += f(cosine(2*node+1)) * cosine(n*(2*node+1))
		}
		weight *= float64(min(n+1, 2)) / float64(terms)
		previous[0] = -previous[0]
		for i := range sum {
			sum[i] += weight * current[i]
			previous[i+1] = 2*current[i] - previous[i+1]
		}
		previous, current = current, previous
	}
	return sum
}

// small is the magnitude under which a series is its first term, to well within rounding.
const small = 0x1p-60

// square returns x², or 0 for a small x, whose powers could be subnormal.
func square(x float64) float64 {
	x = (^below(magnitude(x), math.Float64bits(small))).Keep(x)
	return x * x
}
