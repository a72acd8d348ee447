package tile

import (
	"context"
	"sync"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// blocks holds scratch space from one iteration of a solver to the next.
var blocks = sync.Pool{New: func() any { return new(Dense) }}

// RowNormal sets dst to A·diag(weights)·Aᵀ, with no weighted copy of A.
func RowNormal(ctx context.Context, dst Lower[float64], a Dense, weights []float64) error {
	const band = 8 // tiles that share one weighted block
	bands := Count(dst.Tiles(), band)
	job := par.Job{Tasks: dst.Tiles() * bands, Flops: float64(a.Rows) * float64(a.Rows) * float64(a.Cols+1)}
	return job.Run(ctx, func(*par.Worker) par.Task {
		ops := NewOps[float64]()
		return func(task int) error {
			weighted := blocks.Get().(*Dense)
			defer blocks.Put(weighted)
			j, down := task/bands, task%bands*band*dst.Edge
			c := dst.Column(j).RowRange(down, band*dst.Edge).Zero()
			for k := 0; k < a.Cols && c.Rows > 0 && ctx.Err() == nil; k += blockDepth {
				block := a.View(j*dst.Edge, k, dst.Edge, blockDepth)
				weighted.Reshape(block.Rows, block.Cols)
				for i := range block.Rows {
					simd.Multiply(weighted.Row(i), block.Row(i), weights[k:])
				}
				ops.MulT(c, 1, a.View(j*dst.Edge+down, k, c.Rows, blockDepth), *weighted)
			}
			return ctx.Err()
		}
	})
}

// ColNormal sets dst to Aᵀ·diag(weights)·A, with no weighted copy of A.
func ColNormal(ctx context.Context, dst Lower[float64], a Dense, weights []float64) error {
	job := par.Job{Tasks: dst.Tiles(), Flops: float64(a.Cols) * float64(a.Cols) * float64(a.Rows+1)}
	return job.Run(ctx, func(*par.Worker) par.Task {
		ops := NewOps[float64]()
		return func(task int) error {
			weighted := blocks.Get().(*Dense)
			defer blocks.Put(weighted)
			i := dst.Tiles() - 1 - task // the longest row of tiles first
			for j := range i + 1 {
				dst.Tile(i, j).Zero()
			}
			for k := 0; k < a.Rows; k += blockDepth {
				block := a.View(k, i*dst.Edge, blockDepth, dst.Edge)
				ScaleCols(weighted.Reshape(block.Cols, block.Rows).CopyTransposed(block), weights[k:])
				for j := range i + 1 {
					ops.Mul(dst.Tile(i, j), 1, *weighted, a.View(k, j*dst.Edge, blockDepth, dst.Edge))
				}
				if err := ctx.Err(); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// AddOuter adds alpha·A·Aᵀ to dst, for an A with few columns.
func AddOuter(ctx context.Context, dst Lower[float64], alpha float64, a Dense) error {
	job := par.Job{Tasks: Triangle(dst.Tiles()), Flops: float64(a.Rows) * float64(a.Rows) * float64(a.Cols+1)}
	return job.Each(ctx, func(task int) error {
		i, j := Position(task, dst.Tiles())
		if ops, rows := NewOps[float64](), a.RowRange(i*dst.Edge, dst.Edge); i == j {
			ops.MulLower(dst.Tile(i, j), alpha, rows)
		} else {
			ops.MulT(dst.Tile(i, j), alpha, rows, a.RowRange(j*dst.Edge, dst.Edge))
		}
		return nil
	})
}
