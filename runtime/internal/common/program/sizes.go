package program

// MaxElements bounds a tensor's elements and slots, so that no product of sizes overflows.
const MaxElements = 1 << 30

// PowerOfTwo reports whether n is 1, 2, 4, ….
func PowerOfTwo(n int) bool { return n > 0 && n&(n-1) == 0 }

// Elements returns the size of a shape, or 0 if it is empty, negative or too large.
func Elements(shape []int) int {
	size := 1
	for _, d := range shape {
		if d < 1 || d > MaxElements/size {
			return 0
		}
		size *= d
	}
	return size
}
