// Package security holds the bounds on a modulus that give 128-bit security, for both modes.
package security

// The rings that are supported.
const (
	MinLogN = 11
	MaxLogN = 17
)

// MaxLogQP returns the largest log2 of any key's modulus that keeps 128-bit security in a
// ring of degree 2^logN, with a uniform ternary secret and errors of standard deviation 3.2. It
// returns 0 for a ring that is not supported. The bounds are those of "Security Guidelines for
// Implementing Homomorphic Encryption" (Bossuat et al., ePrint 2024/463).
func MaxLogQP(logN int) int {
	if logN < MinLogN || logN > MaxLogN {
		return 0
	}
	return [...]int{53, 106, 214, 430, 868, 1747, 3523}[logN-MinLogN]
}

// MaxSparseLogQP returns the largest log2 of a modulus that keeps 128-bit security for a ternary secret of
// weight 32, or 0 for a ring that cannot bootstrap. Log N 17 is held to the bound of log N 16.
func MaxSparseLogQP(logN int) int { return map[int]int{14: 77, 15: 164, 16: 349, 17: 349}[logN] }
