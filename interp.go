package minnorm

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/ridge"
)

// InterpolantOptions says what to solve. A nil pointer means the defaults.
type InterpolantOptions struct {
	// Ridge makes the system (K + Ridge·I)a = y. K is not divided by n.
	Ridge float64
	// Tol is the Residual up to which a fit interpolates; 0 means 1e-6.
	Tol float64
	// LeastSquares returns the limit Ridge → 0 where nothing interpolates, in
	// place of [ErrNotInterpolable]: the least-squares fit of least norm.
	LeastSquares bool
}

func (o *InterpolantOptions) resolve() (ridge.Options, error) {
	r := ridge.Options(input.OrZero(o))
	r.Tol = cmp.Or(r.Tol, 1e-6)
	return r, cmp.Or(input.NonNegative("Ridge", r.Ridge), input.NonNegative("Tol", r.Tol))
}

// A KernelInterpolant is, for each target, the function of least norm in a
// kernel's Hilbert space that passes through the data:
//
//	f(x) = Σ aᵢ·k(x, xᵢ),  a = (K + Ridge·I)⁺y.
//
// It keeps the rows and the coefficients, but not the factorisation.
type KernelInterpolant struct{ fit ridge.Fit }

// NewKernelInterpolant fits the rows of x to y, which has a column for each
// target; a *mat.VecDense will do. It takes about n³/3 + n²d operations and
// 6n² bytes. If the memory limit allows only 4n², it is slower, and as accurate.
//
// K may be singular, as it is with repeated rows. If no function comes within
// Tol of y, the error is [ErrNotInterpolable]. If rounding is the cause, it is
// [ErrNoConvergence] too. Even with LeastSquares, no fit is worse than zero.
//
// Where the Gram matrix of a linear or polynomial kernel is too ill-conditioned,
// the fit is found by QR on the kernel's features, and predicts by weights on them.
func NewKernelInterpolant(
	ctx context.Context, k Kernel, x, y mat.Matrix, o *InterpolantOptions,
) (*KernelInterpolant, error) {
	targets, err := countTargets(x, y)
	if err != nil {
		return nil, err
	}
	system, err := newSystem(ctx, k, x, o, ridge.Needs{Targets: targets})
	if err != nil {
		return nil, err
	}
	fit, err := system.Fit(ctx, y)
	if err != nil {
		return nil, err
	}
	return &KernelInterpolant{fit: fit}, nil
}

// countTargets returns the columns of y, which must have a row for each of x's.
func countTargets(x, y mat.Matrix) (int, error) {
	n, _, err := input.Dims("x", x)
	if err != nil {
		return 0, err
	}
	return input.RequireRows("y", y, n)
}

func newSystem(
	ctx context.Context, k Kernel, x mat.Matrix, o *InterpolantOptions, needs ridge.Needs,
) (ridge.System, error) {
	options, err := o.resolve()
	if err != nil {
		return ridge.System{}, err
	}
	return ridge.NewSystem(ctx, describe(k), x, options, needs)
}

// Predict returns f at each row of x, with a column for each target. It holds
// only a block of kernel values at a time.
func (f *KernelInterpolant) Predict(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	if f.fit.Basis == nil {
		return nil, errs.ErrZeroValue
	}
	values, err := f.fit.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	return input.Adopt(values), nil
}

// Coefficients returns a, with a row for each training row and a column for
// each target. On ill-conditioned data its terms cancel, so Predict may be far
// more accurate than the sum Σ aᵢ·k(x, xᵢ) in float64.
func (f *KernelInterpolant) Coefficients() *mat.Dense { return input.Adopt(f.fit.Coef.Transposed()) }

// Norms returns the RKHS norm of each target's fit, √(aᵀKa).
func (f *KernelInterpolant) Norms() []float64 { return slices.Clone(f.fit.Norms) }

// Rank returns the numerical rank of K + Ridge·I, judged at unit diagonal.
func (f *KernelInterpolant) Rank() int { return f.fit.Rank }

// Ridge returns the ridge of the fit.
func (f *KernelInterpolant) Ridge() float64 { return f.fit.Ridge }

// Residual returns ‖(K + Ridge·I)a − y‖₂/‖y‖₂ for the worst target, with K
// computed from the data and not from its factorisation. It includes the rounding
// in K's entries.
//
// With a ridge it says how well that system is solved, and stays near zero. It is
// not the training error, as [MinL2Interpolant.Residual] is; that is Ridge·‖a‖₂/‖y‖₂.
func (f *KernelInterpolant) Residual() float64 { return f.fit.Residual }

// Condition estimates the 1-norm condition number of K + Ridge·I at unit
// diagonal; where that is singular, of the Rank rows that span it.
func (f *KernelInterpolant) Condition() float64 { return f.fit.Condition }
