package weights

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"testing"
)

func TestEqualPatternsAreStoredOnce(t *testing.T) {
	pattern := make([]int32, 1024)
	pattern[5] = 1
	write := func(index func() []int32) ([]Constant, []byte) {
		var constants []Constant
		for i := range 10 {
			constants = append(constants, &LinearMap{Level: i, Width: 1024, Period: 2, Count: 3, Block: i & 1, Window: i & 2, Radix: i & 4, Lanes: i & 8, Diagonals: []Diagonal{
				{Out: 2, In: 1, Giant: 8, Baby: -i, Values: Vector{Values: []float64{0, float64(i)}, Index: index()}},
				{Values: Vector{Values: []float64{4}, Index: index()[:3]}},
			}})
		}
		var file bytes.Buffer
		hash, err := Write(&file, constants)
		if err != nil || hash != fmt.Sprintf("%x", sha256.Sum256(file.Bytes())) {
			t.Fatalf("got hash %s: %v", hash, err)
		}
		return constants, file.Bytes()
	}
	want, shared := write(func() []int32 { return pattern })
	_, copied := write(func() []int32 { return slices.Clone(pattern) })
	if !bytes.Equal(shared, copied) || len(shared) > 2*4*len(pattern) {
		t.Errorf("the file takes %d bytes with one pattern, and %d with copies of it", len(shared), len(copied))
	}
	got, _, err := readConstants(t.Context(), bytes.NewReader(shared))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the constants read back changed, or: %v", err)
	}
}
