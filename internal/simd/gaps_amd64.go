//go:build !purego

package simd

import "math/bits"

// gaps implements Linear.Gaps. It tests the columns four at a time, and lists the last depth%4 without
// testing them.
func gaps(dst []int32, a []float64, lda, depth int) []int32 {
	count, previous := 0, 0
	for first := 0; first < depth; first += 64 {
		width := min(depth-first, 64)
		listed := ^uint64(0) >> (64 - width)
		if width >= 4 {
			listed &^= zeroColumns(a[first:(Rows-1)*lda+first+width], lda, width/4)
		}
		for ; listed != 0; listed &= listed - 1 {
			column := first + bits.TrailingZeros64(listed)
			dst[count] = int32(column - previous)
			count, previous = count+1, column
		}
	}
	dst[count] = int32(depth - previous)
	return dst[:count+1]
}
