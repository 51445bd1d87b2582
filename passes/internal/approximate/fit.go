package approximate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// nodes is the number of Chebyshev nodes on which series are fitted: eight for each coefficient
	// of the longest.
	nodes = 8 << maxDepth
	// exact is the error, on a function scaled to about 1, that counts as none.
	exact = 1e-10
)

// points holds the Chebyshev nodes, from near 1 down to near -1.
var points = func() []float64 {
	u := make([]float64, nodes)
	for i := range u {
		u[i] = math.Cos(math.Pi * (float64(i) + 0.5) / nodes)
	}
	return u
}()

func nearestNode(u float64) int {
	return min(int(math.Acos(min(max(u, -1), 1))*(nodes/math.Pi)), nodes-1)
}

// fitter fits series of any degree to one function, by weighted least squares.
type fitter struct {
	// sizes holds what an error at each node is measured against.
	target, sizes []float64
	usage         *usage
	// weight adds up to 1, and mass is what it was divided by: the squared error at the outputs
	// that an error of 1 everywhere would cause.
	weight []float64
	mass   float64
	// skip says, for even and for odd terms above the first, that the function has none.
	skip [2]bool
	// lastOdd, unless it is 0, is the last odd term that a series may have.
	lastOdd int
	// steps holds the places around which no series can follow the function.
	steps steps
}

// series is a fitted polynomial.
type series struct {
	coefficients []float64
	// squaredError is the predicted effect on the outputs, and worst the largest error anywhere,
	// over the fitter's sizes.
	squaredError, worst float64
	// squaredAtWorst is the effect if every element met the largest error.
	squaredAtWorst float64
}

func newFitter(in interval, usage *usage) *fitter {
	// Sizes further apart than this would make the normal equations singular.
	const leastSize = 1e-4
	f := &fitter{target: make([]float64, nodes), sizes: make([]float64, nodes), usage: usage}
	for i, u := range points {
		if f.target[i], f.sizes[i] = in.target(u), 1; in.decays {
			f.sizes[i] = max(math.Abs(f.target[i]), leastSize)
		}
	}
	f.weight = usage.weights(f.sizes, in.decays)
	f.mass = floats.Sum(f.weight)
	least := floats.Min(f.sizes)
	for i, weight := range f.weight {
		// The least weight serves a function on which no output depends.
		share := least / f.sizes[i]
		f.weight[i] = weight/max(f.mass, math.SmallestNonzeroFloat64) + 1e-6/nodes*share*share
	}
	f.skip = [2]bool{true, true}
	constant, slope := f.target[0]+f.target[nodes-1], (f.target[0]-f.target[nodes-1])/points[0]
	for i, u := range points {
		here, mirrored := f.target[i], f.target[nodes-1-i]
		f.skip[0] = f.skip[0] && math.Abs(here+mirrored-constant) < exact
		f.skip[1] = f.skip[1] && math.Abs(here-mirrored-slope*u) < exact
	}
	return f
}

// weighEvenly makes the fit heed the relative error alike everywhere, and not where the samples are.
func (f *fitter) weighEvenly() {
	relativeMass := 0.0
	for i, size := range f.sizes {
		relativeMass, f.weight[i] = relativeMass+f.mass*f.weight[i]*size*size, 1/(size*size)
	}
	total := floats.Sum(f.weight)
	floats.Scale(1/total, f.weight)
	f.mass = relativeMass * total / nodes
}

// isFinite reports whether the function is defined on all of its interval.
func (f *fitter) isFinite() bool {
	sum := floats.Norm(f.target, 1)
	return !math.IsNaN(sum) && !math.IsInf(sum, 0)
}

func (f *fitter) fit(degree int) series {
	var terms []int
	for k := range degree + 1 {
		if k < 2 || !f.skip[k%2] && (k%2 == 0 || f.lastOdd == 0 || k <= f.lastOdd) {
			terms = append(terms, k)
		}
	}
	// T_j·T_k = (T_(j+k) + T_|j-k|)/2, so the normal equations need only the weight's moments.
	weight, blind := f.weight, f.steps.blind(degree)
	if blind != nil {
		weight = evenWeights(blind)
	}
	weighted := floats.MulTo(make([]float64, nodes), weight, f.target)
	moments, products := chebyshevMoments(weight, 2*degree), chebyshevMoments(weighted, degree)
	gram, right := mat.NewSymDense(len(terms), nil), mat.NewVecDense(len(terms), nil)
	for a, j := range terms {
		right.SetVec(a, products[j])
		for b, k := range terms[:a+1] {
			gram.SetSym(a, b, (moments[j+k]+moments[j-k])/2)
		}
	}
	var cholesky mat.Cholesky
	var solution mat.VecDense
	if !cholesky.Factorize(gram) || cholesky.SolveVecTo(&solution, right) != nil {
		// The floor under the weights bounds the condition number, so only NaN gets here.
		return series{coefficients: []float64{0, 0}, squaredError: math.Inf(1), worst: math.Inf(1)}
	}
	s := series{coefficients: make([]float64, terms[len(terms)-1]+1)}
	for a, k := range terms {
		s.coefficients[k] = solution.AtVec(a)
	}
	gaps := evaluate(s.coefficients, 0)
	floats.Sub(gaps, f.target)
	relativeMass := 0.0
	for i, gap := range gaps {
		if blind != nil && blind[i] {
			gaps[i], gap = 0, 0
		}
		s.squaredError += f.mass * f.weight[i] * gap * gap
		s.worst = max(s.worst, math.Abs(gap)/f.sizes[i])
		relativeMass += f.mass * f.weight[i] * f.sizes[i] * f.sizes[i]
	}
	s.squaredAtWorst = relativeMass * s.worst * s.worst
	// The weights miss errors that add up across nodes, and the samples miss what they never met.
	s.squaredError = max(s.squaredError, f.usage.squaredError(gaps))
	return s
}

// noiseMass returns the squared error at the outputs that unit noise in T_2 causes. Every later
// term is built on that square, and a kink amplifies its noise by up to the degree.
func (f *fitter) noiseMass(coefficients []float64) float64 {
	const nudge = 1e-9
	still, nudged := evaluate(coefficients, 0), evaluate(coefficients, nudge)
	sum := 0.0
	for i, squares := range &f.usage.squares {
		slope := (nudged[i] - still[i]) / nudge
		sum += max(squares, f.usage.apart[i]) * slope * slope
	}
	return sum
}

// seriesOf returns the coefficients of a polynomial of at most some degree.
func seriesOf(polynomial func(u float64) float64, degree int) []float64 {
	values := make([]float64, nodes)
	for i, u := range points {
		values[i] = 2 * polynomial(u) / nodes
	}
	coefficients := chebyshevMoments(values, degree)
	coefficients[0] /= 2
	return trim(coefficients)
}

// chebyshevMoments returns the sums of weight·T_k over the nodes, for k up to degree.
func chebyshevMoments(weight []float64, degree int) []float64 {
	moments := make([]float64, degree+1)
	previous, current := floats.MulTo(make([]float64, nodes), weight, points), append([]float64(nil), weight...)
	for k := range moments {
		moments[k] = floats.Sum(current)
		for i, u := range points {
			previous[i] = 2*u*current[i] - previous[i]
		}
		previous, current = current, previous
	}
	return moments
}

// evaluate returns a series at every node, computed from u and T_2(u) + nudge.
func evaluate(coefficients []float64, nudge float64) []float64 {
	sums := make([]float64, nodes)
	previous, current := make([]float64, nodes), make([]float64, nodes)
	for parity := range 2 {
		for i, u := range points {
			previous[i], current[i] = 2*u*u-1+nudge, 1
			if parity == 1 {
				previous[i], current[i] = u, u
			}
		}
		for k := parity; k < len(coefficients); k += 2 {
			floats.AddScaled(sums, coefficients[k], current)
			for i, u := range points {
				previous[i] = 2*(2*u*u-1+nudge)*current[i] - previous[i]
			}
			previous, current = current, previous
		}
	}
	return sums
}
