package simd

// A twoSided is the assembly of TwoSided. It also prefetches the strip of A after the next, pace entries in
// each step.
type twoSided func(
	toRows []float64, ldr int, toCols []float64, ldc int, u, v []float64, ldw int,
	a []float64, lda, cols, targets, pace int,
)

// HasTwoSided reports whether this processor and build have [TwoSided] for the given number of columns.
func HasTwoSided(cols int) bool { return best.twoSided != nil && cols > 0 && cols%8 == 0 }

// TwoSided adds V·Aᵀ to toRows and U·A to toCols, where A is Rows×cols and the others have a
// row for each target. U and V have one stride.
func TwoSided(
	toRows []float64, ldr int, toCols []float64, ldc int, u, v []float64, ldw int, a []float64, lda, cols, targets int,
) {
	last := targets - 1
	_, _, _ = toRows[last*ldr+Rows-1], toCols[last*ldc+cols-1], a[(Rows-1)*lda+cols-1]
	_, _ = u[last*ldw+Rows-1], v[last*ldw+cols-1]
	best.twoSided(toRows, ldr, toCols, ldc, u, v, ldw, a, lda, cols, targets, (Rows*best.lanes+last)/targets)
}
