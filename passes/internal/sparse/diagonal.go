package sparse

import (
	"sync"
	"weak"

	"github.com/hecc/hecc/ir/tensor"
)

// counting holds 0, 1, 2 and so on for all diagonal matrices, of which a network has several for each layer.
type counting struct {
	start  []int
	column []int32
}

// shared is weak, so that the lists go with the last matrix that uses them.
var shared struct {
	sync.Mutex
	weak.Pointer[counting]
}

// Diagonal returns the matrix that multiplies each element by its weight. It keeps the slice.
func Diagonal(weights []float64) *tensor.Sparse {
	shared.Lock()
	defer shared.Unlock()
	c, n := shared.Value(), len(weights)
	if c == nil {
		c = &counting{}
		shared.Pointer = weak.Make(c)
	}
	for e := len(c.start); e <= n; e++ {
		c.start, c.column = append(c.start, e), append(c.column, int32(e))
	}
	// A pointer to the matrix keeps all of this alive.
	held := &struct {
		matrix tensor.Sparse
		lists  *counting
	}{tensor.Sparse{Columns: n, Start: c.start[: n+1 : n+1], Column: c.column[:n:n], Weight: weights}, c}
	return &held.matrix
}
