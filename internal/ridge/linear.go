package ridge

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A LinearFit is the linear kernel's fit, as weights on the columns.
type LinearFit struct {
	Weights  []float64
	Residual float64
	Rank     int
}

// FitLinear fits the problem's Y to its X.
func FitLinear(ctx context.Context, p program.Problem, o Options) (LinearFit, error) {
	f, err := leastNorm(ctx, p, o.Ridge*float64(p.X.Cols))
	if err != nil || o.Ridge > 0 {
		return f, err
	}
	// Inner products lose rows that differ only in their smallest columns.
	if f.Residual > p.Tol && p.X.Rows <= p.X.Cols {
		p.Equality = true
		if s, err := program.Solve(ctx, p); err == nil && !s.Infeasible {
			f = LinearFit{Weights: s.Weights, Residual: s.Residual, Rank: max(f.Rank, len(linear.Support(s.Dual)))}
		}
	}
	if err := ctx.Err(); err != nil {
		return LinearFit{}, err
	}
	return f, o.accept(f.Residual, f.Rank, p.X.Rows)
}

// leastNorm solves the normal equations, and refines θ on X itself until that
// stops paying, which wins back the digits that forming them lost.
func leastNorm(ctx context.Context, p program.Problem, ridge float64) (LinearFit, error) {
	n, d := p.X.Rows, p.X.Cols
	wide := n <= d
	// z has the shorter side as its rows, in units that keep their squares finite.
	z := p.X.Clone
	if !wide {
		z = p.X.Transposed
	}
	x, y := z(), slices.Clone(p.Y)
	xUnit, yUnit := simd.Normalise(x.Data), simd.Normalise(y)
	ridge = ridge / xUnit / xUnit
	if math.IsInf(ridge, 0) {
		return LinearFit{}, fmt.Errorf("%w: Ridge overflows beside the squares of x; rescale them", errs.ErrNotFinite)
	}
	held := p.Held + chol.Bytes(ctx, x.Rows) - tile.LowerBytes(ctx, x.Rows)
	if err := par.Grow(ctx, fmt.Sprintf("a fit to %d rows and %d columns", n, d), held); err != nil {
		return LinearFit{}, err
	}
	factor, err := chol.New(ctx, tile.NewLower[float64](ctx, x.Rows), tile.Outer(x), ridge, held)
	if err != nil {
		return LinearFit{}, err
	}

	theta, solved := make([]float64, d), make([]float64, x.Rows) // θ = Xᵀ·solved if wide, else solved
	rest, step, change := slices.Clone(y), make([]float64, x.Rows), make([]float64, d)
	for pass, last := 0, math.Inf(1); pass < 10; pass++ {
		copy(step, rest)
		if !wide {
			tile.MulVec(ctx, step, x, rest)
		}
		simd.Axpy(step, solved, -ridge)
		if err := factor.Solve(ctx, tile.Vector(step)); err != nil {
			return LinearFit{}, err
		}
		copy(change, step)
		if wide {
			tile.MulVecT(ctx, change, x, step)
		}
		size := floats.Norm(change, 2)
		if pass > 0 && !(size < last/2) {
			break
		}
		last = size
		floats.Add(solved, step)
		floats.Add(theta, change)
		if wide {
			floats.SubTo(rest, y, tile.MulVec(ctx, rest, x, theta))
		} else {
			floats.SubTo(rest, y, tile.MulVecT(ctx, rest, x, theta))
		}
	}
	floats.Scale(yUnit/xUnit, theta)
	fitted := tile.MulVec(ctx, rest, p.X, theta)
	if err := ctx.Err(); err != nil {
		return LinearFit{}, err
	}
	if err := input.FiniteResult("the fit", tile.Vector(theta)); err != nil {
		return LinearFit{}, err
	}
	f := LinearFit{Weights: theta, Residual: relativeDistance(fitted, p.Y), Rank: factor.Rank}
	return f, input.FiniteResult("the residual", tile.Vector(fitted))
}
