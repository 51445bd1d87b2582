package runtime

const (
	minLogN = 11
	maxLogN = 17
)

// MaxLogQP returns the largest log2 of the product of all primes that keeps 128-bit security in a
// ring of degree 2^logN, with a uniform ternary secret and errors of standard deviation 3.2. It
// returns 0 for a ring that is not supported. The bounds are those of "Security Guidelines for
// Implementing Homomorphic Encryption" (Bossuat et al., ePrint 2024/463).
func MaxLogQP(logN int) int {
	if logN < minLogN || logN > maxLogN {
		return 0
	}
	return [...]int{53, 106, 214, 430, 868, 1747, 3523}[logN-minLogN]
}
