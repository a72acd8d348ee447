package minnorm

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/learn"
)

// AdaptiveOptions is for the models that need no tuning. A nil pointer means the defaults.
type AdaptiveOptions struct {
	// RowWeights says how much each row counts: the variance of its noise is divided by its weight,
	// and intervals and probabilities are calibrated on the weighted rows. Only the ratios of the
	// weights matter. A weight of 0 drops a row, and an infinite one pins the fit to it. A classifier
	// also takes counts, with a row for each x and label. Nil means all 1.
	RowWeights mat.Vector
}

// An AdaptiveRegressor predicts numbers from a raw table, with intervals, and has nothing to tune.
//
// It is a Gaussian process whose kernel is learned from the data. Each column is standardised and
// warped by a rising function, a matrix then scales and mixes the columns, and a Matérn or Gaussian
// kernel compares the results. The warps, the matrix, the smoothness and the ridge maximise the
// likelihood under mild priors. The final fit is a kernel ridge regression with an intercept.
type AdaptiveRegressor struct{ model learn.Regressor }

// NewAdaptiveRegressor fits the rows of x to y, which has a column for each target; a *mat.VecDense will
// do. It needs at least three rows. The columns may be in any units, and may be constant. A NaN in x is a
// missing value, and the model learns whether being missing matters. y must not hold a NaN. Give a
// categorical column as one column of zeros and ones for each category.
//
// The rows are taken to be independent. Copies of a record count as one row with their total weight, even
// if they differ in a serial number or a time of entry.
//
// The same rows give the same model, whatever their order and the number of workers. The search for
// a kernel takes about a second, or longer with hundreds of columns, and its cost stops growing at
// 8,000 rows. Beyond those the time is that of two calls of [NewKernelInterpolant], which iterate
// until their residual is about a hundredth of the noise. In two or three columns that time is linear in
// the rows, and a million take under a minute.
func NewAdaptiveRegressor(ctx context.Context, x, y mat.Matrix, o *AdaptiveOptions) (*AdaptiveRegressor, error) {
	if _, err := countTargets(x, y); err != nil {
		return nil, err
	}
	model, err := learn.NewRegressor(ctx, x, y, input.OrZero(o).RowWeights)
	return input.OrNil(&AdaptiveRegressor{model: model}, err)
}

// Predict returns the expected targets at each row of x, with a column for each target. A NaN is a
// missing value, and is an [ErrNotFinite] in a column that had none in training.
func (r *AdaptiveRegressor) Predict(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	return input.Result(r.model.Predict(ctx, x))
}

// Interval returns, for each row of x and each target, the ends of an interval that holds a new
// observation with the given probability, such as 0.9. The prediction is its centre.
//
// An interval is wider where training rows are sparse. Its size comes from the errors on rows that
// were left out, so the level holds on average over new rows that are like the training rows, whether
// or not the noise is normal. With n training rows, the highest level that can be met is n/(n + 1). A higher
// one gets the same interval, which then covers less than was asked.
func (r *AdaptiveRegressor) Interval(
	ctx context.Context, x mat.Matrix, level float64,
) (low, high *mat.Dense, err error) {
	lows, highs, err := r.model.Interval(ctx, x, level)
	if err != nil {
		return nil, nil, err
	}
	return input.Adopt(lows), input.Adopt(highs), nil
}

// Gradient returns the derivatives of one target's prediction by each raw column, with a row for each
// row of x. The derivative by a missing value is zero. See [KernelInterpolant.Gradient] for kinks.
func (r *AdaptiveRegressor) Gradient(ctx context.Context, x mat.Matrix, target int) (*mat.Dense, error) {
	return input.Result(r.model.Gradient(ctx, x, target))
}

// Relevance returns each column's share of the learned metric, in standardised units. The shares sum
// to 1, and a column's includes that of its being missing. A share is large where the target bends
// quickly along the column, so a column with a strong but straight effect may have a small one.
func (r *AdaptiveRegressor) Relevance() []float64 { return slices.Clone(r.model.Relevance) }

// Kernel returns the learned kernel, or nil for a zero value. It takes raw rows, and holds the scaling
// and the warps, so it can be passed to [NewKernelClassifier], [NewLearningCurve] and the other calls
// that fit data. Those still refuse a NaN.
func (r *AdaptiveRegressor) Kernel() Kernel { return learnedKernel(r.model.Model) }

// Ridge returns the ridge that goes with Kernel, for a row of median weight. Copies of a row count
// as one row with their total weight.
func (r *AdaptiveRegressor) Ridge() float64 { return r.model.Fit.Ridge }

// Residual is the final fit's [KernelInterpolant.Residual], which says how well its system was solved.
func (r *AdaptiveRegressor) Residual() float64 { return r.model.Fit.Residual }

func learnedKernel(m learn.Model) Kernel {
	if m.Fit.Basis == nil {
		return nil
	}
	return restore(m.Kernel())
}

// An AdaptiveClassifier predicts classes and their probabilities from a raw table, and has nothing to
// tune. It is an [AdaptiveRegressor] of each class's indicator, with one kernel for all. A softmax,
// calibrated on rows that were left out, turns those predictions into probabilities.
type AdaptiveClassifier struct{ model learn.Classifier }

// NewAdaptiveClassifier fits the rows of x to their labels, which may be any integers. It takes x as
// [NewAdaptiveRegressor] does. A class may have a single row.
func NewAdaptiveClassifier(
	ctx context.Context, x mat.Matrix, labels []int, o *AdaptiveOptions,
) (*AdaptiveClassifier, error) {
	n, _, err := input.Dims("x", x)
	if err != nil {
		return nil, err
	}
	if len(labels) != n {
		return nil, fmt.Errorf("%w: there are %d labels and x has %d rows; each row needs one", ErrShape, len(labels), n)
	}
	model, err := learn.NewClassifier(ctx, x, labels, input.OrZero(o).RowWeights)
	return input.OrNil(&AdaptiveClassifier{model: model}, err)
}

// Predict returns the most probable label at each row of x. It takes x as [AdaptiveRegressor.Predict] does.
func (c *AdaptiveClassifier) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	return c.model.Labels(ctx, x)
}

// Probabilities has a row for each row of x, and a column for each of Classes. Each row sums to 1.
func (c *AdaptiveClassifier) Probabilities(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	return input.Result(c.model.Probabilities(ctx, x))
}

// Classes returns the distinct labels of the training rows that have any weight, in rising order.
func (c *AdaptiveClassifier) Classes() []int { return slices.Clone(c.model.Classes) }

// Relevance returns each column's share of the learned metric; see [AdaptiveRegressor.Relevance].
func (c *AdaptiveClassifier) Relevance() []float64 { return slices.Clone(c.model.Relevance) }

// Kernel returns the learned kernel; see [AdaptiveRegressor.Kernel].
func (c *AdaptiveClassifier) Kernel() Kernel { return learnedKernel(c.model.Model) }
