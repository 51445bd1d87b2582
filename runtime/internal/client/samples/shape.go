package samples

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
)

var errNoSamples = errors.New("the file holds no samples")

// countSamples returns how many samples of t an array of the given shape holds.
func countSamples(shape []int, t Tensor) (int, error) {
	if _, ok := product(shape); !ok {
		return 0, fmt.Errorf("the array's shape %s is impossible", formatShape("", shape))
	}
	flat := []int{t.size()}
	if slices.Equal(shape, t.Shape) || slices.Equal(shape, flat) || len(shape) == 0 && flat[0] == 1 {
		return 1, nil
	}
	forms := [][]int{t.Shape, flat, slices.Concat([]int{1}, t.Shape)}
	if flat[0] == 1 {
		forms = append(forms, nil)
	}
	if !t.Batched && len(t.Shape) > 0 && t.Shape[0] == 1 {
		forms = append(forms, t.Shape[1:])
	}
	if len(shape) > 0 && slices.ContainsFunc(forms, func(form []int) bool { return slices.Equal(shape[1:], form) }) {
		return shape[0], nil
	}
	return 0, hint.Add(fmt.Errorf("the array has the shape %s, but %q needs %s", formatShape("", shape), t.Name, formatShape("samples", t.Shape)),
		"%s", shapeHint(shape, t))
}

func shapeHint(shape []int, t Tensor) string {
	for skipped := range min(2, len(shape)) {
		rest := shape[skipped:]
		if slices.Equal(slices.Sorted(slices.Values(rest)), slices.Sorted(slices.Values(t.Shape))) {
			return "the axes are in another order, as when channels come last instead of first; transpose the array"
		}
	}
	return "the leading axis counts samples, and each sample has " + plural(t.size(), "number")
}

// formatShape writes a shape, after a named leading axis if there is one.
func formatShape(leading string, shape []int) string {
	return "[" + strings.Join(strings.Fields(leading+" "+strings.Trim(fmt.Sprint(shape), "[]")), ", ") + "]"
}

// formatIndex writes the indices of an element of a tensor, or nothing if it has no other.
func formatIndex(element int, t Tensor) string {
	if t.size() == 1 {
		return ""
	}
	indices := make([]int, len(t.Shape))
	for axis, size := range slices.Backward(t.Shape) {
		indices[axis], element = element%size, element/size
	}
	return formatShape("", indices)
}

// samplesToKeep applies the limit, where 0 is none, and refuses what would not fit in memory.
func samplesToKeep(count, limit int, t Tensor) (int, error) {
	if count = min(count, cmp.Or(limit, count)); count > maxNumbers/t.size() {
		return 0, hint.Add(fmt.Errorf("%d samples of %q are more than the %d numbers that can be read at once", count, t.Name, maxNumbers),
			"use at most %d samples", maxNumbers/t.size())
	}
	return count, nil
}
