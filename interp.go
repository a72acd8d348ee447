package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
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

func (o *InterpolantOptions) resolve() (InterpolantOptions, error) {
	r := orZero(o)
	r.Tol = cmp.Or(r.Tol, 1e-6)
	return r, cmp.Or(nonNegative("Ridge", r.Ridge), nonNegative("Tol", r.Tol))
}

// accept decides whether a fit with the given evidence may be returned.
func (o InterpolantOptions) accept(residual float64, rank, n int) error {
	if residual <= o.Tol || o.LeastSquares {
		return nil
	}
	return fmt.Errorf("%w: the residual is %.3g, above Tol = %g, at rank %d of %d rows and Ridge = %g; set LeastSquares, a larger Ridge or a larger Tol",
		ErrNotInterpolable, residual, o.Tol, rank, n, o.Ridge)
}

// A KernelInterpolant is, for each target, the function of least norm in a
// kernel's Hilbert space that passes through the data:
//
//	f(x) = Σ aᵢ·k(x, xᵢ),  a = (K + Ridge·I)⁺y.
//
// It keeps the rows and the coefficients, but not the factorisation.
type KernelInterpolant struct {
	basis     basis
	coef      tile.Dense // a row for each target
	norms     []float64
	rank      int
	ridge     float64
	residual  float64
	condition float64
}

// NewKernelInterpolant fits the rows of x to y, which has a column for each
// target; a *mat.VecDense will do. It takes about n³/3 + n²d operations and
// 6n² bytes. If the memory limit allows only 4n², it is slower, and as accurate.
//
// K may be singular, as it is with repeated rows. If no function comes within
// Tol of y, the error is [ErrNotInterpolable].
func NewKernelInterpolant(ctx context.Context, k Kernel, x, y mat.Matrix, o *InterpolantOptions) (*KernelInterpolant, error) {
	s, t, err := newFit(ctx, k, x, y, o, func(int, int) float64 { return 0 })
	if err != nil {
		return nil, err
	}
	if s.suitsMixed(ctx, t) {
		return s.fitMixed(ctx, t)
	}
	g, err := s.factorise(ctx)
	if err != nil {
		return nil, err
	}
	return g.interpolate(ctx, t)
}

// Predict returns f at each row of x, with a column for each target. It holds
// only a block of kernel values at a time.
func (f *KernelInterpolant) Predict(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	values, err := f.basis.combine(ctx, f.coef, x)
	if err != nil {
		return nil, err
	}
	return adopt(values), nil
}

// Coefficients returns a, with a row for each training row and a column for
// each target.
func (f *KernelInterpolant) Coefficients() *mat.Dense { return adopt(f.coef.Transposed()) }

// Norms returns the RKHS norm of each target's fit, √(aᵀKa).
func (f *KernelInterpolant) Norms() []float64 { return slices.Clone(f.norms) }

// Rank returns the numerical rank of K + Ridge·I, judged at unit diagonal.
func (f *KernelInterpolant) Rank() int { return f.rank }

// Ridge returns the ridge of the fit.
func (f *KernelInterpolant) Ridge() float64 { return f.ridge }

// Residual returns ‖(K + Ridge·I)a − y‖₂/‖y‖₂ for the worst target, with K
// computed from the data and not from its factorisation.
func (f *KernelInterpolant) Residual() float64 { return f.residual }

// Condition estimates the 1-norm condition number of K + Ridge·I at unit
// diagonal; where that is singular, of the Rank rows that span it.
func (f *KernelInterpolant) Condition() float64 { return f.condition }

// A GramFactor is a factorisation of K + Ridge·I, for more than one use of it.
// It holds about 4n² bytes.
type GramFactor struct {
	system system
	factor *chol.Factor
}

// NewGramFactor factorises the Gram matrix of the rows of x, which may be
// singular.
func NewGramFactor(ctx context.Context, k Kernel, x mat.Matrix, o *InterpolantOptions) (*GramFactor, error) {
	s, err := newSystem(ctx, k, x, o, func(int) float64 { return 0 })
	if err != nil {
		return nil, err
	}
	return s.factorise(ctx)
}

// Rank is as for [KernelInterpolant.Rank].
func (g *GramFactor) Rank() int { return g.factor.Rank }

// Condition is as for [KernelInterpolant.Condition].
func (g *GramFactor) Condition() float64 { return g.factor.Condition }

// Interpolate fits y as [NewKernelInterpolant] does, without factorising again.
func (g *GramFactor) Interpolate(ctx context.Context, y mat.Matrix) (*KernelInterpolant, error) {
	t, err := g.readTargets(ctx, y, 0)
	if err != nil {
		return nil, err
	}
	return g.interpolate(ctx, t)
}

func (g *GramFactor) readTargets(ctx context.Context, y mat.Matrix, work float64) (targets, error) {
	if g.factor == nil {
		return targets{}, errZeroValue
	}
	n := g.system.basis.size()
	count, err := requireRows("y", y, n)
	if err != nil {
		return targets{}, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("a fit to %d targets", count), targetBytes(n, count)+work); err != nil {
		return targets{}, err
	}
	return readTargets(y)
}

func (g *GramFactor) interpolate(ctx context.Context, t targets) (*KernelInterpolant, error) {
	s := g.system
	best, err := s.improve(ctx, g.factor.Solve, t, t.start())
	// At full rank the residual is all rounding, some of it the factor's.
	if err == nil && best.residual > s.options.Tol && g.Rank() == s.basis.size() {
		var refined solution
		if refined, err = s.improve(ctx, g.factor.Solve, t, best); refined.residual < best.residual {
			best = refined
		}
	}
	if err != nil {
		return nil, err
	}
	return s.finish(t, best, g.Rank(), g.Condition())
}

// NoiseGain returns ‖(K + Ridge·I)⁺k(X,x)‖² for each row of x: the variance of
// the prediction there, for each unit of variance in the targets' noise.
func (g *GramFactor) NoiseGain(ctx context.Context, x mat.Matrix) (*mat.VecDense, error) {
	if g.factor == nil {
		return nil, errZeroValue
	}
	b := g.system.basis
	work := 3 * b.size() // the weights, and what projecting them takes
	rows, err := b.admit(ctx, x, 1, work)
	if err != nil {
		return nil, err
	}
	gains := tile.New[float64](rows, 1)
	var weights tile.Dense
	err = b.eachBatch(ctx, "noise gain", x, work, func(ctx context.Context, first int, values tile.Source) error {
		if err := values.Fill(ctx, "", weights.Reshape(values.Rows, values.Cols)); err != nil {
			return err
		}
		err := g.factor.Solve(ctx, weights)
		for i := range weights.Rows {
			gains.Data[first+i] = simd.Dot(weights.Row(i), weights.Row(i))
		}
		return err
	})
	if err := cmp.Or(err, finiteResult("the noise gain", gains)); err != nil {
		return nil, err
	}
	return mat.NewVecDense(rows, gains.Data), nil
}
