//go:build !purego

package simd

import "math"

// gaps has no branch on the data, whose zeros would be hard to predict.
func gaps(dst []int32, a []float64, lda, depth int) []int32 {
	row := func(i int) []float64 { return a[i*lda:][:depth] }
	r0, r1, r2, r3, r4, r5 := row(0), row(1), row(2), row(3), row(4), row(5)
	count := 0
	for k := range r0 {
		dst[count] = int32(k)
		either := math.Float64bits(r0[k]) | math.Float64bits(r1[k]) | math.Float64bits(r2[k]) |
			math.Float64bits(r3[k]) | math.Float64bits(r4[k]) | math.Float64bits(r5[k])
		count += int((either | -either) >> 63)
	}
	dst[count] = int32(depth)
	for at := count; at > 0; at-- {
		dst[at] -= dst[at-1]
	}
	return dst[:count+1]
}
