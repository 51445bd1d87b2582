package parameters

import (
	"math/big"
	"math/bits"
	"sync"
)

// found holds, by log N and size, the primes that suit a ring, from the largest down. Every compile needs the same ones.
var found = struct {
	sync.Mutex
	primes map[[2]int][]uint64
}{primes: map[[2]int][]uint64{}}

// distinctPrimes returns primes of the given sizes in bits, or nil if there are too few.
func distinctPrimes(logN int, sizes []int) []uint64 {
	primes := make([]uint64, len(sizes))
	var taken [64]int
	for i, bits := range sizes {
		if primes[i] = nthPrime(logN, bits, taken[bits]); primes[i] == 0 {
			return nil
		}
		taken[bits]++
	}
	return primes
}

// nthPrime returns the nth largest prime of a size that is 1 modulo 2N, or 0.
func nthPrime(logN, bits, n int) uint64 {
	found.Lock()
	defer found.Unlock()
	key, step := [2]int{logN, bits}, uint64(2)<<logN
	// Transforms take fewer operations under a prime that is 1 modulo this. Wider ones are too rare.
	if bits <= 40 {
		step = max(step, 1<<max(2*bits-50, 0))
	}
	primes, candidate := found.primes[key], uint64(1)<<bits+1
	if len(primes) > 0 {
		candidate = primes[len(primes)-1]
	}
	for len(primes) <= n && candidate != 0 {
		// A last 0 says that there are no more. Below 2^64 the second test is exact, but slow to start.
		if candidate -= step; candidate < 1<<(bits-1) {
			candidate = 0
		} else if !passesFermat(candidate) || !new(big.Int).SetUint64(candidate).ProbablyPrime(0) {
			continue
		}
		primes = append(primes, candidate)
		found.primes[key] = primes
	}
	return primes[min(n, len(primes)-1)]
}

// passesFermat reports whether 2^(n-1) is 1 modulo n, as it is for every odd prime.
func passesFermat(n uint64) bool {
	times := func(a, b uint64) uint64 {
		hi, lo := bits.Mul64(a, b)
		return bits.Rem64(hi, lo, n)
	}
	power := uint64(1)
	for base, exponent := uint64(2), n-1; exponent > 0; base, exponent = times(base, base), exponent/2 {
		if exponent%2 == 1 {
			power = times(power, base)
		}
	}
	return power == 1
}

// LargestPrime returns the largest prime of a size that suits a ring.
func LargestPrime(logN, bits int) uint64 { return nthPrime(logN, bits, 0) }
