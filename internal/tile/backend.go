package tile

import (
	"sync"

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

// SingleIsFaster reports whether float32 arithmetic is likely to be faster than float64. It is not if the
// program has registered a BLAS for float64 alone.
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
	trsm func(s blas.Side, ul blas.Uplo, t blas.Transpose, d blas.Diag,
		m, n int, alpha T, a []T, lda int, b []T, ldb int)
	stock bool
}

func registered[T simd.Float]() Ops[T] {
	double := blas64.Implementation()
	doubles := library[float64]{gemm: double.Dgemm, syrk: double.Dsyrk, trsm: double.Dtrsm, stock: isStock(double)}
	if ops, ok := any(doubles).(Ops[T]); ok {
		return ops
	}
	single := blas32.Implementation()
	singles := library[float32]{gemm: single.Sgemm, syrk: single.Ssyrk, trsm: single.Strsm, stock: isStock(single)}
	return any(singles).(Ops[T])
}

func (o library[T]) Mul(c Matrix[T], alpha T, a, b Matrix[T])  { o.mul(c, alpha, a, b, blas.NoTrans) }
func (o library[T]) MulT(c Matrix[T], alpha T, a, b Matrix[T]) { o.mul(c, alpha, a, b, blas.Trans) }
func (o library[T]) Solve(x, l Matrix[T])                      { o.solve(x, l, blas.NoTrans) }
func (o library[T]) SolveT(x, l Matrix[T])                     { o.solve(x, l, blas.Trans) }

func (o library[T]) mul(c Matrix[T], alpha T, a, b Matrix[T], t blas.Transpose) {
	// Gonum starts its own goroutines once C has four 64×64 blocks. Passing it three blocks at a time keeps
	// the work on our goroutines, whose number the caller has chosen.
	height, width := c.Rows, c.Cols
	if o.stock {
		height, width = 64, 3*64
	}
	for j := 0; j < c.Cols && a.Cols > 0; j += width {
		right := b.ColRange(j, width)
		if t == blas.Trans {
			right = b.RowRange(j, width)
		}
		for i := 0; i < c.Rows; i += height {
			piece, left := c.View(i, j, height, width), a.RowRange(i, height)
			o.gemm(blas.NoTrans, t, piece.Rows, piece.Cols, a.Cols,
				alpha, left.Data, left.Stride, right.Data, right.Stride, 1, piece.Data, piece.Stride)
		}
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

// pooled borrows a packed, with its scratch space, from a sync.Pool for each call. Allocating that space
// would cost a short job more than its arithmetic does.
type pooled[T simd.Float] struct{ kernels *simd.Linear[T] }

var singles, doubles sync.Pool

func (o pooled[T]) with(use func(*packed[T])) {
	pool := &doubles
	if simd.Cols[T]() != simd.Cols[float64]() {
		pool = &singles
	}
	p, ok := pool.Get().(*packed[T])
	if !ok {
		p = &packed[T]{Linear: o.kernels}
	}
	use(p)
	pool.Put(p)
}

func (o pooled[T]) Mul(c Matrix[T], alpha T, a, b Matrix[T]) {
	o.with(func(p *packed[T]) { p.Mul(c, alpha, a, b) })
}

func (o pooled[T]) MulT(c Matrix[T], alpha T, a, b Matrix[T]) {
	o.with(func(p *packed[T]) { p.MulT(c, alpha, a, b) })
}

func (o pooled[T]) MulLower(c Matrix[T], alpha T, a Matrix[T]) {
	o.with(func(p *packed[T]) { p.MulLower(c, alpha, a) })
}

func (o pooled[T]) Solve(x, l Matrix[T])  { o.with(func(p *packed[T]) { p.Solve(x, l) }) }
func (o pooled[T]) SolveT(x, l Matrix[T]) { o.with(func(p *packed[T]) { p.SolveT(x, l) }) }
