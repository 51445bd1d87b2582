package simplify

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

func repeated(x float64, n int) []float64 { return slices.Repeat([]float64{x}, n) }

// Picked returns the elements of a list that an index names.
func Picked[T any](list []T, index []int32) []T {
	result := make([]T, len(index))
	for i, source := range index {
		result[i] = list[source]
	}
	return result
}

// IdentityIndex picks each of n elements in its own place.
func IdentityIndex(n int) []int32 {
	index := make([]int32, n)
	for i := range index {
		index[i] = int32(i)
	}
	return index
}

func isIdentity(index []int32, size int) bool {
	for i, source := range index {
		if int(source) != i {
			return false
		}
	}
	return len(index) == size
}

// coversAll reports whether an index names every number below size.
func coversAll(index []int32, size int) bool {
	if len(index) < size {
		return false
	}
	seen := make([]bool, size)
	for _, source := range index {
		seen[source] = true
	}
	return !slices.Contains(seen, false)
}

func inverse(permutation []int32) []int32 {
	result := make([]int32, len(permutation))
	for i, source := range permutation {
		result[source] = int32(i)
	}
	return result
}

// strides returns how far apart the neighbours along each axis lie.
func strides(shape tensor.Shape) []int {
	result, stride := make([]int, len(shape)), 1
	for axis, n := range slices.Backward(shape) {
		result[axis] = stride
		stride *= n
	}
	return result
}

// stridedIndex returns, for each position of shape in order, first plus the position times steps.
func stridedIndex(shape tensor.Shape, steps []int, first int) []int32 {
	index := []int32{int32(first)}
	for axis, n := range shape {
		longer := make([]int32, 0, len(index)*n)
		for _, start := range index {
			for i := range n {
				longer = append(longer, start+int32(i*steps[axis]))
			}
		}
		index = longer
	}
	return index
}

// BroadcastIndex returns, for each element of shape to, the element of from that broadcasts to it.
func BroadcastIndex(from, to tensor.Shape) []int32 {
	steps := make([]int, len(to))
	for axis, stride := range strides(from) {
		if from[axis] > 1 {
			steps[len(to)-len(from)+axis] = stride
		}
	}
	return stridedIndex(to, steps, 0)
}
