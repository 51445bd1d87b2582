package engine

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestDigitsAreGreedyRunsOfAtMostTwiceP(t *testing.T) {
	p := chain{logN: 4, q: []int{50, 20, 21, 30, 30, 31}, p: []int{40, 30}, special: []int{1, 1, 1, 1, 2, 2}, logScale: 20}.params(t)
	// 20 and 21 bits fit twice 40 only because the smaller primes lie further below their power of two.
	if got, want := p.digitOf[1:], [][]int{{0, 1, 1, 2, 3, 4}, {0, 0, 1, 1, 2, 2}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the digits are %v, want %v", got, want)
	}
	if p.Digits(3) != 3 || p.Digits(5) != 3 || math.Abs(p.LogQP()-252) > 0.01 {
		t.Errorf("%d and %d digits, log QP %g", p.Digits(3), p.Digits(5), p.LogQP())
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	q := primesUnder(10, []int{30, 31, 62})
	for want, err := range map[string]error{
		"log N":           second(NewParams(40, q[:1], nil, []int{0}, 1024)),
		"no ciphertext":   second(NewParams(10, nil, nil, nil, 1024)),
		"2^61":            second(NewParams(10, q[2:], nil, []int{0}, 1024)),
		"multiple":        second(NewParams(10, []uint64{97}, nil, []int{0}, 1024)),
		"not prime":       second(NewParams(10, []uint64{2049}, nil, []int{0}, 1024)),
		"twice":           second(NewParams(10, q[:1], q[:1], []int{1}, 1024)),
		"2 levels":        second(NewParams(10, q[:2], nil, []int{0}, 1024)),
		"between 0 and 1": second(NewParams(10, q[:1], q[1:2], []int{2}, 1024)),
		"scale":           second(NewParams(10, q[:1], nil, []int{0}, math.NaN())),
		"limit":           second(NewParams(10, make([]uint64, 300), nil, nil, 1024)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}

func TestTheModulusIsTheLargestOfAnyKey(t *testing.T) {
	q, p := []int{30, 30, 30, 30}, []int{40, 40, 40}
	for want, special := range map[float64][]int{160: {1, 1, 1, 1}, 180: {1, 3, 1, 1}, 210: {1, 1, 3, 2}, 240: {1, 1, 1, 3}} {
		if got := (chain{logN: 4, q: q, p: p, special: special, logScale: 20}).params(t).LogQP(); math.Abs(got-want) > 0.01 {
			t.Errorf("with %v special primes log QP is %g, want %g", special, got, want)
		}
	}
}
