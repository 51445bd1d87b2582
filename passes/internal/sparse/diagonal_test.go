package sparse

import (
	"runtime"
	"testing"
	"weak"
)

func TestDiagonalsShareTheirListsOnlyWhileOneIsInUse(t *testing.T) {
	long := Diagonal(make([]float64, 1000))
	runtime.GC()
	short := Diagonal([]float64{2, 3})
	if !IsDiagonal(long) || !IsDiagonal(short) || short.Rows() != 2 || &short.Column[0] != &long.Column[0] || &short.Start[0] != &long.Start[0] {
		t.Fatalf("%+v is no diagonal, or has lists of its own", short)
	}
	columns := weak.Make(&long.Column[0])
	if runtime.GC(); columns.Value() != nil {
		t.Error("the lists outlive their matrices")
	}
}
