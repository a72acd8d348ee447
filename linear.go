package minnorm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/boost"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/vec"
)

// A MinL2Interpolant is linear regression: ordinary least squares with the option LeastSquares, and ridge
// regression with a Ridge. With neither, its weights θ and its intercept b solve:
//
//	minimise ‖θ‖₂ subject to Xθ + b = y.
//
// It predicts as a [KernelInterpolant] with [LinearKernel] does, and also gives the weights. It is solved
// on the smaller of XXᵀ and XᵀX where that is accurate, and otherwise by a pivoted QR factorisation.
type MinL2Interpolant struct{ fit linear.Fit }

// NewMinL2Interpolant fits the rows of x to y. Without LeastSquares or a Ridge, the error is
// [ErrNotInterpolable] if no θ comes within Tol of y. If rounding is the cause, it is [ErrNoConvergence]
// too.
//
// With a Ridge, θ minimises ‖Xθ + b − y‖² + d·Ridge·‖θ‖², where d is the number of columns. RowWeights
// multiply the squared errors, and b is 0 unless Intercept is set. A Degree is refused.
func NewMinL2Interpolant(
	ctx context.Context, x mat.Matrix, y mat.Vector, o *InterpolantOptions,
) (*MinL2Interpolant, error) {
	options, err := o.resolveDirect()
	if err != nil {
		return nil, err
	}
	p, err := newLinearProblem(ctx, 2, x, y, options.Tol, false)
	if err != nil {
		return nil, err
	}
	if options.Degree > 0 {
		return nil, fmt.Errorf("%w: Degree is %d, but a MinL2Interpolant takes no Degree, since that would leave "+
			"all its weights unpenalised; use Intercept or LeastSquares", ErrArgument, options.Degree)
	}
	fit, err := linear.Regression{
		X: p.X, Y: p.Y, RowWeights: options.RowWeights, Ridge: options.Ridge, Tol: options.Tol,
		LeastSquares: options.LeastSquares, Intercept: options.Intercept, Held: p.Held,
	}.Solve(ctx)
	return input.OrNil(&MinL2Interpolant{fit: fit}, err)
}

// Predict returns xᵀθ + b for each row of x.
func (f *MinL2Interpolant) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(f.fit.Weights, f.fit.Intercept, x)
}

// Intercept returns b, which is 0 unless the options asked for it.
func (f *MinL2Interpolant) Intercept() float64 { return f.fit.Intercept }

// Weights returns θ.
func (f *MinL2Interpolant) Weights() *mat.VecDense { return input.CopyVector(f.fit.Weights) }

// Norm returns ‖θ‖₂.
func (f *MinL2Interpolant) Norm() float64 { return floats.Norm(f.fit.Weights, 2) }

// Residual returns ‖Xθ + b − y‖₂/‖y‖₂, on the caller's data. With a ridge it is still
// the training error, unlike [KernelInterpolant.Residual], and Tol does not bound it.
// With an Intercept, Tol is stricter than this number: it is relative to y about its mean.
func (f *MinL2Interpolant) Residual() float64 { return f.fit.Residual }

// Rank returns the numerical rank of X, which does not depend on its columns' units.
// An intercept counts as a column. With a ridge, it is the smaller of X's dimensions.
func (f *MinL2Interpolant) Rank() int { return f.fit.Rank }

// PursuitOptions holds the settings of basis pursuit, the lasso and the other ℓq regressions. A nil pointer
// means the defaults.
type PursuitOptions struct {
	// Tol is the largest relative duality gap and Residual to accept; 0 means 1e-9.
	// The gap has the same allowance for rounding as in [MarginOptions].
	Tol float64
	// Penalty, if it is positive, makes the fit minimise this in place of interpolating:
	//
	//	½‖Xθ + b − y‖² + Penalty·‖θ‖_q^q/q,  for q ≤ 10.
	//
	// At q = 1 that is the lasso, and scikit-learn's alpha is Penalty/n. Gap is then that
	// of this objective, Tol bounds only Gap, and Dual is the residual over Penalty.
	//
	// If the objective is so small that rounding the weights would change it, Gap is proved for targets
	// that differ from y by the rounding of the fitted values. Very large columns are treated as
	// [MarginOptions] describes under Cost.
	Penalty float64
	// Intercept adds a constant b, and does not penalise it. Dual then sums to zero.
	Intercept bool
	// RowWeights multiply each row's squared residual, so a weight of 2 acts like the row given twice.
	// A weight of 0 drops the row, and a row of infinite weight is fitted exactly. Without a
	// Penalty only the zeros matter. Nil means all 1.
	//
	// Residual is weighted too. Dual is each row's weight wᵢ times its residual over Penalty, and in
	// the bound that it proves, Σ αᵢ²/wᵢ takes the place of ‖α‖².
	RowWeights mat.Vector
	// ColumnWeights make the norm that of cⱼ·θⱼ, for the weight cⱼ of column j. A weight of 0 leaves
	// the column unpenalised, and an infinite one makes θⱼ zero. The columns' standard deviations
	// give a fit that ignores their units. The reciprocals of an earlier fit's |θⱼ| give the adaptive
	// lasso. Nil means all 1.
	//
	// Norm returns the weighted norm. In the bound that Dual proves, entry j of Xᵀα is divided by
	// cⱼ, and it is zero in an unpenalised column.
	ColumnWeights mat.Vector
}

// A MinL1Interpolant is the lasso if it has a Penalty, and otherwise basis pursuit, whose weights θ and
// intercept b solve:
//
//	minimise ‖θ‖₁ subject to Xθ + b = y.
//
// Its weights are sparse, with exact zeros.
type MinL1Interpolant struct{ solution program.Solution }

// NewMinL1Interpolant fits the rows of x to y. Without a Penalty, the error is [ErrNotInterpolable] if no θ
// fits exactly.
func NewMinL1Interpolant(
	ctx context.Context, x mat.Matrix, y mat.Vector, o *PursuitOptions,
) (*MinL1Interpolant, error) {
	s, err := pursue(ctx, 1, x, y, input.OrZero(o))
	return input.OrNil(&MinL1Interpolant{solution: s}, err)
}

// LassoPath returns a lasso for each of the penalties, in their order, in little more than the time that
// the smallest takes. It ignores the options' own Penalty, and a penalty of 0 gives basis pursuit. Every
// weight is zero from a penalty of ‖Xᵀy‖∞ on, where y is centred if there is an Intercept.
//
// If only some penalties have no fit, as 0 has none where nothing interpolates, it returns the
// path together with their errors. Their fits are nil.
func LassoPath(
	ctx context.Context, x mat.Matrix, y mat.Vector, penalties []float64, o *PursuitOptions,
) ([]*MinL1Interpolant, error) {
	if len(penalties) == 0 {
		return nil, fmt.Errorf("%w: penalties is empty; give at least one, or use SelectLasso", ErrShape)
	}
	for i, penalty := range penalties {
		if err := input.NonNegative(fmt.Sprintf("penalties[%d]", i), penalty); err != nil {
			return nil, err
		}
	}
	p, err := newRegression(ctx, 1, x, y, input.OrZero(o))
	if err != nil {
		return nil, err
	}
	path, failures, err := program.Path(ctx, p, penalties)
	if err != nil {
		return nil, err
	}
	fits := make([]*MinL1Interpolant, len(path))
	for i, s := range path {
		if s.Infeasible {
			failures[i] = program.NotInterpolable(p, penalties[i])
		}
		if fits[i], err = input.OrNil(&MinL1Interpolant{solution: s}, failures[i]); err != nil {
			failures[i] = fmt.Errorf("%w (at penalties[%d])", err, i)
		}
	}
	if !slices.Contains(failures, nil) {
		fits = nil
	}
	return fits, errors.Join(failures...)
}

// A LassoSelection is a lasso whose penalty was chosen by cross-validation.
type LassoSelection struct {
	Best    *MinL1Interpolant // fitted to all rows
	Penalty float64           // of Best
	// Penalties is the grid, from the largest down. Errors has the cross-validated mean squared
	// error of each, under the RowWeights.
	Penalties, Errors []float64
}

// SelectLasso chooses the lasso's Penalty by cross-validation in five folds, which src draws, and
// fits all rows with it. It ignores the options' own Penalty. A fold's penalty is scaled to its share
// of the rows. If a fold cannot be fitted, that is an error.
//
// The grid has ten penalties to each factor of ten, and starts where every weight is zero. Its range is 10⁴
// times the ratio of the longest column to the shortest, or 10² times that in a wide table. While the best
// penalty is the smallest, the grid is extended, until a further factor of ten lowers the error by less
// than a millionth or the fit is exact to eight digits.
//
// Unlike scikit-learn's LassoCV, it fits an intercept only if the options set Intercept.
//
// The lasso favours columns in large units. To treat all alike, pass their standard deviations as ColumnWeights.
func SelectLasso(
	ctx context.Context, x mat.Matrix, y mat.Vector, src rand.Source, o *PursuitOptions,
) (*LassoSelection, error) {
	options := input.OrZero(o)
	p, err := newRegression(ctx, 1, x, y, options)
	if err := cmp.Or(input.Source(src), err); err != nil {
		return nil, err
	}
	var s LassoSelection
	if s.Penalties, s.Errors, err = program.CrossValidate(ctx, p, rand.New(src)); err != nil {
		return nil, err
	}
	s.Penalty = s.Penalties[floats.MinIdx(s.Errors)]
	options.Penalty = s.Penalty
	s.Best, err = NewMinL1Interpolant(ctx, x, y, &options)
	return input.OrNil(&s, err)
}

// Predict returns xᵀθ + Intercept for each row of x.
func (f *MinL1Interpolant) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(f.solution.Weights, f.solution.Intercept, x)
}

// Intercept returns b, which is 0 unless the options asked for it.
func (f *MinL1Interpolant) Intercept() float64 { return f.solution.Intercept }

// Weights returns θ.
func (f *MinL1Interpolant) Weights() *mat.VecDense { return input.CopyVector(f.solution.Weights) }

// Support returns the columns whose weight is not zero, in order.
func (f *MinL1Interpolant) Support() []int { return vec.Support(f.solution.Weights) }

// Norm returns ‖θ‖₁, with each θⱼ multiplied by any ColumnWeights.
func (f *MinL1Interpolant) Norm() float64 { return f.solution.Norm }

// Residual returns the relative training error ‖Xθ + b − y‖₂/‖y‖₂, under any RowWeights. With a Penalty it
// need not be small.
func (f *MinL1Interpolant) Residual() float64 { return f.solution.Residual }

// Dual returns the vector α that proves the fit optimal, with an entry for each training row. Without a
// Penalty, no interpolant has a norm below yᵀα/‖Xᵀα‖∞, and that denominator is 1 unless y is zero. With a
// Penalty, α is the residual divided by it, and proves the bound that [MinLqInterpolant.Dual] gives.
// [PursuitOptions] says how weights change these.
func (f *MinL1Interpolant) Dual() *mat.VecDense { return input.CopyVector(f.solution.Dual) }

// Gap returns the relative duality gap, which is the distance from the bound that Dual proves to Norm, or
// with a Penalty to the objective. It is measured on the training data.
func (f *MinL1Interpolant) Gap() float64 { return f.solution.Gap }

// Iterations returns the steps of the interior-point method, and the simplex
// pivots that finish from there. A lasso's pivots are its changes of support.
func (f *MinL1Interpolant) Iterations() (interior, pivots int) {
	return f.solution.Interior, f.solution.Pivots
}

// A MinLqInterpolant is the linear fit of least ℓq norm:
//
//	minimise ‖θ‖_q subject to Xθ + b = y.
//
// Its weights go from sparse at q = 1 to nearly all of one size at q = ∞.
type MinLqInterpolant struct{ solution program.Solution }

// NewMinLqInterpolant fits the rows of x to y, for q from 1 to +Inf. Without a Penalty, the error is
// [ErrNotInterpolable] if no θ fits exactly. [MinLqRisk] predicts the risk of the fit.
func NewMinLqInterpolant(
	ctx context.Context, q float64, x mat.Matrix, y mat.Vector, o *PursuitOptions,
) (*MinLqInterpolant, error) {
	s, err := pursue(ctx, q, x, y, input.OrZero(o))
	return input.OrNil(&MinLqInterpolant{solution: s}, err)
}

// Predict returns xᵀθ + Intercept for each row of x.
func (f *MinLqInterpolant) Predict(x mat.Matrix) (*mat.VecDense, error) {
	return applyWeights(f.solution.Weights, f.solution.Intercept, x)
}

// Q returns the order of the norm.
func (f *MinLqInterpolant) Q() float64 { return f.solution.Q }

// Weights returns θ.
func (f *MinLqInterpolant) Weights() *mat.VecDense { return input.CopyVector(f.solution.Weights) }

// Intercept returns b, which is 0 unless the options asked for it.
func (f *MinLqInterpolant) Intercept() float64 { return f.solution.Intercept }

// Support returns the columns whose weight is not zero, in order. Only q = 1 gives sparse weights.
func (f *MinLqInterpolant) Support() []int { return vec.Support(f.solution.Weights) }

// Norm returns ‖θ‖_q, with each θⱼ multiplied by any ColumnWeights.
func (f *MinLqInterpolant) Norm() float64 { return f.solution.Norm }

// Residual returns the relative training error ‖Xθ + b − y‖₂/‖y‖₂, under any RowWeights. With a Penalty it
// need not be small.
func (f *MinLqInterpolant) Residual() float64 { return f.solution.Residual }

// Dual returns the vector α that proves the fit optimal, with an entry for each training row. Let q′ = q/(q
// − 1). Without a Penalty, no interpolant has a norm below yᵀα/‖Xᵀα‖_q′. With one, no fit has an objective
// below Penalty times
//
//	yᵀα − ½·Penalty·‖α‖² − ‖Xᵀα‖_q′^q′/q′,
//
// where at q = 1 the last term is 0, and ‖Xᵀα‖∞ ≤ 1.
func (f *MinLqInterpolant) Dual() *mat.VecDense { return input.CopyVector(f.solution.Dual) }

// Gap returns the relative duality gap, which is the distance from the bound that Dual proves to Norm, or
// with a Penalty to the objective. It is measured on the training data.
func (f *MinLqInterpolant) Gap() float64 { return f.solution.Gap }

// Iterations returns the steps of the interior-point method, and the pivots that finish from there. Only q
// = 1 makes pivots.
func (f *MinLqInterpolant) Iterations() (interior, pivots int) {
	return f.solution.Interior, f.solution.Pivots
}

// pursue solves for a linear regression.
func pursue(ctx context.Context, q float64, x mat.Matrix, y mat.Vector, o PursuitOptions) (program.Solution, error) {
	if err := checkOrder(q, "Penalty", o.Penalty); err != nil {
		return program.Solution{}, err
	}
	p, err := newRegression(ctx, q, x, y, o)
	if err != nil {
		return program.Solution{}, err
	}
	p.Penalty = o.Penalty
	s, err := program.Solve(ctx, p)
	if err == nil && s.Infeasible {
		err = program.NotInterpolable(p, o.Penalty)
	}
	return s, err
}

// newRegression reads all the options but the Penalty.
func newRegression(
	ctx context.Context, q float64, x mat.Matrix, y mat.Vector, o PursuitOptions,
) (program.Problem, error) {
	p, err := newLinearProblem(ctx, q, x, y, o.Tol, false)
	if p.Equality, p.Intercept = true, o.Intercept; err == nil {
		p.RowWeights, err = input.Weights("RowWeights", o.RowWeights, p.X.Rows)
	}
	if err == nil {
		p.ColumnWeights, err = input.Weights("ColumnWeights", o.ColumnWeights, p.X.Cols)
	}
	return p, err
}

// checkOrder checks the norm's order q, together with the named Cost or Penalty. Those limit q, since a
// high power of the weights is lost in the rounding of the loss.
func checkOrder(q float64, name string, price float64) error {
	const highest = 10
	switch {
	case !(q >= 1):
		return fmt.Errorf("%w: q is %v; it must be from 1 to +Inf", ErrArgument, q)
	case price > 0 && q > highest:
		return fmt.Errorf("%w: q is %v; with a %s it must be at most %d", ErrArgument, q, name, highest)
	}
	return input.NonNegative(name, price)
}

// newLinearProblem checks sizes and memory before it reads x and y. An x that is to be searched
// as stumps is not read at all.
func newLinearProblem(
	ctx context.Context, q float64, x mat.Matrix, y mat.Vector, tol float64, asStumps bool,
) (p program.Problem, err error) {
	n, d, err := input.DimsWithVector(x, y)
	if err != nil {
		return p, err
	}
	p.Q, p.Tol, p.Held = q, cmp.Or(tol, defaultGap), program.Bytes(ctx, n, d)+input.BorrowBytes(x)
	if asStumps {
		p.Held = 2*boost.RowBytes*float64(n) + par.MatrixBytes(3, d)
	}
	what := fmt.Sprintf("a program with %d rows and %d columns", n, d)
	if err = cmp.Or(input.NonNegative("Tol", tol), par.Claim(ctx, what, p.Held)); err == nil && !asStumps {
		p.X, err = input.Borrow(ctx, "x", x)
	}
	if err == nil {
		p.Y, err = input.Vector("y", y)
	}
	return p, err
}

const defaultGap = 1e-9
