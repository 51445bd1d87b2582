package approximate

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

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
	// apart is squares for errors that differ between the copies of an element.
	apart [nodes]float64
	// histogram counts the elements in equal parts of the interval.
	histogram [100]int
	// visits counts the elements that fall on each node.
	visits [nodes]float64
}

type hit struct {
	node     int32
	gradient float32
}

// observe takes a batch of a function's argument and of the gradient at its result.
func (u *usage) observe(in interval, size int, arg, gradient, apart []float64) {
	samples := len(arg) / size
	sums := make([][nodes]float64, samples)
	for e := range size {
		center, radius, gain := in.center.At(e), in.radius.At(e), in.gain.At(e)
		for s := range samples {
			node, g := nearestNode((arg[e*samples+s]-center)/radius), gradient[e*samples+s]*gain
			sums[s][node] += g
			if u.squares[node] += g * g; apart != nil {
				own := apart[e*samples+s] * gain
				u.apart[node] += own * own
			}
			u.visits[node]++
			u.histogram[int((points[node]+1)/2*float64(len(u.histogram)))]++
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

// moved returns the usage of a function of to(u).
func (u *usage) moved(to func(float64) float64) *usage {
	m, places := &usage{}, make([]int32, nodes)
	for node, point := range points {
		place := nearestNode(to(point))
		places[node] = int32(place)
		m.squares[place] += u.squares[node]
		m.apart[place] += u.apart[node]
		m.visits[place] += u.visits[node]
		m.histogram[int((points[place]+1)/2*float64(len(m.histogram)))] += int(u.visits[node])
	}
	for _, hits := range u.samples {
		hits = slices.Clone(hits)
		for i, h := range hits {
			hits[i].node = places[h.node]
		}
		m.samples = append(m.samples, hits)
	}
	return m
}

// weights returns, for each node, the squared error at the outputs that an error of 1 there causes.
// Errors at the nodes are expected in proportion to sizes. If copied is set, the elements that fall
// on one node are copies of one number, such as a row's sum, and their errors may cancel.
func (u *usage) weights(sizes []float64, copied bool) []float64 {
	weights, squares := make([]float64, nodes), slices.Clone(u.squares[:])
	for _, hits := range u.samples {
		for _, h := range hits {
			weights[h.node] += (1 - blurredShare) * float64(h.gradient) * float64(h.gradient)
		}
	}
	if copied {
		floats.ScaleTo(squares, 1/(1-blurredShare), weights)
	}
	floats.Mul(squares, sizes)
	floats.Mul(squares, sizes)
	sums := floats.CumSum(make([]float64, nodes+1), append([]float64{0}, squares...))
	for i := range weights {
		from, to := max(i-blurRadius, 0), min(i+blurRadius+1, nodes)
		weights[i] += (blurredShare*max(sums[to]-sums[from], 0)/float64(to-from) + floorShare*sums[nodes]/nodes) / (sizes[i] * sizes[i])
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

// mean returns the sum of a function over the elements of an average sample.
func (u *usage) mean(f func(u float64) float64) float64 {
	total := 0.0
	for node, count := range &u.visits {
		if count > 0 {
			total += count * f(points[node])
		}
	}
	return total / float64(max(len(u.samples), 1))
}

// isNarrow reports whether nine in ten of the elements fall in a few hundredths of the interval.
func (u *usage) isNarrow() bool {
	const parts = 3
	counts := slices.Sorted(slices.Values(u.histogram[:]))
	busiest, total := 0, 0
	for i, count := range counts {
		if total += count; i >= len(counts)-parts {
			busiest += count
		}
	}
	return 10*busiest >= 9*total
}
