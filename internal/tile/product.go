package tile

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// slab is the length of the inner dimension that a product covers between two checks for cancellation.
const slab = 4 * blockDepth

// Fetch is the number of rows whose arithmetic costs as much as reading the
// matrix that they multiply.
const Fetch = 8

// Inner sets dst to A·Bᵀ, on one goroutine. With lower, B is A and only the
// lower triangle is wanted.
func Inner[T simd.Float](ctx context.Context, ops Ops[T], dst, a, b Matrix[T], lower bool) error {
	dst.Zero()
	for k := 0; k < a.Cols; k += slab {
		if err := ctx.Err(); err != nil {
			return err
		}
		if lower {
			ops.MulLower(dst, 1, a.ColRange(k, slab))
		} else {
			ops.MulT(dst, 1, a.ColRange(k, slab), b.ColRange(k, slab))
		}
	}
	return nil
}

// Mul adds alpha·A·B to C, across the context's workers.
func Mul[T simd.Float](ctx context.Context, c Matrix[T], alpha T, a, b Matrix[T]) error {
	return eachBlock(ctx, c, a, func(ops Ops[T], c, a Matrix[T], j, k int) {
		ops.Mul(c, alpha, a, b.View(k, j, a.Cols, c.Cols))
	})
}

// MulT adds alpha·A·Bᵀ to C, across the context's workers.
func MulT[T simd.Float](ctx context.Context, c Matrix[T], alpha T, a, b Matrix[T]) error {
	return eachBlock(ctx, c, a, func(ops Ops[T], c, a Matrix[T], j, k int) {
		ops.MulT(c, alpha, a, b.View(j, k, c.Cols, a.Cols))
	})
}

// MulVec sets dst to A·x and returns it. Under a cancelled context the result is
// arbitrary, so an iteration need look at the context only once in each step.
func MulVec(ctx context.Context, dst []float64, a Dense, x []float64) []float64 {
	_ = MulT(ctx, Vector(dst[:a.Rows]).Zero(), 1, Vector(x[:a.Cols]), a)
	return dst[:a.Rows]
}

// MulVecT is MulVec for Aᵀ·x.
func MulVecT(ctx context.Context, dst []float64, a Dense, x []float64) []float64 {
	_ = Mul(ctx, Vector(dst[:a.Cols]).Zero(), 1, Vector(x[:a.Rows]), a)
	return dst[:a.Cols]
}

// eachBlock divides C into blocks among the workers. It never divides the inner dimension among them, so sums
// keep their order. It calls mul with each block of C and each slab of A, the block's first column j, and the
// slab's first column k.
func eachBlock[T simd.Float](
	ctx context.Context, c, a Matrix[T], mul func(ops Ops[T], c, a Matrix[T], j, k int),
) error {
	const edge = blockCols
	width := edge
	if c.Rows <= fewRows {
		width = streamWidth(ctx, c.Cols)
	}
	across := Count(c.Cols, width)
	job := par.Job{
		Tasks: Count(c.Rows, edge) * across,
		Flops: 2 * float64(c.Rows+Fetch) * float64(c.Cols) * float64(a.Cols+1),
	}
	return job.Run(ctx, func(*par.Worker) par.Task {
		ops := NewOps[T]()
		return func(task int) error {
			i, j := task/across*edge, task%across*width
			for k := 0; k < a.Cols && ctx.Err() == nil; k += slab {
				mul(ops, c.View(i, j, edge, width), a.View(i, k, edge, slab), j, k)
			}
			return ctx.Err()
		}
	})
}

// streamWidth returns the number of columns for each task of a pass that is limited by memory bandwidth. The
// processor prefetches only along long contiguous runs, but the sums must still fit in the first-level cache.
// The width does not affect the result.
func streamWidth(ctx context.Context, cols int) int {
	const most = 14 * blockCols
	return min(max(Count(cols, max(par.Workers(ctx), 1)*blockCols), 1)*blockCols, most)
}
