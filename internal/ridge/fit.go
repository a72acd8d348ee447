package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/smoother"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Fit is a solution that has passed the accuracy checks, converted back to the caller's units.
type Fit struct {
	Basis *kern.Basis
	Coef  tile.Dense // a row for each target
	// If Features is set, the fit predicts as a combination of them, with the coefficients in Weights.
	Features *kern.Features
	Weights  tile.Dense
	// Pieces is set only for a spline in one dimension. These piecewise polynomials include the trend, and
	// predictions use nothing else.
	Pieces *smoother.Pieces
	// Order is the order of the multipole method that may be used to predict large batches. It is 0 unless
	// the multipole route made the fit.
	Order                      int
	Trend                      trend.Fit
	Norms                      []float64
	Rank, Passes               int
	Ridge, Residual, Condition float64
}

// Predict returns the fit at each row of x, with a column for each target.
func (f Fit) Predict(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	if f.Pieces != nil {
		return f.byPieces(ctx, x, "predict", f.Coef.Rows, func(target int, x float64) float64 {
			value, _ := f.Pieces.At(target, x)
			return value
		})
	}
	if f.Features != nil {
		return kern.Combine(ctx, f.Features, f.Weights, f.Trend, x)
	}
	return kern.Combine(ctx, f.Basis.Fast(f.Order, x), f.Coef, f.Trend, x)
}

// Gradient returns the gradient of one target's fit at each row of x.
func (f Fit) Gradient(ctx context.Context, x mat.Matrix, target int) (tile.Dense, error) {
	if target < 0 || target >= f.Coef.Rows {
		return tile.Dense{}, fmt.Errorf("%w: target is %d; it must be from 0 to %d",
			errs.ErrArgument, target, f.Coef.Rows-1)
	}
	if f.Pieces != nil {
		return f.byPieces(ctx, x, "gradient", 1, func(_ int, x float64) float64 {
			_, slope := f.Pieces.At(target, x)
			return slope
		})
	}
	if f.Features != nil {
		return kern.Gradient(ctx, f.Features, f.Weights, f.Trend, target, x)
	}
	return kern.Gradient(ctx, f.Basis.Fast(f.Order, x), f.Coef, f.Trend, target, x)
}

// Fit solves for y, which has one row for each row of x.
func (s System) Fit(ctx context.Context, y mat.Matrix) (Fit, error) {
	t, err := s.readTargets(ctx, y)
	if err != nil {
		return Fit{}, err
	}
	best, err := (&problem{System: s, targets: t}).solve(ctx)
	if s.kernel.NeedsTrend() && errors.Is(cmp.Or(err, s.refusal(best)), errs.ErrNoConvergence) {
		ridge := s.leastRidge(par.Quiet(ctx), t.given)
		if err = s.splineRefusal(ridge); best.isLastWord {
			err = fmt.Errorf("%w; or raise Tol above the residual that was reached, %.2g", err, best.TrueResidual())
		}
		return Fit{}, cmp.Or(ctx.Err(), err)
	}
	if err != nil {
		return Fit{}, s.basis.Advise(err)
	}
	return s.finish(ctx, t, best)
}

// leastRidge returns roughly the smallest ridge at which a spline that was rejected as inaccurate can be
// fitted. Where refits are quick it tries powers of ten, because too large a ridge would erase the signal.
func (s System) leastRidge(ctx context.Context, y tile.Dense) float64 {
	const quickRows = 4000
	least, most := evidence.SplineRidges(s.basis.Rows(), s.kernel.Power())
	least, most = max(least, 2*s.options.Ridge), max(most, 10*s.options.Ridge)
	for power := math.Ceil(math.Log10(least)); power < math.Log10(most) && s.rows <= quickRows; power++ {
		s.options.Ridge = math.Pow(10, power)
		if s.prepare(ctx) != nil {
			break
		}
		if t, err := s.newTargets(ctx, y); err == nil {
			if c, err := (&problem{System: s, targets: t}).solve(ctx); err == nil && s.refusal(c) == nil {
				return s.options.Ridge
			}
		}
	}
	return most
}

// splineRefusal returns the error for a spline that is lost in rounding, and suggests the given ridge. If
// ridge is 0, it suggests one that is certainly large enough.
func (s System) splineRefusal(ridge float64) error {
	if ridge == 0 {
		_, most := evidence.SplineRidges(s.basis.Rows(), s.kernel.Power())
		ridge = max(most, 10*s.options.Ridge)
	}
	return errs.Imprecise("the terms of this spline on %d rows cancel, so rounding errors dominate their sum; %s",
		s.rows, evidence.SplineRemedy(ridge))
}

// measure builds a candidate from the coefficients a and the product K·a, and takes ownership of both. It
// adds the trend that minimises the residual.
func (s System) measure(ctx context.Context, t targets, coef, product tile.Dense) (candidate, error) {
	c := candidate{coef: coef, trend: t.trend.Clone()}
	for i := range t.count() {
		c.norms = append(c.norms, math.Sqrt(max(simd.Dot(coef.Row(i), product.Row(i)), 0)))
		floats.SubTo(product.Row(i), t.scaled.Row(i), product.Row(i))
	}
	err := s.span.Extract(ctx, c.trend, product)
	c.rest, c.Fit = s.demand().Measure(product, coef, t.lengths)
	return c, err
}

// operator returns an operator that multiplies by K entry by entry, given a source of those entries and K's
// diagonal.
func (s System) operator(gram tile.Source, diagonal []float64) tile.Operator {
	largest := math.SmallestNonzeroFloat64
	for i, v := range diagonal {
		largest = max(largest, v/s.Root(i)/s.Root(i))
	}
	return tile.Entrywise{Source: gram, Sizes: diagonal, EntryError: s.kernel.Rounding(largest)}
}

// finish converts a candidate to a Fit by undoing the scaling and the weighting of the targets. It returns an
// error if the candidate fails the accuracy checks.
func (s System) finish(ctx context.Context, t targets, best candidate) (Fit, error) {
	refusal := s.refusal(best)
	best, err := s.withContrasts(ctx, t, best)
	if err != nil {
		return Fit{}, err
	}
	f := Fit{
		Basis: s.whole.ForPrediction(), Coef: s.Spread(s.Weigh(best.coef)), Norms: best.norms,
		Features: best.features, Weights: best.weights, Pieces: best.pieces,
		Rank: best.Rank, Ridge: s.options.Ridge,
		Residual: best.TrueResidual(), Condition: best.condition, Passes: best.passes, Order: best.order,
	}
	if f.Features == nil && s.kernel.IsMadeOfFeatures() {
		f.Features, f.Weights = s.whole.Features(), tile.New[float64](t.count(), s.features)
		table, err := f.Features.Problem(ctx, s.whole)
		if err := cmp.Or(err, tile.Mul(ctx, f.Weights, 1, f.Coef, table.X)); err != nil {
			return Fit{}, err
		}
	}
	if s.span != nil {
		f.Trend = trend.Fit{Polynomials: s.span.Polynomials, Coef: best.trend}
	}
	for i, unit := range t.units {
		f.Norms[i] *= unit
		predictors := f.Coef
		if f.Features != nil {
			predictors = f.Weights
		}
		finite := input.IsFinite(f.Norms[i]+f.Residual) && !evidence.Underflows(predictors.Row(i), unit)
		pieces := input.OrZero(f.Pieces)
		for _, part := range []tile.Dense{f.Coef, f.Weights, f.Trend.Coef, pieces.Values, pieces.Slopes} {
			floats.Scale(unit, part.Row(i))
			finite = finite && simd.FirstNotFinite(part.Row(i)) < 0
		}
		if !finite {
			return Fit{}, fmt.Errorf("%w: the fit to column %d of y overflows or underflows; rescale x or y",
				errs.ErrNotFinite, i)
		}
	}
	if refusal != nil {
		return Fit{}, refusal
	}
	return f, nil
}

// refusal returns nil if the candidate is accepted, and otherwise the reason with its remedies.
func (s System) refusal(c candidate) error {
	err := s.demand().Refusal(c.Fit)
	if s.kernel.NeedsTrend() && errors.Is(err, errs.ErrNoConvergence) {
		return s.splineRefusal(0)
	}
	return s.basis.Advise(err)
}

// targets holds the columns of y as rows, each divided by a power of two so that its squares neither overflow
// nor underflow. The row weights have been applied, and the least-squares trend has been subtracted.
type targets struct {
	given  tile.Dense // y itself
	scaled tile.Dense
	// If there are ties, contrasts holds the deviations of y from its mean over each group of equal rows.
	// Those have been subtracted from scaled too.
	contrasts tile.Dense
	units     []float64
	trend     tile.Dense // the coefficients of the trend that was subtracted
	// lengths holds the norm of each target, to which errors are relative. With a trend it is the norm about
	// the mean, so that adding a constant to y changes nothing.
	lengths []float64
}

func (s System) readTargets(ctx context.Context, y mat.Matrix) (targets, error) {
	given, err := input.Borrow(ctx, "y", y)
	if err != nil {
		return targets{}, err
	}
	return s.newTargets(ctx, given)
}

func (s System) newTargets(ctx context.Context, given tile.Dense) (targets, error) {
	t := targets{given: given, scaled: s.Keep(given.Transposed()), trend: tile.New[float64](given.Cols, s.span.Size())}
	for i := range given.Cols {
		t.units = append(t.units, simd.Normalise(t.scaled.Row(i)))
		if s.span != nil {
			t.trend.Row(i)[0] = trend.Centre(t.scaled.Row(i), s.Roots)
		}
	}
	t.lengths = lengths(s.Weigh(t.scaled))
	for i := 0; i < t.count() && s.span != nil; i++ {
		mean := math.Abs(t.trend.Row(i)[0]) * floats.Norm(vec.Generate(s.rows, s.Root), 2)
		t.lengths[i] = evidence.Length(t.lengths[i], mean, s.options.Tol)
	}
	err := s.span.Extract(ctx, t.trend, t.scaled)
	if s.ties != nil {
		t.contrasts = t.scaled.Clone()
		t.contrasts.Add(-1, s.ties.project(t.scaled))
		// Project a second time, or small contrasts would consist of rounding error.
		t.contrasts.Add(-1, s.ties.project(t.contrasts.Clone()))
	}
	return t, err
}

func (t targets) count() int { return len(t.units) }

func lengths(m tile.Dense) []float64 {
	return vec.Generate(m.Rows, func(i int) float64 { return floats.Norm(m.Row(i), 2) })
}
