package lowrank

import (
	"cmp"
	"context"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// sensing is the operator of matrix sensing, which takes inner products with dense measurement matrices.
type sensing struct {
	rows, cols int
	x          tile.Dense // each row is one measurement matrix, in row-major order
	diagonal   matrix
}

func newSensing(rows, cols int, x tile.Dense) *sensing {
	s := &sensing{rows: rows, cols: cols, x: x}
	s.diagonal = s.weighted(vec.Ones(x.Rows)).squares()
	return s
}

func (s *sensing) weighted(factors []float64) operator {
	diagonal, squares := dense{tile.New[float64](s.rows, s.cols)}, make([]float64, s.x.Cols)
	for i, factor := range factors {
		simd.Multiply(squares, s.x.Row(i), s.x.Row(i))
		simd.Axpy(diagonal.Data, squares, factor*factor)
	}
	return scaled{s, factors, diagonal}
}

func (s *sensing) dims() (rows, cols int) { return s.rows, s.cols }
func (s *sensing) squares() matrix        { return s.diagonal }

func (s *sensing) measure(ctx context.Context, u, v tile.Dense) []float64 {
	m := tile.New[float64](s.rows, s.cols)
	_ = tile.MulT(ctx, m, 1, u, v) // the error can only be the context's
	return tile.MulVec(ctx, make([]float64, s.x.Rows), s.x, m.Data)
}

func (s *sensing) along(ctx context.Context, linear, quadratic []float64, at, step factors) {
	both, measured := tile.New[float64](2*s.rows, s.cols), tile.New[float64](2, s.x.Rows)
	first, second := both.RowRange(0, s.rows), both.RowRange(s.rows, s.rows)
	_ = cmp.Or(
		tile.MulT(ctx, first, 1, step.left(), at.right()), tile.MulT(ctx, first, 1, at.left(), step.right()),
		tile.MulT(ctx, second, 1, step.left(), step.right()),
		tile.MulT(ctx, measured, 1, tile.Dense{Rows: 2, Cols: s.x.Cols, Stride: s.x.Cols, Data: both.Data}, s.x),
	)
	copy(linear, measured.Row(0))
	copy(quadratic, measured.Row(1))
}

func (s *sensing) adjoint(ctx context.Context, r []float64) matrix {
	m := tile.New[float64](s.rows, s.cols)
	tile.MulVecT(ctx, m.Data, s.x, r)
	return dense{m}
}

type dense struct{ tile.Dense }

func (m dense) times(ctx context.Context, transposed bool, columns tile.Dense) tile.Dense {
	if transposed {
		result := tile.New[float64](columns.Cols, m.Cols)
		_ = tile.Mul(ctx, result, 1, columns.Transposed(), m.Dense)
		return result.Transposed()
	}
	result := tile.New[float64](columns.Cols, m.Rows)
	_ = tile.MulT(ctx, result, 1, columns.Transposed(), m.Dense)
	return result.Transposed()
}

func (m dense) fillGram(ctx context.Context, dst tile.Lower[float64]) error {
	if dst.N != m.Rows {
		m.Dense = m.Transposed()
	}
	return tile.Outer(m.Dense).FillLower(ctx, "", dst)
}
