package stencil

import "cmp"

// Term is the part of a linear map that reads one argument. Its rows are the slots of the result's
// ciphertexts, and its columns those of the argument's, one period of each.
type Term struct {
	// First is the number of the argument's first ciphertext, and Period that of its slots.
	First, Period int
	Matrix        *Matrix
}

// Fold says how a linear map sums the slots of its diagonals: those that lie Block apart within each Window
// end in the first Block. The result has the given Period.
type Fold struct{ Period, Block, Window int }

// NewFold takes the fields of a linear map, whose block and window are 0 if it sums through its whole width.
func NewFold(width, period, block, window int) Fold {
	return Fold{Period: period, Block: cmp.Or(block, period), Window: cmp.Or(window, width)}
}

// AddDiagonal adds to dst the entries of the terms that multiply slot s+shift of ciphertext in, on their way to ciphertext out.
func (f Fold) AddDiagonal(dst []float64, terms []Term, out, in, shift int) {
	for _, t := range terms {
		t.addDiagonal(dst, f, out, in, shift)
	}
}

// addDiagonal adds nothing if the term does not read that ciphertext.
func (t Term) addDiagonal(dst []float64, fold Fold, out, in, shift int) {
	if in -= t.First; in < 0 || in >= len(t.Matrix.Columns.Keys)/t.Period {
		return
	}
	// Further on in a window, a row would meet the same columns again.
	reach := max(t.Period, fold.Block)
	for window := 0; window < len(dst); window += fold.Window {
		for s := window; s < window+reach; {
			row, column := s&(fold.Block-1), (s+shift)&(t.Period-1)
			length := min(fold.Block-row, t.Period-column)
			t.Matrix.AddDiagonal(dst[s:s+length], out*fold.Period+window+row, in*t.Period+column)
			s += length
		}
	}
}
