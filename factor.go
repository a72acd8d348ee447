package minnorm

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/ridge"
)

// A GramFactor is a factorisation of K + Ridge·I, where K is the Gram matrix of the training rows X. It
// gives the variances and the likelihood of a Gaussian process, leave-one-out predictions, and fits to any
// number of targets. It holds about 4n² bytes.
type GramFactor struct{ factor *ridge.Factor }

// NewGramFactor factorises the Gram matrix of the rows of x, which may be
// singular.
func NewGramFactor(ctx context.Context, k Kernel, x mat.Matrix, o *InterpolantOptions) (*GramFactor, error) {
	system, err := newSystem(ctx, k, x, o, ridge.Needs{})
	if err != nil {
		return nil, err
	}
	factor, err := system.Factorise(ctx)
	return input.OrNil(&GramFactor{factor: factor}, err)
}

// Rank returns the numerical rank of K + Ridge·I; see [KernelInterpolant.Rank].
func (g *GramFactor) Rank() int { return g.factor.Rank() }

// Condition estimates the condition number of K + Ridge·I; see [KernelInterpolant.Condition].
func (g *GramFactor) Condition() float64 { return g.factor.Condition() }

// Interpolate fits y as [NewKernelInterpolant] does, without factorising again.
func (g *GramFactor) Interpolate(ctx context.Context, y mat.Matrix) (*KernelInterpolant, error) {
	fit, err := g.factor.Fit(ctx, y)
	return input.OrNil(&KernelInterpolant{fit: fit}, err)
}

// NoiseGain returns ‖(K + Ridge·I)⁺k(X,x)‖² for each row of x. That is the variance of the prediction
// there, for each unit of noise variance in the targets. It is not an error bar, since it ignores the bias
// and vanishes far from the data; for that, see [GramFactor.Variance]. It takes account of a trend and of
// RowWeights. If rounding error would be a large share of it, the error is [ErrNoConvergence].
func (g *GramFactor) NoiseGain(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	return g.factor.NoiseGain(ctx, x)
}

// Variance returns the posterior variance of a Gaussian process with covariance k, at each row of x:
//
//	k(x,x) − uᵀ(K + Ridge·I)⁺u,  u = k(X,x).
//
// With a trend, it adds the variance from estimating that. For intervals that need no further work, see
// [AdaptiveRegressor.Interval].
//
// To make an error bar, multiply it by an amplitude σ². If the true function f has covariance σ²·k and the
// noise has variance σ²·Ridge, the fit misses f(x) with variance σ²·Variance, and a new target with
// σ²·(Variance + Ridge). The best estimate of σ² is yᵀa/(n − m), where a holds the fit's coefficients and m
// counts the terms of the trend.
//
// It also gives a bound: an interpolant misses any f of the Hilbert space by at most √Variance·√(‖f‖² −
// ‖fit‖²).
//
// A value that rounding takes below zero is returned as zero. If rounding error would be a large share of
// an error bar, as it can be for the cube of a timestamp, the error is [ErrNoConvergence].
// [PrecomputedKernel] is refused.
func (g *GramFactor) Variance(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	return g.factor.Variance(ctx, x)
}

// LogLikelihood returns the log marginal likelihood of each column of y, under a Gaussian process with
// covariance k and noise of variance Ridge. With A = K + Ridge·I, that is
//
//	−½·yᵀA⁻¹y − ½·log det A − (n/2)·log 2π.
//
// It fixes the amplitude of the process at 1, and does not estimate it. So scale y to about unit variance
// before comparing kernels by it, or use [SelectKernel], which does not depend on the scale of y.
//
// With a trend of m terms, it is the restricted likelihood: that of n − m orthonormal contrasts, which no
// trend changes. Compare it only between fits of the same Degree. A singular A gets [ErrNotInterpolable].
func (g *GramFactor) LogLikelihood(ctx context.Context, y mat.Matrix) ([]float64, error) {
	return g.factor.LogLikelihood(ctx, y)
}

// LeaveOneOut returns, in row i, the prediction at xᵢ of the fit to all rows
// but i. With A = K + Ridge·I, that is yᵢ − (A⁻¹y)ᵢ/(A⁻¹)ᵢᵢ, which costs about
// as much as the factorisation did.
//
// A singular A gets [ErrNotInterpolable], unless LeastSquares is set and the Ridge is zero: each
// fit is then the least-squares fit of least norm. With a trend, the other rows must determine it.
// Where rounding would be much of a prediction's error, the error is [ErrNoConvergence].
func (g *GramFactor) LeaveOneOut(ctx context.Context, y mat.Matrix) (*mat.Dense, error) {
	return input.Result(g.factor.LeaveOneOut(ctx, y))
}

// A RidgeFit is one step of a [RidgePath].
type RidgeFit struct {
	Interpolant *KernelInterpolant
	// LeaveOneOut is each target's mean squared leave-one-out error, weighted by any
	// RowWeights. It is nil where [GramFactor.LeaveOneOut] has none.
	LeaveOneOut []float64
}

// RidgePath fits y at each of the ridges, in their order. It computes the Gram
// matrix once and keeps it beside each factorisation, in about 8n² bytes. The
// fits share one copy of x. The options' own Ridge must be zero.
//
// Each fit comes with its leave-one-out errors. On thousands of rows, a loop over
// [NewKernelInterpolant] is faster if they are not wanted.
//
// If only some ridges have no fit, as zero has none on contradictory rows, it
// returns the path together with their errors. Their Interpolant is nil.
func RidgePath(
	ctx context.Context, k Kernel, x, y mat.Matrix, ridges []float64, o *InterpolantOptions,
) ([]RidgeFit, error) {
	targets, err := countTargets(x, y)
	if err := cmp.Or(checkRidges(ridges, o), err); err != nil {
		return nil, err
	}
	system, err := newSystem(ctx, k, x, o, ridge.PathNeeds(targets, len(ridges)))
	if err != nil {
		return nil, err
	}
	steps, err := system.Path(ctx, y, ridges)
	if steps == nil {
		return nil, err
	}
	path := make([]RidgeFit, len(steps))
	for i, step := range steps {
		if step.Fit.Basis != nil {
			path[i] = RidgeFit{Interpolant: &KernelInterpolant{fit: step.Fit}, LeaveOneOut: step.LeaveOneOut}
		}
	}
	return path, err
}

// A Selection is the outcome of [SelectKernel].
type Selection struct {
	// Best is the first fit of least error. Its Kernel and Ridge say which that was.
	Best *KernelInterpolant
	// Errors has a row for each kernel and a column for each ridge. Each is the mean, over the
	// targets, of [RidgeFit]'s LeaveOneOut, or +Inf where there is none. The least is slightly
	// optimistic, since it was chosen for being the least.
	Errors *mat.Dense
}

// SelectKernel tries each kernel at each ridge, by exact leave-one-out error. That is a
// [RidgePath] for each kernel in turn. It is an error if a kernel's parameters are invalid, or
// if no pair has a fit.
//
// Powers of ten from 1e-6 to 100 are a good first list of ridges. For a [SplineKernel], multiply them by
// the range of x raised to the Power. Only the given ridges are tried, so extend the list if the best is at
// either end.
func SelectKernel(
	ctx context.Context, kernels []Kernel, x, y mat.Matrix, ridges []float64, o *InterpolantOptions,
) (*Selection, error) {
	if len(kernels) == 0 {
		return nil, fmt.Errorf("%w: kernels is empty; give at least one", ErrShape)
	}
	_, shapes := countTargets(x, y)
	options, err := o.resolveDirect()
	if err := cmp.Or(checkRidges(ridges, o), shapes, err); err != nil {
		return nil, err
	}
	rows := make([]kern.Kernel, len(kernels))
	for i, k := range kernels {
		rows[i] = describe(k)
	}
	best, table, err := ridge.Select(ctx, rows, x, y, ridges, options)
	if err != nil {
		return nil, err
	}
	return &Selection{Best: &KernelInterpolant{fit: best}, Errors: input.Adopt(table)}, nil
}

func checkRidges(ridges []float64, o *InterpolantOptions) error {
	if len(ridges) == 0 {
		return fmt.Errorf("%w: ridges is empty; give at least one, which may be 0", ErrShape)
	}
	if ridge := input.OrZero(o).Ridge; ridge != 0 {
		return fmt.Errorf("%w: the options have Ridge = %v; put it among the ridges", ErrArgument, ridge)
	}
	for i, ridge := range ridges {
		if err := input.NonNegative(fmt.Sprintf("ridges[%d]", i), ridge); err != nil {
			return err
		}
	}
	return nil
}
