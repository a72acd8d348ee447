package linear

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// byNormalEquations solves the normal equations by Cholesky's method. It returns an empty solution unless
// they have full rank, and are well enough conditioned for iterative refinement to recover the lost digits.
func (r weighted) byNormalEquations(ctx context.Context) (_ solution, err error) {
	const worstCondition = 1e10
	e := normalEquations{wide: r.X.Rows <= r.X.Cols}
	if e.wide {
		e.z, err = input.Clone(ctx, r.X)
	} else {
		e.z = tile.New[float64](r.X.Cols, r.X.Rows)
		err = input.Transpose(ctx, e.z, r.X)
	}
	if err := cmp.Or(err, r.claim(ctx, chol.Bytes(ctx, e.z.Rows)-tile.LowerBytes(ctx, e.z.Rows))); err != nil {
		return solution{}, err
	}
	unit := simd.Normalise(e.z.Data)
	if e.ridge = (r.damping / unit) * (r.damping / unit); math.IsInf(e.ridge, 0) {
		return solution{}, fmt.Errorf("%w: Ridge = %g overflows when it is divided by the squares of the entries "+
			"of x; lower Ridge, or rescale x", errs.ErrNotFinite, r.Ridge)
	}
	products := tile.NewLower[float64](ctx, e.z.Rows)
	if err := tile.Outer(e.z).FillLower(ctx, "Gram matrix", products); err != nil {
		return solution{}, err
	}
	e.factor, err = chol.Definite(ctx, products, e.ridge)
	if errors.Is(err, chol.ErrSmallPivot) || err == nil && e.factor.Condition > worstCondition {
		return solution{}, nil
	}
	if err != nil {
		return solution{}, err
	}
	theta, settled := e.solve(ctx, r.Y, r.X.Cols)
	floats.Scale(1/unit, theta)
	fitted := tile.MulVec(ctx, make([]float64, len(r.Y)), r.X, theta)
	residual := evidence.Share(floats.Distance(fitted, r.Y, 2), floats.Norm(r.Y, 2))
	if !settled || !(residual <= evidence.NoWorseThanZero) || ctx.Err() != nil {
		return solution{}, ctx.Err()
	}
	return solution{coef: theta, Fit: evidence.Fit{Residual: residual, Rank: e.z.Rows}}, nil
}

type normalEquations struct {
	wide   bool
	z      tile.Dense // X if wide, and otherwise Xᵀ, scaled so that its squares are finite
	ridge  float64
	factor *chol.Factor
}

// solve computes θ by iterative refinement against X itself, until the corrections stop shrinking. It reports
// whether θ has converged by then. Under a cancelled context the result is arbitrary.
func (e normalEquations) solve(ctx context.Context, y []float64, d int) (theta []float64, settled bool) {
	theta = make([]float64, d)
	solved := make([]float64, e.z.Rows) // θ = Xᵀ·solved if wide, and else solved itself
	rest, step, change := slices.Clone(y), make([]float64, e.z.Rows), make([]float64, d)
	correction := func() float64 {
		if copy(step, rest); !e.wide {
			tile.MulVec(ctx, step, e.z, rest)
		}
		simd.Axpy(step, solved, -e.ridge)
		_ = e.factor.Solve(ctx, tile.Vector(step))
		if copy(change, step); e.wide {
			tile.MulVecT(ctx, change, e.z, step)
		}
		return floats.Norm(change, 2)
	}
	times := tile.MulVecT
	if e.wide {
		times = tile.MulVec
	}
	for size := range refine.Steps(refine.Usual, 2, correction) {
		floats.Add(solved, step)
		floats.Add(theta, change)
		floats.SubTo(rest, y, times(ctx, rest, e.z, theta))
		settled = size <= 1e-9*floats.Norm(theta, 2)
	}
	return theta, settled
}
