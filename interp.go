package minnorm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/trend"
)

// InterpolantOptions holds the settings of a kernel regression or a [MinL2Interpolant]. A nil pointer means
// the defaults. Below, K is the Gram matrix of the training rows, and a holds the fit's coefficients.
type InterpolantOptions struct {
	// Ridge smooths the fit, which then solves (K + Ridge·I)a = y. K is not divided by n. The package's
	// overview compares this scale with the others.
	Ridge float64
	// Tol is the Residual up to which a fit interpolates, and at which an iterative solver
	// stops; 0 means 1e-6. A fit with a Ridge is not refused for missing it, if it is as
	// accurate as float64 allows and its fitted values are right to a thousandth of y.
	Tol float64
	// LeastSquares returns the least-squares fit of least norm where nothing interpolates, in place of
	// [ErrNotInterpolable]. That is the limit as Ridge falls to zero.
	LeastSquares bool
	// Solver chooses the method. Only [NewKernelInterpolant] can iterate. Other calls need a factorisation,
	// and refuse IterativeSolver and MatrixFreeSolver.
	Solver Solver
	// Intercept adds a constant to the fit, and does not penalise it.
	Intercept bool
	// Degree adds an unpenalised polynomial of this degree, with its constant; 0 adds none.
	// The rows must determine them: at degree 1, no column may be constant.
	Degree int
	// RowWeights makes row i's ridge Ridge/RowWeights[i], so a weight of 2 acts like the row
	// given twice, and a weight of 0 drops it. A row of infinite weight is fitted exactly.
	// Residuals are weighted too. Nil means all 1.
	RowWeights mat.Vector
}

// A Solver is a method for solving (K + Ridge·I)a = y. All of them solve that system itself, and not an
// approximation of low rank. The Residual that they report includes the error of the product with K that
// measured it.
//
// In two or three columns, the fast multipole method takes time and memory in proportion to n. It applies
// to a [SplineKernel] up to Power 3, the [LaplaceKernel] and a [MaternKernel] up to Nu = 5/2, also inside a
// [MetricKernel]. AutoSolver and MatrixFreeSolver use it where it is faster, which is from a few thousand
// rows on. It stops at Tol, and takes 1 to 2 kB a row.
type Solver int

const (
	// AutoSolver uses the fastest of the multipole method, DirectSolver and IterativeSolver that fits in
	// memory. On a stored matrix it iterates to the smaller of Tol and 1e-10, or as far as rounding allows,
	// and falls back on DirectSolver if the iteration stalls. It never recomputes every entry of K in each
	// pass, as MatrixFreeSolver may, since that can take hours.
	AutoSolver Solver = iota
	// DirectSolver is Cholesky's factorisation: n³/3 operations, and 4n² to 6n² bytes.
	// Only this solver handles a matrix that is singular for a reason other than repeated rows.
	DirectSolver
	// IterativeSolver is preconditioned conjugate gradients on a stored Gram matrix of
	// 4n² bytes. It stops at Tol, after 5 to 50 passes over that matrix as a rule. If
	// it stalls, the error is [ErrNoConvergence].
	IterativeSolver
	// MatrixFreeSolver is the same, but computes K again in each pass. It takes 7 to
	// 25 kB a row, or less if it must, and is quickest of all on few columns. Where the multipole
	// method is faster still, it takes that.
	MatrixFreeSolver
)

func (o *InterpolantOptions) resolve() (ridge.Options, error) {
	given := input.OrZero(o)
	if given.Solver < AutoSolver || given.Solver > MatrixFreeSolver {
		return ridge.Options{}, fmt.Errorf("%w: Solver is %d; use AutoSolver, DirectSolver, IterativeSolver or "+
			"MatrixFreeSolver", ErrArgument, given.Solver)
	}
	r := ridge.Options{
		Ridge:        given.Ridge,
		Tol:          cmp.Or(given.Tol, 1e-6),
		LeastSquares: given.LeastSquares,
		Solver:       ridge.Solver(given.Solver),
		Intercept:    given.Intercept || given.Degree > 0,
		Degree:       given.Degree,
		RowWeights:   given.RowWeights,
	}
	if r.Degree < 0 || r.Degree > trend.HighestDegree {
		return r, fmt.Errorf("%w: Degree is %d; it must be from 0 to %d", ErrArgument, r.Degree, trend.HighestDegree)
	}
	return r, cmp.Or(input.NonNegative("Ridge", r.Ridge), input.NonNegative("Tol", r.Tol))
}

// resolveDirect is resolve for a call that needs a factorisation.
func (o *InterpolantOptions) resolveDirect() (ridge.Options, error) {
	r, err := o.resolve()
	if err == nil && r.Solver.Iterates() {
		return r, fmt.Errorf("%w: this call needs a factorisation, and only NewKernelInterpolant can iterate; "+
			"set Solver to AutoSolver or DirectSolver", ErrArgument)
	}
	return r, err
}

// A KernelInterpolant is kernel ridge regression. Without a Ridge it is, for each target, the function of
// least norm in the Hilbert space of a kernel k that passes through the data. With K the Gram matrix of the
// training rows xᵢ, and ⁺ the pseudo-inverse, it is
//
//	f(x) = Σ aᵢ·k(x, xᵢ),  a = (K + Ridge·I)⁺y.
//
// With a trend p, from Intercept, Degree or a [SplineKernel], the fit is f + p. Then
// (K + Ridge·I)a + p(X) = y, and a is orthogonal to every such polynomial.
//
// It keeps the rows and the coefficients, but not the factorisation.
type KernelInterpolant struct{ fit ridge.Fit }

// NewKernelInterpolant fits the rows of x to y, which has a column for each
// target; a *mat.VecDense will do. By default it takes at most n³/3 + n²d
// operations and 6n² bytes, or 4n² if the memory limit allows no more. [Solver]
// describes the methods for larger problems.
//
// K may be singular, as it is with repeated rows. If no function comes within
// Tol of y, the error is [ErrNotInterpolable]. If rounding is the cause, it is
// [ErrNoConvergence] too. A fit that rounding makes worse than predicting zero is always refused.
//
// A linear or polynomial kernel has finitely many features, as do [RandomFeatures] and a
// [FiniteNTK]. Where their Gram matrix is too ill-conditioned or too large, the fit is found
// by QR on the features, and predicts by weights on them.
func NewKernelInterpolant(
	ctx context.Context, k Kernel, x, y mat.Matrix, o *InterpolantOptions,
) (*KernelInterpolant, error) {
	targets, err := countTargets(x, y)
	options, optionsErr := o.resolve()
	if err := cmp.Or(err, optionsErr); err != nil {
		return nil, err
	}
	row := describe(k)
	system, err := ridge.NewSystem(ctx, row, x, options, ridge.Needs{Targets: targets})
	if errors.Is(err, ErrTooLarge) {
		return nil, withMemoryAdvice(ctx, err, row, x, options, targets)
	}
	if err != nil {
		return nil, err
	}
	fit, err := system.Fit(ctx, y)
	return input.OrNil(&KernelInterpolant{fit: fit}, err)
}

// withMemoryAdvice adds to a refusal that MatrixFreeSolver would fit, or else that x is the obstacle.
func withMemoryAdvice(ctx context.Context, err error, k kern.Kernel, x mat.Matrix, o ridge.Options, targets int) error {
	if o.Solver != ridge.MatrixFree && !k.NeedsTrend() {
		// Under a cancelled context, a system is planned and its size is checked, but x is not read.
		dryRun, cancel := context.WithCancel(ctx)
		cancel()
		o.Solver = ridge.MatrixFree
		_, dryErr := ridge.NewSystem(dryRun, k, x, o, ridge.Needs{Targets: targets})
		if errors.Is(dryErr, dryRun.Err()) {
			return fmt.Errorf("%w, or set Solver to MatrixFreeSolver, whose memory is linear in n", err)
		}
	}
	n, d := x.Dims()
	return fmt.Errorf("%w; x is held densely even if it is sparse, and each copy of its %d×%d entries takes %.3g GiB",
		err, n, d, par.MatrixBytes(n, d)/(1<<30))
}

// countTargets returns the columns of y, which must have a row for each of x's.
func countTargets(x, y mat.Matrix) (int, error) {
	n, _, err := input.Dims("x", x)
	if err != nil {
		return 0, err
	}
	return input.RequireRows("y", y, n)
}

// newSystem starts a call that needs a factorisation.
func newSystem(
	ctx context.Context, k Kernel, x mat.Matrix, o *InterpolantOptions, needs ridge.Needs,
) (ridge.System, error) {
	options, err := o.resolveDirect()
	if err != nil {
		return ridge.System{}, err
	}
	needs.Factor = true
	return ridge.NewSystem(ctx, describe(k), x, options, needs)
}

// Predict returns f at each row of x, with a column for each target. It holds
// only a block of kernel values at a time.
//
// The order of a sum depends on the number of rows, so a row's prediction may change with its
// batch, by a few roundings of Σ |aᵢ| times the largest kernel value.
//
// A fit that the multipole method made (see [Solver]) also uses it for a batch of thousands
// of rows, after loading too. The result is then within about 1e-6 of the targets' size of the
// exact sum, unless the rounding of that sum is more. Gradient does the same.
func (f *KernelInterpolant) Predict(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	if f.fit.Basis == nil {
		return nil, errs.ErrZeroValue
	}
	return input.Result(f.fit.Predict(ctx, x))
}

// Gradient returns the derivatives of one target's fit, trend included. It has a row for each
// row of x, and a column for each column. They come from the kernel's formula, so a caller's own
// kernel and [PrecomputedKernel] get [ErrArgument].
//
// Some kernels have a kink at each training row: the Laplace kernel, the spline of Power 1 and the
// tangent kernels. ReLU features have one where a unit switches on. The result there is the limit
// of central differences, which is the mean of the slopes from the two sides. A [FiniteNTK] also
// jumps where a neuron switches, and those jumps are not counted.
func (f *KernelInterpolant) Gradient(ctx context.Context, x mat.Matrix, target int) (*mat.Dense, error) {
	if f.fit.Basis == nil {
		return nil, errs.ErrZeroValue
	}
	return input.Result(f.fit.Gradient(ctx, x, target))
}

// Coefficients returns a, with a row for each training row and a column for
// each target. On ill-conditioned data its terms cancel, so Predict may be far
// more accurate than the sum Σ aᵢ·k(x, xᵢ) in float64.
func (f *KernelInterpolant) Coefficients() *mat.Dense { return input.Adopt(f.fit.Coef.Transposed()) }

// Trend returns the polynomial part of the fit, or nil if it has none. There is a column for
// each target, and a row for each monomial of x, by degree and then in dictionary order:
// 1, x₁, x₂, x₁², x₁x₂, x₂². On columns far from zero these terms cancel, and Predict,
// which centres them, is more accurate. In extreme units they may overflow.
func (f *KernelInterpolant) Trend() *mat.Dense {
	if f.fit.Trend.Polynomials == nil {
		return nil
	}
	return input.Adopt(f.fit.Trend.Raw())
}

// Kernel returns the fit's kernel, after loading too. It is nil for a zero value.
// The Series of an [NTK] or a [CosineKernel] may come back as that kernel itself.
func (f *KernelInterpolant) Kernel() Kernel {
	if f.fit.Basis == nil {
		return nil
	}
	return restore(f.fit.Basis.Kernel)
}

// Norms returns the RKHS norm of each target's fit, √(aᵀKa). The error of its square is
// at most about Residual·‖y‖₂·‖a‖₂.
func (f *KernelInterpolant) Norms() []float64 { return slices.Clone(f.fit.Norms) }

// Rank returns the numerical rank of K + Ridge·I, after scaling its diagonal to 1. An iterative fit has
// full rank, which is n, or without a ridge the number of distinct rows. It verifies that by also solving
// for a fixed random target, except under the multipole method, whose kernels always have full rank.
func (f *KernelInterpolant) Rank() int { return f.fit.Rank }

// Ridge returns the ridge of the fit.
func (f *KernelInterpolant) Ridge() float64 { return f.fit.Ridge }

// Residual returns ‖(K + Ridge·I)a − y‖₂/‖y‖₂ for the worst target, with K
// computed from the data and not from its factorisation. It includes the rounding
// in K's entries. With a trend, y is taken about its mean.
//
// With a ridge it says how well that system is solved, and stays near zero. It is
// not the training error, as [MinL2Interpolant.Residual] is; that is Ridge·‖a‖₂/‖y‖₂.
//
// Equal rows whose targets differ have coefficients of size 1/Ridge, which cancel in every
// prediction. If those would spoil the sums, they are left out. The fit is then still right,
// and the Residual is the rows' disagreement.
func (f *KernelInterpolant) Residual() float64 { return f.fit.Residual }

// Condition estimates the 1-norm condition number of K + Ridge·I, after scaling its diagonal to 1. If that
// matrix is singular, the estimate is for Rank rows that span it. It errs on the low side, and is rougher
// for an iterative fit or one on few [RandomFeatures].
func (f *KernelInterpolant) Condition() float64 { return f.fit.Condition }

// Passes returns how often an iterative fit multiplied by the Gram matrix, with the
// checks of its residual. It is 0 for a direct fit.
func (f *KernelInterpolant) Passes() int { return f.fit.Passes }
