// Package simd holds the innermost loops: linear-algebra micro-kernels in both precisions, and elementwise
// maps. Each has a portable version in Go, which defines its behaviour, and faster versions in assembly,
// chosen at run time.
//
// The assembly checks no bounds. Slices must be as long as each contract says.
package simd

import "unsafe"

// Float is a precision that the kernels exist in.
type Float interface{ float32 | float64 }

// Rows is the height of a register tile.
const Rows = 6

// Cols returns the width of a register tile, which is 64 bytes.
func Cols[T Float]() int { return 64 / int(unsafe.Sizeof(T(0))) }

// Linear is one implementation of the micro-kernels. Matrices are row-major,
// and each is followed by its stride. A panel is a depth×Cols matrix with
// stride Cols; several panels lie end to end.
type Linear[T Float] struct {
	// Native reports whether the kernels are in assembly.
	Native bool

	// MulStrip adds alpha·A·B to C, where A is Rows×depth, B is the given
	// number of panels side by side, and depth and panels are positive.
	MulStrip func(c []T, ldc int, a []T, lda int, b []T, depth, panels int, alpha T)

	// MulSparse is MulStrip on only the columns of A that Gaps lists. It has the same result, if B is
	// finite. A tier may leave both nil.
	MulSparse func(c []T, ldc int, a []T, lda int, b []T, depth, panels int, alpha T, gaps []int32)

	// Gaps returns the steps from column 0 of a Rows×depth matrix to each column that is not all zero, and
	// then to depth. It may list a few zero columns too. It writes the steps to dst, which has room for depth+1.
	Gaps func(dst []int32, a []T, lda, depth int) []int32

	// MulInPlace is MulStrip for a B that is not packed. A tier may leave it nil.
	MulInPlace func(c []T, ldc int, a []T, lda int, b []T, ldb, depth, panels int, alpha T)

	// PackTransposed writes the transpose of a Cols×depth matrix as a panel.
	PackTransposed func(panel, src []T, stride, depth int)

	// Forward solves C·U⁻¹ in place for a Rows×Cols tile and an upper
	// triangular U, by substitution. steps is a panel of depth Cols+1: the
	// rows of U, each divided by its diagonal entry and with that entry
	// zeroed, then the reciprocals of the diagonal.
	Forward func(c []T, ldc int, steps []T)

	// Backward is Forward for a lower triangular matrix.
	Backward func(c []T, ldc int, steps []T)

	// Dot returns the inner product of x and the first len(x) entries of y.
	Dot func(x, y []T) T

	// Axpy adds alpha·x to the first len(x) entries of y.
	Axpy func(y, x []T, alpha T)

	// Dot4 adds alpha·A·x to y, where A is 4×len(x).
	Dot4 func(y, a []T, lda int, x []T, alpha T)

	// Axpy4 adds alpha·xᵀ·A to y, where A is 4×len(y).
	Axpy4 func(y, a []T, lda int, x []T, alpha T)

	// ScaleRow sets dst[j] to row[j]·own·scale[j], for each j of row. It adds the
	// magnitudes of those to sums, and returns their total.
	ScaleRow func(dst []T, row, scale, sums []float64, own float64) float64
}

// Dot returns the inner product of x and the first len(x) entries of y. It calls
// its kernel by name: through a function value, x and y would escape to the heap.
func Dot(x, y []float64) float64 {
	if len(x) == 1 { // a masked vector operation takes ten times as long for one entry
		return x[0] * y[0]
	}
	if best.double.Native {
		return dot64(x, y[:len(x)])
	}
	return dot(x, y[:len(x)])
}

// Axpy adds alpha·x to the first len(x) entries of y.
func Axpy(y, x []float64, alpha float64) { best.double.Axpy(y[:len(x)], x, alpha) }
