package tile

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/minnorm/minnorm/internal/simd"
)

// Ops is the BLAS-3 arithmetic on one goroutine. L is the lower triangle of a
// square matrix.
type Ops[T simd.Float] interface {
	Mul(c Matrix[T], alpha T, a, b Matrix[T])   // C += alpha·A·B
	MulT(c Matrix[T], alpha T, a, b Matrix[T])  // C += alpha·A·Bᵀ
	MulLower(c Matrix[T], alpha T, a Matrix[T]) // C += alpha·A·Aᵀ, leaving C's upper triangle arbitrary
	Solve(x, l Matrix[T])                       // X ← X·L⁻¹
	SolveT(x, l Matrix[T])                      // X ← X·L⁻ᵀ
}

// NewOps chooses the back end: our kernels, unless this build or processor has
// none, or the program has registered a BLAS of its own.
func NewOps[T simd.Float]() Ops[T] {
	if kernels := simd.For[T](); isStock(blas64.Implementation()) && kernels.Native {
		return pooled[T]{kernels}
	}
	return registered[T]()
}

// SingleIsFaster is false if the program has registered a BLAS for float64 alone.
func SingleIsFaster() bool {
	return isStock(blas64.Implementation()) || !isStock(blas32.Implementation())
}

func isStock(implementation any) bool {
	_, stock := implementation.(gonum.Implementation)
	return stock
}

// library adapts a BLAS to Ops. A BLAS rejects the strides of empty matrices.
type library[T simd.Float] struct {
	gemm func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	syrk func(ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int)
	trsm func(s blas.Side, ul blas.Uplo, t blas.Transpose, d blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int)
}

func registered[T simd.Float]() Ops[T] {
	double := blas64.Implementation()
	if ops, ok := any(library[float64]{double.Dgemm, double.Dsyrk, double.Dtrsm}).(Ops[T]); ok {
		return ops
	}
	single := blas32.Implementation()
	return any(library[float32]{single.Sgemm, single.Ssyrk, single.Strsm}).(Ops[T])
}

func (o library[T]) Mul(c Matrix[T], alpha T, a, b Matrix[T])  { o.mul(c, alpha, a, b, blas.NoTrans) }
func (o library[T]) MulT(c Matrix[T], alpha T, a, b Matrix[T]) { o.mul(c, alpha, a, b, blas.Trans) }
func (o library[T]) Solve(x, l Matrix[T])                      { o.solve(x, l, blas.NoTrans) }
func (o library[T]) SolveT(x, l Matrix[T])                     { o.solve(x, l, blas.Trans) }

func (o library[T]) mul(c Matrix[T], alpha T, a, b Matrix[T], t blas.Transpose) {
	if min(c.Rows, c.Cols, a.Cols) > 0 {
		o.gemm(blas.NoTrans, t, c.Rows, c.Cols, a.Cols, alpha, a.Data, a.Stride, b.Data, b.Stride, 1, c.Data, c.Stride)
	}
}

func (o library[T]) MulLower(c Matrix[T], alpha T, a Matrix[T]) {
	if min(c.Rows, a.Cols) > 0 {
		o.syrk(blas.Lower, blas.NoTrans, c.Rows, a.Cols, alpha, a.Data, a.Stride, 1, c.Data, c.Stride)
	}
}

func (o library[T]) solve(x, l Matrix[T], t blas.Transpose) {
	if min(x.Rows, x.Cols) > 0 {
		o.trsm(blas.Right, blas.Lower, t, blas.NonUnit, x.Rows, x.Cols, 1, l.Data, l.Stride, x.Data, x.Stride)
	}
}
