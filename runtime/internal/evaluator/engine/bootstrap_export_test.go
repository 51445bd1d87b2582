package engine

// PrimesUnder serves the tests of bootstrapping, which stand outside the package to import its model.
var PrimesUnder = primesUnder

// These bound the chance that a modular reduction fails.
const SparseWeight, MaxMultiple = sparseWeight, maxMultiple

// SparseSecret returns the coefficients of the sparse secret.
func SparseSecret(p *Params, sk *SecretKey) []int8 { return sk.sparse(p) }

// TimesI multiplies every slot by the imaginary unit, in place.
func TimesI(p *Params, ct *Ciphertext) *Ciphertext {
	for _, x := range ct.pair {
		for _, i := range ct.basis.primes {
			m, half := p.modulus(i), p.Slots()
			m.Combine(x[i][:half], 0, [][]uint64{x[i][:half]}, []uint64{m.Imaginary()}, m.Bits())
			m.Combine(x[i][half:], 0, [][]uint64{x[i][half:]}, []uint64{m.Neg(m.Imaginary())}, m.Bits())
		}
	}
	return ct
}
