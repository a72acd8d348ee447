package ridge

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A solution is coefficients for the scaled targets, with their evidence. Each
// matrix has a row for each target, and each error is that of the worst target,
// relative to it.
type solution struct {
	coef  tile.Dense
	rest  tile.Dense // y − (K + Ridge·I)a
	norms []float64  // √(aᵀKa)
	trend tile.Dense // its coefficients
	// The weights on the features predict in place of coef, if there are any.
	features kern.Features
	weights  tile.Dense

	residual float64 // the length of rest
	missed   float64 // of its part in the range of K, if that was needed
	misfit   float64 // of y − Ka
	rounding float64 // by which the true Ka may differ from the computed one

	rank      int
	cutShort  bool // the true rank may be higher
	condition float64
	passes    int
}

// measure takes over the coefficients, and K times them. It adds the trend that leaves least.
func (s System) measure(ctx context.Context, t targets, coef, product tile.Dense) (solution, error) {
	next := solution{coef: coef, rest: product, trend: t.trend.Clone()}
	for i := range t.count() {
		next.norms = append(next.norms, math.Sqrt(max(simd.Dot(coef.Row(i), product.Row(i)), 0)))
		floats.SubTo(next.rest.Row(i), t.scaled.Row(i), product.Row(i))
	}
	err := s.span.Extract(ctx, next.trend, next.rest)
	for i := range t.count() {
		rest := next.rest.Row(i)
		next.misfit = max(next.misfit, t.share(i, floats.Norm(rest, 2)))
		simd.Axpy(rest, coef.Row(i), -s.options.Ridge)
		next.residual = max(next.residual, t.share(i, floats.Norm(rest, 2)))
	}
	return next, err
}

// addRounding estimates what the errors in K's entries add to Ka: the root of the
// sum of their squares. That takes a pass over K, unless a bound shows that it
// would not matter.
func (s System) addRounding(ctx context.Context, t targets, best *solution, diagonal []float64) error {
	largest := 0.0
	for i, v := range diagonal {
		largest = max(largest, v/s.root(i)/s.root(i))
	}
	if largest <= 0 {
		return nil
	}
	// With K at unit diagonal, no square overflows.
	lengths, scale := make([]float64, len(diagonal)), make([]float64, len(diagonal))
	for i, v := range diagonal {
		if v > 0 {
			lengths[i], scale[i] = math.Sqrt(v), 1/math.Sqrt(v)
		}
	}
	terms, perEntry := best.coef.Clone(), s.basis.Kernel.Rounding(largest)
	tile.ScaleCols(terms, lengths)
	bound, units := 0.0, make([]float64, t.count())
	for i := range units {
		row := terms.Row(i)
		units[i] = perEntry * simd.Normalise(row)
		bound = max(bound, t.share(i, floats.Norm(lengths, 2)*floats.Norm(row, 2)*units[i]))
		floats.Mul(row, row)
	}
	if bound <= max(4*best.residual, 2*negligible) && bound <= max(s.options.Tol, negligible) {
		return nil
	}
	sums := tile.New[float64](terms.Rows, terms.Cols)
	err := s.gram.Squares(scale).Apply(ctx, "rounding", sums, terms)
	for i, unit := range units {
		row := sums.Row(i)
		simd.Sqrt(row)
		floats.Mul(row, lengths)
		best.rounding = max(best.rounding, t.share(i, floats.Norm(row, 2)*unit))
	}
	return err
}

// A Fit is a solution in the caller's units, which has passed its checks.
type Fit struct {
	Basis *kern.Basis
	Coef  tile.Dense // a row for each target
	// Features is nil unless the fit predicts by Weights on them.
	Features                   kern.Features
	Weights                    tile.Dense
	Trend                      trend.Fit
	Norms                      []float64
	Rank, Passes               int
	Ridge, Residual, Condition float64
}

// Predict returns the fit at each row of x, with a column for each target.
func (f Fit) Predict(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	if f.Features != nil {
		return kern.Combine(ctx, f.Features, f.Weights, f.Trend, x)
	}
	return kern.Combine(ctx, f.Basis, f.Coef, f.Trend, x)
}

// finish undoes the scaling and the weighting of the targets, and judges the fit.
func (s System) finish(ctx context.Context, t targets, best solution) (Fit, error) {
	best.coef = s.spread(s.weigh(best.coef))
	if err := s.addWeights(ctx, &best); err != nil {
		return Fit{}, err
	}
	f := Fit{
		Basis: s.whole.ForPrediction(), Coef: best.coef, Features: best.features, Weights: best.weights,
		Norms: best.norms, Rank: best.rank, Ridge: s.options.Ridge, Residual: best.trueResidual(),
		Condition: best.condition, Passes: best.passes,
	}
	if s.span != nil {
		f.Trend = trend.Fit{Polynomials: s.span.Polynomials, Coef: best.trend}
	}
	for i, unit := range t.units {
		f.Norms[i] *= unit
		finite := input.IsFinite(f.Norms[i] + f.Residual)
		for _, part := range []tile.Dense{f.Coef, f.Weights, f.Trend.Coef} {
			floats.Scale(unit, part.Row(i))
			finite = finite && simd.FirstNotFinite(part.Row(i)) < 0
		}
		if !finite {
			return Fit{}, fmt.Errorf("%w: the fit to column %d of y overflows; rescale y or the kernel",
				errs.ErrNotFinite, i)
		}
	}
	if err := s.accept(best); err != nil {
		return Fit{}, err
	}
	return f, nil
}

// negligible is the rounding that any residual is understood to have.
const negligible = 2.5e-13

func (s solution) trueResidual() float64 {
	if s.rounding <= negligible {
		return s.residual
	}
	return max(s.residual, s.rounding)
}

// accept is Options.accept, with the remedies that a spline has. It has no scale to set
// right, and a least-squares fit at a lower rank would be another curve.
func (s System) accept(best solution) error {
	err := s.options.accept(best, s.size())
	if !s.basis.Kernel.IsSpline() || !errors.Is(err, errs.ErrNoConvergence) {
		return err
	}
	return errs.Imprecise("the spline's terms cancel, and leave a residual of %.3g at rank %d of %d rows; %s",
		best.trueResidual(), best.rank, s.size(), s.splineRemedies())
}

func (s System) splineRemedies() string {
	rows, farthest := s.basis.Rows(), 0.0
	for i := range rows.Rows {
		farthest = max(farthest, floats.Distance(rows.Row(i), rows.Row(0), 2))
	}
	// The residual is about ε·n·|K|/Ridge, for a target that is all noise.
	enough := scalar.Epsilon * float64(rows.Rows) * math.Pow(farthest, s.basis.Kernel.Power()) / s.options.Tol
	return fmt.Sprintf("raise Tol from %g, lower Power, or smooth: Ridge has the units of x to the Power, "+
		"and about %.0e is needed here", s.options.Tol, max(enough, 10*s.options.Ridge))
}

// accept decides whether a fit to n rows may be returned.
func (o Options) accept(s solution, n int) error {
	// Beyond this, rounding has more say in a least-squares fit than is fair to hide.
	const mostRounding = 0.05
	residual, rounding := s.trueResidual(), max(s.missed, s.rounding)
	switch {
	case !(s.misfit <= qr.NoWorseThanZero && rounding <= max(mostRounding, o.Tol)):
		return errs.Imprecise("rounding moves it by %.2g of y, at rank %d of %d rows and Ridge = %g; "+
			"standardise the columns of x, or set a larger Ridge", rounding, s.rank, n, o.Ridge)
	case residual <= o.Tol || o.LeastSquares:
		return nil
	case s.rank == n || s.cutShort || residual <= 4*rounding:
		return errs.Imprecise("rounding leaves a residual of %.3g, above Tol = %g, at rank %d of %d rows and "+
			"Ridge = %g; standardise the columns of x, or set LeastSquares, a larger Ridge or a larger Tol",
			residual, o.Tol, s.rank, n, o.Ridge)
	}
	return fmt.Errorf("%w: the residual is %.3g, above Tol = %g, at rank %d of %d rows and Ridge = %g; "+
		"set LeastSquares, a larger Ridge or a larger Tol",
		errs.ErrNotInterpolable, residual, o.Tol, s.rank, n, o.Ridge)
}
