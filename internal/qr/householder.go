package qr

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// makeReflector computes the Householder reflection that maps x, of the given norm, to the first axis. It
// stores the nonzero entry of the image in x[0], and the reflector v = (1, x[1:]) in the rest of x. It
// returns vᵀv/2.
func makeReflector(x []float64, length float64) float64 {
	image := -math.Copysign(length, x[0])
	first := x[0] - image
	for i := range x[1:] {
		x[1+i] /= first
	}
	x[0] = image
	return -image / first
}

// reflect applies a reflector to x.
func reflect(x, reflector []float64, half float64) {
	along := (x[0] + simd.Dot(reflector[1:], x[1:])) / half
	x[0] -= along
	simd.Axpy(x[1:], reflector[1:], -along)
}

// A block is consecutive reflections, applied together by matrix products. With
// their reflectors as the columns of V, the product is I − V·L⁻ᵀ·Vᵀ, where L is the
// lower triangle of VᵀV with its diagonal halved.
type block struct {
	first      int        // the first coordinate that it changes
	head, tail tile.Dense // Vᵀ: a copy of its leading triangle, and a view of the rest
	l          tile.Dense
}

// newBlock builds a block from the rows in which makeReflector has stored its reflectors, starting at
// coordinate first. halves holds the values that makeReflector returned.
func newBlock(ctx context.Context, first int, rows tile.Dense, halves []float64) (block, error) {
	count := rows.Rows
	b := block{
		first: first,
		head:  rows.ColRange(first, count).Clone(),
		tail:  rows.ColRange(first+count, rows.Cols),
		l:     tile.New[float64](count, count),
	}
	for i := range count {
		clear(b.head.Row(i)[:i])
		b.head.Row(i)[i] = 1
	}
	tile.NewOps[float64]().MulT(b.l, 1, b.head, b.head)
	err := tile.MulT(ctx, b.l, 1, b.tail, b.tail)
	for i, half := range halves {
		b.l.Row(i)[i] = half
	}
	return b, err
}

// A direction says whether to apply Qᵀ, or Q.
type direction int

const (
	toCoordinates direction = iota
	fromCoordinates
)

// apply reflects each row of x.
func (b block) apply(ctx context.Context, x tile.Dense, way direction) error {
	head, tail := x.ColRange(b.first, b.l.Rows), x.ColRange(b.first+b.l.Rows, x.Cols)
	ops, along := tile.NewOps[float64](), tile.New[float64](x.Rows, b.l.Rows)
	ops.MulT(along, 1, head, b.head)
	if err := tile.MulT(ctx, along, 1, tail, b.tail); err != nil {
		return err
	}
	if way == toCoordinates {
		ops.SolveT(along, b.l)
	} else {
		ops.Solve(along, b.l)
	}
	ops.Mul(head, -1, along, b.head)
	return tile.Mul(ctx, tail, -1, along, b.tail)
}

// applyToColumns applies the block's part of Qᵀ to each column of x.
func (b block) applyToColumns(ctx context.Context, x tile.Dense) error {
	x = x.RowRange(b.first, x.Rows)
	v, along := tile.New[float64](b.l.Rows, x.Rows).Copy(b.head), tile.New[float64](b.l.Rows, x.Cols)
	v.ColRange(b.l.Rows, x.Rows).Copy(b.tail)
	if err := tile.Mul(ctx, along, 1, v, x); err != nil {
		return err
	}
	solved := along.Transposed()
	tile.NewOps[float64]().SolveT(solved, b.l)
	return tile.Mul(ctx, x, -1, v.Transposed(), along.CopyTransposed(solved))
}

// An orthogonal is the Q of a factorisation.
type orthogonal []block

// apply replaces each row x by Qᵀx, or by Q·x.
func (q orthogonal) apply(ctx context.Context, x tile.Dense, way direction) error {
	for i := range q {
		if way == fromCoordinates {
			i = len(q) - 1 - i
		}
		if err := q[i].apply(ctx, x, way); err != nil {
			return err
		}
	}
	return nil
}
