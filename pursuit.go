package minnorm

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/ipm"
)

// PursuitOptions says how exact to be. A nil pointer means the defaults.
type PursuitOptions struct {
	// Tol is the largest relative duality gap and Residual to accept; 0 means 1e-9.
	Tol float64
}

// A MinL1Interpolant is basis pursuit:
//
//	minimise ‖θ‖₁ subject to Xθ = y.
//
// It is a vertex, so the weights off its support are exactly zero.
type MinL1Interpolant struct {
	linearInterpolant
	optimum
}

// NewMinL1Interpolant fits y. If no θ does, the error is [ErrNotInterpolable].
func NewMinL1Interpolant(ctx context.Context, x mat.Matrix, y mat.Vector, o *PursuitOptions) (*MinL1Interpolant, error) {
	p, err := newLinearProblem(ctx, ipm.L1, x, y, orZero(o).Tol)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.Y, func(v float64) bool { return v != 0 }) {
		return &MinL1Interpolant{linearInterpolant{weights: make([]float64, p.X.Cols)}, optimum{dual: make([]float64, p.X.Rows)}}, nil
	}
	p.Equality = true
	s, err := ipm.Solve(ctx, p)
	if err != nil {
		return nil, err
	}
	if s.Infeasible {
		return nil, fmt.Errorf("%w: y is not a combination of the columns of x, to Tol = %g; add columns, raise Tol, or use NewMinL2Interpolant with LeastSquares",
			ErrNotInterpolable, p.Tol)
	}
	return &MinL1Interpolant{linearInterpolant{s.Weights, s.Residual}, newOptimum(s)}, nil
}

// Norm returns ‖θ‖₁.
func (f *MinL1Interpolant) Norm() float64 { return f.norm }

// Support returns the columns whose weight is not zero, in order.
func (f *MinL1Interpolant) Support() []int { return support(f.weights) }

// Dual returns the α that proves the norm: no interpolant's is below
// yᵀα/‖Xᵀα‖∞. That denominator is 1, unless y and α are zero.
func (f *MinL1Interpolant) Dual() *mat.VecDense { return copyVector(f.dual) }

type linearInterpolant struct {
	weights  []float64
	residual float64
}

// Weights returns θ.
func (f *linearInterpolant) Weights() *mat.VecDense { return copyVector(f.weights) }

// Residual returns ‖Xθ − y‖₂/‖y‖₂, on the caller's data.
func (f *linearInterpolant) Residual() float64 { return f.residual }

// Predict returns xᵀθ for each row of x.
func (f *linearInterpolant) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(f.weights, 0, x)
}
