package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/ipm"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A MinL2Interpolant is ridgeless linear regression:
//
//	minimise ‖θ‖₂ subject to Xθ = y.
//
// It predicts as a [KernelInterpolant] with [LinearKernel] does, but has its
// weights, and is solved on the smaller of XXᵀ and XᵀX.
type MinL2Interpolant struct {
	linearInterpolant
	rank int
}

// NewMinL2Interpolant fits y. If no θ comes within Tol, the error is
// [ErrNotInterpolable], unless the options allow LeastSquares.
//
// Ridge means what it does with [LinearKernel]: θ minimises
// ‖Xθ − y‖² + d·Ridge·‖θ‖². Such a fit need not interpolate.
func NewMinL2Interpolant(ctx context.Context, x mat.Matrix, y mat.Vector, o *InterpolantOptions) (*MinL2Interpolant, error) {
	options, err := o.resolve()
	if err != nil {
		return nil, err
	}
	p, err := newLinearProblem(ctx, ipm.L2, x, y, options.Tol)
	if err != nil {
		return nil, err
	}
	f, err := leastNorm(ctx, p, options.Ridge*float64(p.X.Cols))
	if err != nil {
		return nil, err
	}
	if options.Ridge > 0 {
		return f, nil
	}
	// Inner products lose rows that differ only in their smallest columns.
	if p.Equality = true; f.residual > p.Tol && p.X.Rows <= p.X.Cols {
		if s, err := ipm.Solve(ctx, p); err == nil && !s.Infeasible {
			f = &MinL2Interpolant{linearInterpolant{s.Weights, s.Residual}, max(f.rank, len(support(s.Dual)))}
		}
	}
	if err := cmp.Or(ctx.Err(), options.accept(f.residual, f.rank, p.X.Rows)); err != nil {
		return nil, err
	}
	return f, nil
}

// Norm returns ‖θ‖₂.
func (f *MinL2Interpolant) Norm() float64 { return floats.Norm(f.weights, 2) }

// Rank returns the numerical rank of the matrix that was factorised, with its
// ridge. Without one, that is the rank of X.
func (f *MinL2Interpolant) Rank() int { return f.rank }

// leastNorm solves the normal equations, and refines θ on X itself until that
// stops paying, which wins back the digits that forming them lost.
func leastNorm(ctx context.Context, p ipm.Problem, ridge float64) (*MinL2Interpolant, error) {
	n, d := p.X.Rows, p.X.Cols
	wide := n <= d
	// z has the shorter side as its rows, in units that keep their squares finite.
	z := p.X.Clone
	if !wide {
		z = p.X.Transposed
	}
	x, y := z(), slices.Clone(p.Y)
	xUnit, yUnit := normalise(x.Data), normalise(y)
	if ridge = ridge / xUnit / xUnit; math.IsInf(ridge, 0) {
		return nil, fmt.Errorf("%w: Ridge overflows beside the squares of x; rescale them", ErrNotFinite)
	}
	held := p.Held + chol.Bytes(ctx, x.Rows) - tile.LowerBytes(ctx, x.Rows)
	if err := par.Grow(ctx, fmt.Sprintf("a fit to %d rows and %d columns", n, d), held); err != nil {
		return nil, err
	}
	factor, err := chol.New(ctx, tile.NewLower[float64](ctx, x.Rows), tile.Outer(x), ridge, held)
	if err != nil {
		return nil, err
	}

	theta, solved := make([]float64, d), make([]float64, x.Rows) // θ = Xᵀ·solved if wide, else solved
	rest, step, change := slices.Clone(y), make([]float64, x.Rows), make([]float64, d)
	for pass, last := 0, math.Inf(1); pass < 10; pass++ {
		if copy(step, rest); !wide {
			tile.MulVec(ctx, step, x, rest)
		}
		simd.Axpy(step, solved, -ridge)
		if err := factor.Solve(ctx, tile.Vector(step)); err != nil {
			return nil, err
		}
		if copy(change, step); wide {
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
	f := &MinL2Interpolant{linearInterpolant{theta, relativeDistance(tile.MulVec(ctx, rest, p.X, theta), p.Y)}, factor.Rank}
	return f, cmp.Or(ctx.Err(), finiteResult("the fit", tile.Vector(theta)), finiteResult("the residual", tile.Vector(rest)))
}
