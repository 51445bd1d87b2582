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
		s := splitSeries(slices.Clone(chebyshev), depth-1, babies)
		if cost := s.cost(); best == nil || cost < least {
			best, least = s, cost
		}
	}
	return best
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
