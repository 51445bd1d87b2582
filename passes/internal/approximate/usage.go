package approximate

import "gonum.org/v1/gonum/floats"

const (
	// Part of the weight is blurred, so that a long series cannot learn the samples, and a little
	// covers the whole interval.
	blurredShare = 0.5
	blurRadius   = nodes / 128
	floorShare   = 0.01
)

// usage records where on its interval a function is evaluated, and how much that matters.
type usage struct {
	// samples holds, for each sample, the gradient of the outputs summed over the elements that fall
	// on each node. Equal elements, such as an image's background, so have their errors add up.
	samples [][]hit
	// squares holds the squared gradient of all the elements that fall on each node.
	squares [nodes]float64
}

type hit struct {
	node     int32
	gradient float32
}

// observe takes a batch of a function's argument and of the gradient at its result.
func (u *usage) observe(in interval, size int, arg, gradient []float64) {
	samples := len(arg) / size
	sums := make([][nodes]float64, samples)
	for e := range size {
		radius, gain := in.radius.At(e), in.gain.At(e)
		for s := range samples {
			node, g := nearestNode((arg[e*samples+s]-in.center)/radius), gradient[e*samples+s]*gain
			sums[s][node] += g
			u.squares[node] += g * g
		}
	}
	for s := range sums {
		var hits []hit
		for node, g := range &sums[s] {
			if g != 0 {
				hits = append(hits, hit{int32(node), float32(g)})
			}
		}
		u.samples = append(u.samples, hits)
	}
}

// weights returns, for each node, the squared error at the outputs that an error of 1 there causes.
func (u *usage) weights() []float64 {
	weights := make([]float64, nodes)
	for _, hits := range u.samples {
		for _, h := range hits {
			weights[h.node] += (1 - blurredShare) * float64(h.gradient) * float64(h.gradient)
		}
	}
	sums := floats.CumSum(make([]float64, nodes+1), append([]float64{0}, u.squares[:]...))
	for i := range weights {
		from, to := max(i-blurRadius, 0), min(i+blurRadius+1, nodes)
		weights[i] += blurredShare*max(sums[to]-sums[from], 0)/float64(to-from) + floorShare*sums[nodes]/nodes
	}
	return weights
}

// squaredError returns the effect on the outputs, to first order, of the given error at each node.
func (u *usage) squaredError(gaps []float64) float64 {
	total := 0.0
	for _, hits := range u.samples {
		sum := 0.0
		for _, h := range hits {
			sum += float64(h.gradient) * gaps[h.node]
		}
		total += sum * sum
	}
	return total
}
