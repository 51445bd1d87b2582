package cost

import "math/bits"

// primes sums the rates of some primes. read is for one stored residue under each.
type primes struct{ count, butterfly, product, constant, read float64 }

func weigh(moduli []uint64) (sum primes) {
	for _, q := range moduli {
		size, class, bytes := bits.Len64(q-1), 0, 4.0
		for classes[class].bits < size {
			class++
		}
		if size > 32 {
			bytes = 8
		}
		of := &classes[class]
		sum.count++
		sum.butterfly += of.butterfly
		sum.product += of.product
		sum.constant += of.constant
		sum.read += bytes * readByte
	}
	return sum
}

func (a primes) plus(b primes) primes {
	return primes{a.count + b.count, a.butterfly + b.butterfly, a.product + b.product, a.constant + b.constant, a.read + b.read}
}

// limbs is the shape of the work at one level.
type limbs struct {
	q, p   primes
	digits float64
}

func (l limbs) all() primes { return l.q.plus(l.p) }

// The methods below return seconds for one polynomial, unless they say otherwise.

func (c *Chain) ntt(over primes) float64 { return over.butterfly * float64(c.Parameters.LogN) * c.n }

func (c *Chain) passes(over primes) float64 { return over.count * pass * c.crowded }

// sum adds up products and reduces them.
func (c *Chain) sum(over primes, terms float64) float64 {
	return (terms+reduction)*over.product*c.n + c.passes(over)
}

// extend takes a polynomial under some primes to so many others, ready for their transforms.
func (c *Chain) extend(from, to float64) float64 {
	if from <= 1 {
		return to * pass * c.crowded
	}
	return ((from+1)*to*extension + 2*from*pass) * c.crowded
}

// decompose extends every digit to all the primes.
func (c *Chain) decompose(l limbs) float64 {
	each := l.q.count / l.digits
	return l.digits * (c.ntt(l.all()) + c.extend(each, l.all().count-each))
}

// applyKey gives both polynomials.
func (c *Chain) applyKey(l limbs) float64 {
	return 2 * (c.sum(l.all(), l.digits) + l.digits*l.all().read*c.n)
}

// divide takes off the special primes, and one more for little else.
func (c *Chain) divide(l limbs) float64 {
	return c.ntt(l.all()) + c.extend(l.p.count, l.q.count) + c.sum(l.q, 2)
}

func (c *Chain) switchKey(l limbs) float64 { return c.decompose(l) + c.applyKey(l) + 2*c.divide(l) }

// hoisted rotates a ciphertext whose digits are at hand, and leaves it under the extended basis.
func (c *Chain) hoisted(l limbs) float64 { return c.applyKey(l) + 2*c.passes(l.all()) }

// product multiplies two ciphertexts.
func (c *Chain) product(l limbs) float64 { return c.switchKey(l) + 5*c.sum(l.q, 1) }

// rescale is for a ciphertext.
func (c *Chain) rescale(l limbs) float64 { return 2 * c.divide(limbs{q: l.q}) }

// multiples adds so many multiples of ciphertexts to a sum.
func (c *Chain) multiples(l limbs, terms float64) float64 {
	return 2 * terms * (l.q.product*c.n + c.passes(l.q))
}
