package ridge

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
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// byNormalEquations gives way unless they have full rank, and lose few enough
// digits for refinement to win them back.
func byNormalEquations(ctx context.Context, p program.Problem, damping float64) ([]float64, solution, error) {
	const worstCondition = 1e10
	e := normalEquations{wide: p.X.Rows <= p.X.Cols}
	var err error
	if e.wide {
		e.z, err = input.Clone(ctx, p.X)
	} else {
		e.z = tile.New[float64](p.X.Cols, p.X.Rows)
		err = input.Transpose(ctx, e.z, p.X)
	}
	if err != nil {
		return nil, solution{}, err
	}
	unit := simd.Normalise(e.z.Data)
	e.ridge = (damping / unit) * (damping / unit)
	if math.IsInf(e.ridge, 0) {
		return nil, solution{}, fmt.Errorf("%w: Ridge overflows beside the squares of x; rescale them",
			errs.ErrNotFinite)
	}
	held := p.Held + chol.Bytes(ctx, e.z.Rows) - tile.LowerBytes(ctx, e.z.Rows)
	if err := par.Grow(ctx, describeFit(p.X), held); err != nil {
		return nil, solution{}, err
	}
	products := tile.NewLower[float64](ctx, e.z.Rows)
	if err := tile.Outer(e.z).FillLower(ctx, "Gram matrix", products); err != nil {
		return nil, solution{}, err
	}
	e.factor, err = chol.Definite(ctx, products, e.ridge)
	if errors.Is(err, chol.ErrSmallPivot) || err == nil && e.factor.Condition > worstCondition {
		err = errGaveWay
	}
	if err != nil {
		return nil, solution{}, err
	}
	theta, err := e.refine(ctx, p.Y, p.X.Cols)
	if err != nil {
		return nil, solution{}, err
	}
	floats.Scale(1/unit, theta)
	fitted := tile.MulVec(ctx, make([]float64, len(p.Y)), p.X, theta)
	s := solution{residual: share(floats.Distance(fitted, p.Y, 2), floats.Norm(p.Y, 2)), rank: e.z.Rows}
	if !(s.residual <= qr.NoWorseThanZero) {
		return nil, solution{}, cmp.Or(ctx.Err(), errGaveWay)
	}
	return theta, s, ctx.Err()
}

type normalEquations struct {
	wide   bool
	z      tile.Dense // has the shorter side of X as its rows, in units that keep their squares finite
	ridge  float64
	factor *chol.Factor
}

// refine improves θ on X itself until that stops paying, and gives way if θ has
// not settled by then.
func (e normalEquations) refine(ctx context.Context, y []float64, d int) ([]float64, error) {
	const settled = 1e-9
	theta, solved := make([]float64, d), make([]float64, e.z.Rows) // θ = Xᵀ·solved if wide, else solved
	rest, step, change := slices.Clone(y), make([]float64, e.z.Rows), make([]float64, d)
	last := math.Inf(1)
	for pass := range 10 {
		copy(step, rest)
		if !e.wide {
			tile.MulVec(ctx, step, e.z, rest)
		}
		simd.Axpy(step, solved, -e.ridge)
		if err := e.factor.Solve(ctx, tile.Vector(step)); err != nil {
			return nil, err
		}
		copy(change, step)
		if e.wide {
			tile.MulVecT(ctx, change, e.z, step)
		}
		size := floats.Norm(change, 2)
		if pass > 0 && !(size < last/2) {
			break
		}
		last = size
		floats.Add(solved, step)
		floats.Add(theta, change)
		if e.wide {
			floats.SubTo(rest, y, tile.MulVec(ctx, rest, e.z, theta))
		} else {
			floats.SubTo(rest, y, tile.MulVecT(ctx, rest, e.z, theta))
		}
	}
	if !(last <= settled*floats.Norm(theta, 2)) {
		return nil, cmp.Or(ctx.Err(), errGaveWay)
	}
	return theta, nil
}
