package qr

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Solution is the fit to one y.
type Solution struct {
	// Coef multiplies the columns of X: it is θ times the weights.
	Coef []float64
	Norm float64   // ‖θ‖₂
	Rest []float64 // y − X·Coef, rounded only at the end
	// Error estimates the distance of the fitted values from the exact fit's, with
	// the rounding of their own sums.
	Error float64

	z []float64 // θ = Rᵀ·S⁻¹·z
}

// Fit returns a solution whose fitted values are accurate to max(1e-3, tol)·‖y‖, or an error.
func (f *Factor) Fit(ctx context.Context, y []float64, tol float64) (Solution, error) {
	s, err := f.Refined(ctx, y)
	if err := cmp.Or(err, input.FiniteResult("the fit", tile.Vector(s.Coef))); err != nil {
		return Solution{}, err
	}
	if f.hidden && floats.Norm(s.Rest, 2) > tol*floats.Norm(y, 2) {
		return Solution{}, errHidden
	}
	return s, evidence.LeastSquaresRefusal(y, s.Rest, s.Error, tol)
}

// Refined is Fit without the check of accuracy. It applies iterative refinement against X itself, until the
// corrections stop shrinking.
func (f *Factor) Refined(ctx context.Context, y []float64) (Solution, error) {
	s := Solution{Coef: make([]float64, f.X.Cols), Rest: slices.Clone(y), z: make([]float64, f.rank)}
	var (
		step     []float64
		rounding float64
		passes   int
		err      error
	)
	correction := func() float64 {
		if step, err = f.misfit(ctx, s, passes > 0); err == nil {
			s.Error, err = f.correction(ctx, step)
		}
		return s.Error
	}
	for size := range refine.Steps(refine.Usual, 2, correction) {
		if passes++; err != nil || passes > 2 && size <= rounding {
			break
		}
		floats.Add(s.z, step)
		change := tile.MulVec(ctx, make([]float64, f.X.Cols), f.b, step)
		floats.Add(s.Coef, floats.MulTo(change, change, f.Weights))
		rounding, _ = tile.Residual(ctx, s.Rest, f.X, s.Coef, y)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return Solution{}, err
	}
	s.Error = max(s.Error, rounding)
	if f.Rounded && f.rank < f.X.Rows {
		s.Error += scalar.Epsilon * f.Sensitivity() * floats.Norm(s.Rest, 2)
	}
	theta := make([]float64, f.X.Cols)
	for j, weight := range f.Weights {
		if weight > 0 {
			theta[j] = s.Coef[j] / weight
		}
	}
	s.Norm = floats.Norm(theta[:len(theta)-f.free], 2)
	return s, nil
}

// misfit returns Qᵀ·Rest − Damping²·S⁻¹z, which is zero at the solution.
func (f *Factor) misfit(ctx context.Context, s Solution, refining bool) ([]float64, error) {
	if refining && f.rank < f.X.Rows {
		return f.exactMisfit(ctx, s)
	}
	v := slices.Clone(s.Rest)
	err := f.toCoordinates(ctx, tile.Vector(v))
	for k, scale := range f.scale {
		v[k] -= f.Damping * (f.Damping / scale) * s.z[k]
	}
	return v[:f.rank], err
}

// exactMisfit computes the same vector as misfit, from the gradient Xᵀ·Rest. The computed Q spans the columns
// only to within ε times their condition number, so Qᵀ·Rest would treat that fraction of a large residual as
// something that can be fitted.
func (f *Factor) exactMisfit(ctx context.Context, s Solution) ([]float64, error) {
	sums := tile.Combination(ctx, f.X, s.Rest)
	gradient := make([]float64, f.rank)
	for k, c := range f.columns[:f.rank] {
		j := c.index
		gradient[k] = sums[j]/c.unit - (f.Damping/c.size)*(f.Damping*s.Coef[j]/f.Weights[j])
	}
	tile.NewOps[float64]().SolveT(tile.Vector(gradient), f.triangle())
	return gradient, ctx.Err()
}

// correction turns a misfit into the change of z that removes it, and returns a
// bound on how far that moves the fitted values.
func (f *Factor) correction(ctx context.Context, v []float64) (float64, error) {
	floats.Div(v, f.scale)
	if err := chol.Solve(ctx, f.normal, tile.Vector(v)); err != nil {
		return 0, err
	}
	// The change of the fit is R·Rᵀ·S⁻¹v, in Q's coordinates.
	change := tile.MulVec(ctx, make([]float64, f.X.Cols), f.b, v)
	moved := tile.MulVecT(ctx, make([]float64, f.X.Rows), f.b, change)
	floats.Mul(moved, f.scale)
	if f.rowScale == nil {
		return floats.Norm(moved, 2), ctx.Err()
	}
	err := f.q.apply(ctx, tile.Vector(moved), fromCoordinates)
	floats.Div(moved, f.rowScale)
	return floats.Norm(moved, 2), err
}

func (f *Factor) toCoordinates(ctx context.Context, x tile.Dense) error {
	if f.rowScale != nil {
		tile.ScaleCols(x, f.rowScale)
	}
	return f.q.apply(ctx, x, toCoordinates)
}
