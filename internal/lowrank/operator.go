package lowrank

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// An operator is the linear map A that measures a matrix. Under a cancelled context its results are arbitrary.
type operator interface {
	dims() (rows, cols int)
	// measure returns A(U·Vᵀ).
	measure(ctx context.Context, u, v tile.Dense) []float64
	// along sets linear and quadratic to the coefficients of t and t² in A((U + tD)·(V + tE)ᵀ), where at
	// holds U and V, and step holds D and E.
	along(ctx context.Context, linear, quadratic []float64, at, step factors)
	// adjoint returns A*(r), which may share r.
	adjoint(ctx context.Context, r []float64) matrix
	// squares returns the diagonal of A*A.
	squares() matrix
	// weighted returns the operator with each measurement times a factor.
	weighted(factors []float64) operator
}

// scaled is an operator whose measurements are another's, each times a factor.
type scaled struct {
	operator
	factors  []float64
	diagonal matrix
}

func (s scaled) squares() matrix { return s.diagonal }

func (s scaled) measure(ctx context.Context, u, v tile.Dense) []float64 {
	return vec.Product(s.operator.measure(ctx, u, v), s.factors)
}

func (s scaled) along(ctx context.Context, linear, quadratic []float64, at, step factors) {
	s.operator.along(ctx, linear, quadratic, at, step)
	floats.Mul(linear, s.factors)
	floats.Mul(quadratic, s.factors)
}

func (s scaled) adjoint(ctx context.Context, r []float64) matrix {
	return s.operator.adjoint(ctx, vec.Product(r, s.factors))
}

// A matrix is a dense or sparse result of the adjoint A*.
type matrix interface {
	// times returns the matrix, or its transpose, times some columns.
	times(ctx context.Context, transposed bool, columns tile.Dense) tile.Dense
	// fillGram sets dst to S·Sᵀ or Sᵀ·S, whichever has the size of dst, where S is the matrix.
	fillGram(ctx context.Context, dst tile.Lower[float64]) error
}

// factors represents the matrix U·Vᵀ, with U stacked above V.
type factors struct {
	tile.Dense
	split int // the rows of U
}

func (z factors) left() tile.Dense  { return z.RowRange(0, z.split) }
func (z factors) right() tile.Dense { return z.RowRange(z.split, z.Rows) }

func (z factors) like() factors { return factors{tile.New[float64](z.Rows, z.Cols), z.split} }

// bothWays returns S·V stacked above Sᵀ·U.
func bothWays(ctx context.Context, s matrix, z factors) factors {
	result := z.like()
	result.left().Copy(s.times(ctx, false, z.right()))
	result.right().Copy(s.times(ctx, true, z.left()))
	return result
}
