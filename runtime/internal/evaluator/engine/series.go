package engine

import (
	"math/bits"
	"slices"
)

// series is a plan for a Chebyshev series: Σ coefficients[i]·T[i] + Σ quotient·T[power], which is
// one expression. Its products are taken depth levels below the argument.
type series struct {
	depth        int
	coefficients []float64
	quotients    []quotient
}

type quotient struct {
	power  int
	series *series
}

// powerDepth returns how many levels below the argument T[i] lies.
func powerDepth(i int) int { return bits.Len(uint(i - 1)) }

// halves returns the a ≥ b of T[i] = 2·T[a]·T[b] - T[a-b]. An even i needs only even ones.
func halves(i int) (a, b int) {
	a = 1 << (powerDepth(i) - 1)
	return a, i - a
}

// planSeries returns the cheapest plan that uses exactly bits.Len(degree) levels.
func planSeries(chebyshev []float64) *series {
	depth := bits.Len(uint(len(chebyshev) - 1))
	var best *series
	least := 0
	for babies := 2; babies <= 1<<depth; babies *= 2 {
		for _, s := range []*series{splitSeries(slices.Clone(chebyshev), depth-1, babies), splitParities(chebyshev, depth-1, babies)} {
			if s != nil && (best == nil || s.cost() < least) {
				best, least = s, s.cost()
			}
		}
	}
	return best
}

// splitParities plans a series whose odd terms end early as even(x) + x·g(x), where g is even too. No odd power is
// then computed. It returns nil for any other series.
func splitParities(c []float64, depth, babies int) *series {
	even, last := slices.Clone(c), 0
	for k := 1; k < len(c); k += 2 {
		if even[k] = 0; c[k] != 0 {
			last = k
		}
	}
	// With no term above T[2^depth] the other plan may have no product at that depth, and stored keys must serve both.
	if last < 3 || last >= 1<<depth || len(c)-1 == 1<<depth {
		return nil
	}
	// T[k+1] = 2·x·T[k] - T[k-1].
	g, carried := make([]float64, last), 0.0
	for k := last - 1; k >= 0; k -= 2 {
		carried = c[k+1] - carried
		g[k] = float64(min(k+1, 2)) * carried
	}
	s := splitSeries(even, depth, babies)
	s.quotients = append(s.quotients, quotient{1, splitSeries(g, depth-1, babies)})
	return s
}

// splitSeries divides c by powers of two until the remainder needs only T[i] that are among the
// babies and no deeper than depth. It overwrites c.
func splitSeries(c []float64, depth, babies int) *series {
	s := &series{depth: depth}
	for n := 1 << depth; n >= min(babies, 1<<depth); n /= 2 {
		degree := len(c) - 1
		for degree > n && (c[degree] == 0 || degree&(degree-1) == 0) {
			degree-- // a greater power of two is there anyway, and stays a plain term
		}
		if degree <= n {
			continue
		}
		// T[n+j] = 2·T[n]·T[j] - T[n-j].
		q := make([]float64, degree-n+1)
		q[0], c[n] = c[n], 0
		for j := 1; j < len(q); j++ {
			q[j] = 2 * c[n+j]
			c[n-j] -= c[n+j]
			c[n+j] = 0
		}
		s.quotients = append(s.quotients, quotient{n, splitSeries(q, depth-1, babies)})
	}
	s.coefficients = c
	return s
}

// walk visits s and the series under it.
func (s *series) walk(visit func(*series)) {
	visit(s)
	for _, q := range s.quotients {
		q.series.walk(visit)
	}
}

// powers returns the i > 1 whose T[i] the plan computes, in ascending order.
func (s *series) powers() []int {
	needed := make([]bool, len(s.coefficients))
	s.walk(func(s *series) {
		for i, c := range s.coefficients {
			needed[i] = needed[i] || c != 0
		}
		for _, q := range s.quotients {
			needed[q.power] = true
		}
	})
	var powers []int
	for i := len(needed) - 1; i > 1; i-- {
		if needed[i] {
			a, b := halves(i)
			needed[a], needed[b], needed[a-b] = true, true, true
			powers = append(powers, i)
		}
	}
	slices.Reverse(powers)
	return powers
}

// Rough costs, in units of one scalar multiple of a ciphertext.
const (
	productCost   = 5
	rescaleCost   = 15
	keySwitchCost = 70
)

func (s *series) cost() int {
	cost := len(s.powers()) * (productCost + rescaleCost + keySwitchCost)
	s.walk(func(s *series) {
		cost += rescaleCost + len(s.quotients)*productCost + min(len(s.quotients), 1)*keySwitchCost
		for _, c := range s.coefficients {
			if c != 0 {
				cost++
			}
		}
	})
	return cost
}
