package engine

import (
	"context"
	"math"
)

// The modular reduction takes t = I + ε, for an integer I, to sin(2πt), which is
// 2·cos²(πy) - 1 for y = t - 1/4. That cosine is even, so it is a series of half its degree in T[2].
const (
	// maxMultiple is the greatest |I| that is reduced. I is the rounded sum of sparseWeight numbers
	// that are uniform in [-1/2, 1/2], and passes it with probability 2^-58.
	maxMultiple = 12
	// usualReach bounds |y|.
	usualReach = maxMultiple + 0.25 + 1.0/minRatio
	// A series of shortDegree takes one key switch fewer than one of fullDegree.
	shortDegree, fullDegree = 54, 62
	// reductionDepth is the levels of T[2], of the series and of the last square.
	reductionDepth = 1 + 5 + 1
)

// reach bounds |y|. A sine's argument can be any fraction, the worst of which passes usualReach with probability 2^-48.
// The longer series has room for one more multiple, and makes that 2^-60.
func (s *BootstrapSpec) reach() float64 {
	if s.Circle && s.Degree == fullDegree {
		return usualReach + 1
	}
	return usualReach
}

// fitCosine returns the series in T[2](y/reach) that is nearest to cos(πy) where y is likely to be.
func fitCosine(spec *BootstrapSpec) []float64 {
	const (
		variance = sparseWeight / 12.0
		// leastWeight keeps the error small for the rare multiples too.
		leastWeight = 4e-6
		// Exact tables count on the worst error, and so need more for those, and for the sine's peaks.
		exactWeight, peakWeight = 1e-3, 1e3
		// ridge keeps the coefficients small where the points leave them free.
		ridge = 0x1p-40
	)
	terms, reach := spec.Degree/2+1, spec.reach()
	var rows [][]float64
	add := func(y, weight float64) {
		row := make([]float64, terms, terms+1)
		for k := range row {
			row[k] = weight * math.Cos(float64(2*k)*math.Acos(y/reach))
		}
		rows = append(rows, append(row, weight*math.Cos(math.Pi*y)))
	}
	isExact, least := spec.Circle && spec.Degree == fullDegree, leastWeight
	if isExact {
		least = exactWeight
	}
	likely := func(t float64) float64 { return math.Sqrt(math.Exp(-t*t/(2*variance)) + least) }
	for multiple := -float64(maxMultiple); multiple <= maxMultiple && !spec.Circle; multiple++ {
		for _, node := range []float64{-math.Sqrt(3) / 2, 0, math.Sqrt(3) / 2} {
			add(multiple+node/spec.Ratio-0.25, likely(multiple))
		}
	}
	for i := 0; i < 8*terms && spec.Circle; i++ {
		y := reach * math.Cos(math.Pi/2*(float64(i)+0.5)/float64(8*terms))
		add(y, likely(y))
	}
	// A table reads the sine as an angle, which an error at a peak moves most.
	for peak := 0.0; peak < reach && isExact; peak++ {
		add(peak, peakWeight)
	}
	for k := range terms {
		row := make([]float64, terms+1)
		row[k] = ridge
		rows = append(rows, row)
	}
	return leastSquares(rows)
}

// leastSquares solves equations whose last column is their right side, by Givens rotations in place.
func leastSquares(rows [][]float64) []float64 {
	x := make([]float64, len(rows[0])-1)
	for k := range x {
		pivot := rows[k]
		for _, row := range rows[k+1:] {
			if row[k] == 0 {
				continue
			}
			length := math.Hypot(pivot[k], row[k])
			cos, sin := pivot[k]/length, row[k]/length
			for j := k; j < len(row); j++ {
				pivot[j], row[j] = cos*pivot[j]+sin*row[j], cos*row[j]-sin*pivot[j]
			}
		}
	}
	for k := len(x) - 1; k >= 0; k-- {
		rest := rows[k][len(x)]
		for j := k + 1; j < len(x); j++ {
			rest -= rows[k][j] * x[j]
		}
		x[k] = rest / rows[k][k]
	}
	return x
}

func (b *Bootstrapper) reductionKeys() []KeyID {
	first := b.top + reductionDepth
	ids := append([]KeyID{{Relinearization: true, Level: first}}, PolynomialKeys(first-1, b.cosine)...)
	return append(ids, KeyID{Relinearization: true, Level: b.top + 1})
}

// reduce takes the slots (t - 1/4)/reach to amplitude·sin(2πt), at the scale of the level that is left.
func (e *Evaluator) reduce(ctx context.Context, b *Bootstrapper, a *Ciphertext, amplitude float64) (*Ciphertext, error) {
	square, err := e.doubleAngle(a)
	if err != nil {
		return nil, err
	}
	defer e.Release(square)
	last := a.basis.down(reductionDepth - 1)
	scale := e.p.Scale(last.lower().level())
	cosine, err := e.polynomial(ctx, square, b.cosine, math.Sqrt(scale*amplitude*e.p.last(last)))
	if err != nil {
		return nil, err
	}
	defer e.Release(cosine)
	out, err := e.doubleAngle(cosine)
	if err != nil {
		return nil, err
	}
	out.scale = scale
	return out, nil
}

// doubleAngle returns 2a² - 1.
func (e *Evaluator) doubleAngle(a *Ciphertext) (*Ciphertext, error) {
	x := &expression{products: [][2]*Ciphertext{{a, a}}, doubled: true, constant: -1}
	return e.evaluate(x, a.basis, a.scale*a.scale/e.p.last(a.basis))
}
