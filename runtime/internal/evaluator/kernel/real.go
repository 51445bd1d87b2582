package kernel

//go:generate go run -C _asm . -set real -out ../real_amd64.s -stubs ../real_amd64.go -pkg kernel

// The size of the tile that RealTile computes.
const (
	TileRows    = 6
	TileColumns = 8
)

// RealTile adds to a tile of dst the product of TileRows rows of a and a panel, whose rows have
// TileColumns elements. The strides lead from one row to the next. Unlike the kernels on residues,
// the versions differ in their rounding.
func (s *Set) RealTile(dst []float64, dstStride int, a []float64, aStride int, panel []float64) {
	depth := len(panel) / TileColumns
	if depth == 0 {
		return
	}
	if s.realTile != nil {
		s.realTile(address(dst, (TileRows-1)*dstStride+TileColumns), dstStride,
			address(a, (TileRows-1)*aStride+depth), aStride, &panel[0], depth)
		return
	}
	for i := range TileRows {
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		for k, factor := range a[i*aStride:][:depth] {
			b := (*[TileColumns]float64)(panel[k*TileColumns:])
			s0, s1, s2, s3 = s0+factor*b[0], s1+factor*b[1], s2+factor*b[2], s3+factor*b[3]
			s4, s5, s6, s7 = s4+factor*b[4], s5+factor*b[5], s6+factor*b[6], s7+factor*b[7]
		}
		row := (*[TileColumns]float64)(dst[i*dstStride:])
		for j, sum := range [...]float64{s0, s1, s2, s3, s4, s5, s6, s7} {
			row[j] += sum
		}
	}
}
