package scalar

import "math"

// Pow is math.Pow, but may give 0 for a result under 4e-308. Small whole powers are products, and
// powers of ±½ are roots, so that a result that a float can hold comes out exactly.
func Pow(x, y float64) float64 {
	const exponentBits = 10
	a, b := math.Abs(x), math.Abs(y)
	whole := Equal(Round(y), y)
	short := whole & Less(b, 1<<exponentBits)
	_, n := nearest(short.Keep(b))
	product, base := 1.0, a
	for range exponentBits {
		product *= bit(n, 0).Select(base, 1)
		n >>= 1
		// A square that nothing needs could be subnormal.
		base = Same(n, 0).Select(1, base)
		base *= base
	}
	direct := short.Select(product, math.Sqrt(a))
	direct = IsNegative(y).Select(1/direct, direct)
	power := (short | Equal(b, 0.5)).Select(direct, Exp(y*Log(a)))

	odd := whole &^ Equal(Round(y/2), y/2)
	power = (odd & bit(math.Float64bits(x), 63)).negate(power)
	power = (IsNegative(x) & IsFinite(x) &^ whole).Spoil(power)
	one := Equal(x, 1) | Equal(a, 1)&^IsFinite(y)&^IsNaN(y)
	return one.Select(1, power)
}
