package tile

import (
	"cmp"
	"context"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Reader returns the whole of tile (i, j) of a source. The tile is valid until the next call, and must not
// be changed. For a symmetric source, i must be at least j.
type Reader func(i, j int) (Dense, error)

// NewReader returns one goroutine's reader.
func (s Source) NewReader(ctx context.Context) Reader {
	fill, edge := s.NewFiller(ctx), s.Edge(ctx)
	var buffer Dense
	return func(i, j int) (Dense, error) {
		if s.stored.N > 0 && i != j {
			return s.stored.Tile(i, j), nil
		}
		block := buffer.Reshape(min(edge, s.Rows-i*edge), min(edge, s.Cols-j*edge))
		err := fill(block, i*edge, j*edge)
		if s.Symmetric && i == j {
			block.Mirror()
		}
		return block, err
	}
}

// A Multiplier returns V·Bᵀ and U·B, which are valid until its next call. B is the block that starts at (row,
// col), with as many rows as U has columns and as many columns as V has. U·B is not used for a block on the
// diagonal, or if the source is not symmetric.
type Multiplier func(u, v Dense, row, col int) (toRows, toCols Dense, err error)

// multiplier returns the default Multiplier, which forms a block one tile at a time. It skips U·B where Apply
// does not use it.
func (s Source) multiplier(ctx context.Context) Multiplier {
	read, ops, edge := s.NewReader(ctx), NewOps[float64](), s.Edge(ctx)
	var toRows, toCols Dense
	return func(u, v Dense, row, col int) (Dense, Dense, error) {
		toRows.Reshape(v.Rows, u.Cols).Zero()
		toCols.Reshape(v.Rows, v.Cols).Zero()
		across := toCols
		if row == col {
			across = toRows
		}
		for j := 0; j < toCols.Cols; j += edge {
			for i := 0; i < toRows.Cols; i += edge {
				if s.Symmetric && row+i < col+j {
					continue
				}
				block, err := read((row+i)/edge, (col+j)/edge)
				if err := cmp.Or(err, ctx.Err()); err != nil {
					return Dense{}, Dense{}, err
				}
				down, right := toRows.ColRange(i, edge), v.ColRange(j, edge)
				if s.Symmetric && row+i != col+j {
					mulBothWays(ops, down, across.ColRange(j, edge), u.ColRange(i, edge), right, block)
				} else {
					ops.MulT(down, 1, right, block)
				}
			}
		}
		return toRows, toCols, nil
	}
}

// mulBothWays adds V·Bᵀ to toRows and U·B to toCols. For few targets it computes both in one pass over B.
// Done separately, the first would be limited by memory and the second by arithmetic, with no overlap.
func mulBothWays(ops Ops[float64], toRows, toCols, u, v, b Dense) {
	const mostTargets = 24 // from BenchmarkStoredPass
	done := 0
	if u.Rows <= mostTargets && simd.HasTwoSided(b.Cols) {
		for ; done+simd.Rows <= b.Rows; done += simd.Rows {
			simd.TwoSided(toRows.Data[done:], toRows.Stride, toCols.Data, toCols.Stride,
				u.Data[done:], v.Data, v.Stride, b.Data[done*b.Stride:], b.Stride, b.Cols, u.Rows)
		}
	}
	rest := b.RowRange(done, b.Rows)
	ops.MulT(toRows.ColRange(done, rest.Rows), 1, v, rest)
	ops.Mul(toCols, 1, u.ColRange(done, rest.Rows), rest)
}

// Apply adds the source times each row of v to that row of dst, holding one tile for each worker. The job's
// gates fix the order of the additions, so the result does not depend on the number of workers.
func (s Source) Apply(ctx context.Context, stage string, dst, v Dense) error {
	// Multiplying by one stored or fused tile takes no longer than passing its sums between cores. So a task
	// takes a block of several tiles, provided that enough tasks remain for all the workers.
	const widest, leastBlocks = 4, 8
	edge, newMultiplier := s.Edge(ctx), s.NewMultiplier
	if s.Symmetric {
		edge *= min(max(s.Rows/(leastBlocks*edge), 1), widest)
	}
	if newMultiplier == nil {
		newMultiplier = func() Multiplier { return s.multiplier(ctx) }
	}
	tiles := s.walk(stage, edge)
	tiles.Gates = tiles.down
	return tiles.Run(ctx, func(w *par.Worker) par.Task {
		multiply := newMultiplier()
		// add adds the terms that block from of v gives to block to of dst.
		add := func(to, from int, terms Dense) error {
			return w.InTurn(to, from, func() { dst.ColRange(to*edge, edge).Add(1, terms) })
		}
		return func(task int) error {
			i, j := tiles.position(task)
			u := dst.ColRange(i*edge, edge) // only its shape is used, unless the source is symmetric
			if s.Symmetric {
				u = v.ColRange(i*edge, edge)
			}
			toRows, toCols, err := multiply(u, v.ColRange(j*edge, edge), i*edge, j*edge)
			if err != nil {
				return err
			}
			if err := add(i, j, toRows); err != nil || !s.Symmetric || i == j {
				return err
			}
			return add(j, i, toCols)
		}
	})
}
