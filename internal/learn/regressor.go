package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Regressor is a model with conformal prediction intervals. The width of an interval is proportional to the
// Gaussian process's standard deviation, and out-of-sample errors set the constant. It is immutable.
type Regressor struct {
	Model
	Noise []float64 // each training row's noise variance, relative to the kernel's variance of 1
	// A conformity score is the absolute error of a left-out row, divided by its standard deviation under the
	// process. Scores has a row of them for each target, in increasing order. Ranks has the cumulative weight
	// up to each score, where the weights have mean 1.
	Scores, Ranks tile.Dense

	kriging kriging
}

// NewRegressor fits x to y, whose shapes have been checked.
func NewRegressor(ctx context.Context, x, y mat.Matrix, weights mat.Vector) (Regressor, error) {
	_, count := y.Dims()
	if err := claimTable(ctx, x, count); err != nil {
		return Regressor{}, err
	}
	targets, err := input.Borrow(ctx, "y", y)
	if err != nil {
		return Regressor{}, err
	}
	w, err := input.ReadWeighting(weights, targets.Rows, false)
	if err != nil {
		return Regressor{}, err
	}
	t, err := readTable(ctx, x, w, count, false, func(dst []float64, i int) { copy(dst, targets.Row(i)) })
	if err != nil {
		return Regressor{}, err
	}
	l, err := t.learn(ctx, forValues)
	if err != nil {
		return Regressor{}, err
	}
	r := Regressor{Model: l.Model, Noise: l.noise}.Restored()
	deviations, shares := make([]float64, len(l.rows)), t.shares(l.rows)
	if err := r.deviations(ctx, deviations, r.Fit.Basis.Rows().Gather(l.rows), l.rows); err != nil {
		return Regressor{}, err
	}
	r.Scores, r.Ranks = tile.New[float64](count, len(l.rows)), tile.New[float64](count, len(l.rows))
	for target := range count {
		rank := func(predictions tile.Dense) (scores, ranks []float64) {
			scores = vec.Generate(len(l.rows), func(at int) float64 {
				return math.Abs(predictions.Row(at)[target]-t.y.Row(l.rows[at])[target]) / deviations[at]
			})
			order, ranks := make([]int, len(scores)), make([]float64, len(scores))
			floats.Argsort(scores, order)
			return scores, floats.CumSum(ranks, tile.Gather(ranks, shares, order))
		}
		// The errors under the final kernel tend to be too small, because it was chosen on these rows. But if
		// the folds' kernels disagree, their mean can be worse than each of them, and then its errors are the
		// larger. So each rank takes the larger of the two scores.
		scores, ranks := rank(l.unseen)
		own, ownRanks := rank(l.predictions)
		for at, reached := range ranks {
			r.Scores.Row(target)[at], r.Ranks.Row(target)[at] = max(scores[at], atRank(own, ownRanks, reached)), reached
		}
	}
	return r, input.FiniteResult("a left-out row's error", r.Scores)
}

// atRank returns the first score whose cumulative weight reaches rank, to within rounding, or else the last.
func atRank(scores, ranks []float64, rank float64) float64 {
	at, _ := slices.BinarySearch(ranks, rank*(1-1e-12))
	return scores[min(at, len(scores)-1)]
}

// Restored returns the regressor with its unexported state rebuilt from its exported fields.
func (r Regressor) Restored() Regressor {
	r.kriging = newKriging(r.Fit.Basis, r.Noise)
	return r
}

// deviations sets dst to the standard deviation of a new observation at each point, noise included. Its
// arguments are those of kriging.variances.
func (r Regressor) deviations(ctx context.Context, dst []float64, points tile.Dense, own []int) error {
	err := r.kriging.variances(ctx, dst, points, own)
	for i, variance := range dst {
		dst[i] = math.Sqrt(variance + r.Fit.Ridge)
	}
	return err
}

// Interval returns the ends of the intervals that hold a new observation with the given probability.
func (r Regressor) Interval(ctx context.Context, x mat.Matrix, level float64) (low, high tile.Dense, err error) {
	if !(0 < level && level < 1) {
		return low, high, fmt.Errorf("%w: level is %v; it must be between 0 and 1, such as 0.9",
			errs.ErrArgument, level)
	}
	rows, err := r.read(ctx, x)
	if err != nil {
		return low, high, err
	}
	quantiles := make([]float64, r.Scores.Rows)
	for target := range quantiles {
		quantiles[target] = atRank(r.Scores.Row(target), r.Ranks.Row(target), level*float64(r.Ranks.Cols+1))
	}
	fill := func(ctx context.Context, dst tile.Dense, batch kern.Batch) error {
		deviations := make([]float64, dst.Rows)
		err := r.deviations(ctx, deviations, batch.Rows, nil)
		for i, deviation := range deviations {
			floats.ScaleTo(dst.Row(i), deviation, quantiles)
		}
		return err
	}
	pass := kern.Pass{Stage: "intervals", Cols: len(quantiles), Work: 1, Fill: fill}
	halfWidths, err := pass.Over(ctx, r.Fit.Basis, rows)
	if err == nil {
		low, err = r.Fit.Predict(ctx, rows)
	}
	if err != nil {
		return tile.Dense{}, tile.Dense{}, err
	}
	high = low.Clone()
	low.Add(-1, halfWidths)
	high.Add(1, halfWidths)
	return low, high, cmp.Or(input.FiniteResult("an interval", low), input.FiniteResult("an interval", high))
}
