package steps

import (
	"cmp"
	"slices"
)

// top shortens each line along the step's axis to its first elements in order of size, or to their places.
func (s Step) top(x []float64) []float64 {
	result, places, lines := make([]float64, len(x)/s.Size*s.Count), make([]int, s.Size), 0
	s.alongAxis(x, func(line []float64) {
		for k := range places {
			places[k] = k
		}
		slices.SortStableFunc(places, func(a, b int) int {
			if s.Least {
				a, b = b, a
			}
			return cmp.Compare(line[b], line[a])
		})
		first := lines/s.Stride*s.Count*s.Stride + lines%s.Stride
		for k, place := range places[:s.Count] {
			if result[first+k*s.Stride] = line[place]; s.Kind == TopPlaces {
				result[first+k*s.Stride] = float64(place)
			}
		}
		lines++
	})
	return result
}
