package client

import (
	"math"
	"slices"
	"testing"
)

func TestEverySlotIsChecked(t *testing.T) {
	if period, within := fold([]complex128{0.25, -1, 0.75 + 1i, 0}, 2, 1); !within || !slices.Equal(period, []float64{0.5, -0.5}) {
		t.Errorf("the period is %v, and within the limit: %t", period, within)
	}
	for _, slots := range [][]complex128{{2, 0, -2, 0}, {0, 0, 0, 1.5i}, {0, 0, 0, complex(math.NaN(), 0)}} {
		if _, within := fold(slots, 2, 1); within {
			t.Errorf("slots %v pass", slots)
		}
	}
}
