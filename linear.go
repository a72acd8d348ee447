package minnorm

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/ridge"
)

// A MinL2Interpolant is ridgeless linear regression:
//
//	minimise ‖θ‖₂ subject to Xθ = y.
//
// It predicts as a [KernelInterpolant] with [LinearKernel] does, but has its
// weights. It is solved on the smaller of XXᵀ and XᵀX where that is accurate, and
// otherwise by a pivoted QR on scaled columns.
type MinL2Interpolant struct{ fit ridge.LinearFit }

// NewMinL2Interpolant fits y. If no θ comes within Tol, the error is
// [ErrNotInterpolable], unless the options allow LeastSquares. If rounding hides
// how the rows differ, it is [ErrNoConvergence] too.
//
// Ridge means what it does with [LinearKernel]: θ minimises
// ‖Xθ − y‖² + d·Ridge·‖θ‖². Such a fit need not interpolate.
func NewMinL2Interpolant(
	ctx context.Context, x mat.Matrix, y mat.Vector, o *InterpolantOptions,
) (*MinL2Interpolant, error) {
	options, err := o.resolveDirect()
	if err != nil {
		return nil, err
	}
	p, err := newLinearProblem(ctx, program.L2, x, y, options.Tol)
	if err != nil {
		return nil, err
	}
	fit, err := ridge.FitLinear(ctx, p, options)
	if err != nil {
		return nil, err
	}
	return &MinL2Interpolant{fit: fit}, nil
}

// Predict returns xᵀθ for each row of x.
func (f *MinL2Interpolant) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return linear.Apply(f.fit.Weights, 0, x)
}

// Weights returns θ.
func (f *MinL2Interpolant) Weights() *mat.VecDense { return input.CopyVector(f.fit.Weights) }

// Norm returns ‖θ‖₂.
func (f *MinL2Interpolant) Norm() float64 { return floats.Norm(f.fit.Weights, 2) }

// Residual returns ‖Xθ − y‖₂/‖y‖₂, on the caller's data. With a ridge it is still
// the training error, unlike [KernelInterpolant.Residual], and Tol does not bound it.
func (f *MinL2Interpolant) Residual() float64 { return f.fit.Residual }

// Rank returns the numerical rank of X, which does not depend on its columns' units.
// With a ridge, it is the smaller of X's dimensions.
func (f *MinL2Interpolant) Rank() int { return f.fit.Rank }

// PursuitOptions says how exact to be. A nil pointer means the defaults.
type PursuitOptions struct {
	// Tol is the largest relative duality gap and Residual to accept; 0 means 1e-9.
	// The gap has the same allowance for rounding as in [MarginOptions].
	Tol float64
}

// A MinL1Interpolant is basis pursuit:
//
//	minimise ‖θ‖₁ subject to Xθ = y.
//
// It is a vertex, so the weights off its support are exactly zero.
type MinL1Interpolant struct{ solution program.Solution }

// NewMinL1Interpolant fits y. If no θ does, the error is [ErrNotInterpolable].
func NewMinL1Interpolant(
	ctx context.Context, x mat.Matrix, y mat.Vector, o *PursuitOptions,
) (*MinL1Interpolant, error) {
	p, err := newLinearProblem(ctx, program.L1, x, y, input.OrZero(o).Tol)
	if err != nil {
		return nil, err
	}
	p.Equality = true
	s, err := program.Solve(ctx, p)
	if err != nil {
		return nil, err
	}
	if s.Infeasible {
		return nil, fmt.Errorf("%w: y is not a combination of the columns of x, to Tol = %g; "+
			"add columns, raise Tol, or use NewMinL2Interpolant with LeastSquares", ErrNotInterpolable, p.Tol)
	}
	return &MinL1Interpolant{solution: s}, nil
}

// Predict returns xᵀθ for each row of x.
func (f *MinL1Interpolant) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return linear.Apply(f.solution.Weights, 0, x)
}

// Weights returns θ.
func (f *MinL1Interpolant) Weights() *mat.VecDense { return input.CopyVector(f.solution.Weights) }

// Support returns the columns whose weight is not zero, in order.
func (f *MinL1Interpolant) Support() []int { return linear.Support(f.solution.Weights) }

// Norm returns ‖θ‖₁.
func (f *MinL1Interpolant) Norm() float64 { return f.solution.Norm }

// Residual returns ‖Xθ − y‖₂/‖y‖₂, on the caller's data.
func (f *MinL1Interpolant) Residual() float64 { return f.solution.Residual }

// Dual returns the α that proves the norm: no interpolant's is below
// yᵀα/‖Xᵀα‖∞. That denominator is 1, unless y and α are zero.
func (f *MinL1Interpolant) Dual() *mat.VecDense { return input.CopyVector(f.solution.Dual) }

// Gap returns the relative gap between Norm and the bound that Dual proves, both
// measured on the caller's data.
func (f *MinL1Interpolant) Gap() float64 { return f.solution.Gap }

// Iterations returns the steps of the interior-point method, and the simplex
// pivots that finish from there.
func (f *MinL1Interpolant) Iterations() (interior, pivots int) {
	return f.solution.Interior, f.solution.Pivots
}

// newLinearProblem checks sizes and memory before it reads x and y.
func newLinearProblem(
	ctx context.Context, norm program.Norm, x mat.Matrix, y mat.Vector, tol float64,
) (program.Problem, error) {
	n, d, err := input.DimsWithVector(x, y)
	if err != nil {
		return program.Problem{}, err
	}
	p := program.Problem{Norm: norm, Held: program.Bytes(ctx, n, d) + input.BorrowBytes(x)}
	p.Tol, err = gapTolerance(tol)
	if err != nil {
		return program.Problem{}, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("a program with %d rows and %d columns", n, d), p.Held); err != nil {
		return program.Problem{}, err
	}
	p.X, err = input.Borrow(ctx, "x", x)
	if err != nil {
		return program.Problem{}, err
	}
	p.Y, err = input.Vector("y", y)
	return p, err
}

func gapTolerance(tol float64) (float64, error) {
	return cmp.Or(tol, 1e-9), input.NonNegative("Tol", tol)
}
