package tile

import (
	"context"

	"github.com/minnorm/minnorm/internal/par"
)

// A Reader returns tile (i, j) of a source, whole, until its next call. The tile must
// not be changed, and of a symmetric source it must be in the lower triangle.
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

// A Multiplier returns V·Bᵀ and U·B until its next call, where B is the block that starts
// at (row, col), with a row for each column of U and a column for each of V's.
type Multiplier func(u, v Dense, row, col int) (toRows, toCols Dense, err error)

// fusedTiles is the width of a Multiplier's blocks, in tiles. They take no memory, and
// wide ones spread the cost of each call.
const fusedTiles = 4

// multiplier forms each tile. It leaves out U·B where Apply has no use for it.
func (s Source) multiplier(ctx context.Context) Multiplier {
	read, ops, edge := s.NewReader(ctx), NewOps[float64](), s.Edge(ctx)
	var toRows, toCols Dense
	return func(u, v Dense, row, col int) (Dense, Dense, error) {
		block, err := read(row/edge, col/edge)
		if err != nil {
			return Dense{}, Dense{}, err
		}
		ops.MulT(toRows.Reshape(v.Rows, block.Rows).Zero(), 1, v, block)
		if s.Symmetric && row != col {
			ops.Mul(toCols.Reshape(u.Rows, block.Cols).Zero(), 1, u, block)
		}
		return toRows, toCols, nil
	}
}

// Apply adds the source times each row of v to that row of dst, holding one
// tile for each worker. Gates fix the order of the sums.
func (s Source) Apply(ctx context.Context, stage string, dst, v Dense) error {
	edge, newMultiplier := s.Edge(ctx), func() Multiplier { return s.multiplier(ctx) }
	if s.NewMultiplier != nil {
		edge, newMultiplier = fusedTiles*edge, s.NewMultiplier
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
			toRows, toCols, err := multiply(v.ColRange(i*edge, edge), v.ColRange(j*edge, edge), i*edge, j*edge)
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
