package minnorm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/boost"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/stump"
)

// Stumps is the matrix of every decision stump on a table. It is never stored.
//
// A stump is +1 where one column of the table is above a threshold, and −1 elsewhere. The
// thresholds lie midway between neighbouring values, so units and outliers do not matter.
// Column 0 is the constant +1; the rest go by the table's column, and then by threshold.
//
// [NewBoost] and [NewMinL1Classifier] take it as x, and search all its columns in one sweep
// of the table. Other calls read it as any [mat.Matrix], within the memory limit.
type Stumps struct{ matrix stump.Matrix }

// NewStumps sorts each column of x, and holds 16 bytes for each entry.
func NewStumps(ctx context.Context, x mat.Matrix) (*Stumps, error) {
	n, d, err := input.Dims("x", x)
	if err != nil {
		return nil, err
	}
	if err := stump.Claim(ctx, n, d, input.BorrowBytes(x)); err != nil {
		return nil, err
	}
	rows, err := input.Borrow(ctx, "x", x)
	if err != nil {
		return nil, err
	}
	matrix, err := stump.New(ctx, rows)
	if err != nil {
		return nil, err
	}
	return &Stumps{matrix: *matrix}, nil
}

// Dims returns the table's n rows, and up to 1 + d·(n − 1) columns.
func (s *Stumps) Dims() (rows, cols int) { return s.matrix.Rows, s.matrix.Cols }

// At returns +1 or −1. Like gonum's matrices, it panics outside Dims.
func (s *Stumps) At(i, j int) float64 {
	if uint(i) >= uint(s.matrix.Rows) || uint(j) >= uint(s.matrix.Cols) {
		panic(mat.ErrIndexOutOfRange)
	}
	return s.matrix.At(i, j)
}

// T returns the transpose.
func (s *Stumps) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// Ensemble returns the model that has these weights on the columns, such as the Weights of
// a [Boost] or a [MinL1Classifier]. Add a classifier's Intercept to its first weight.
func (s *Stumps) Ensemble(weights mat.Vector) (*Ensemble, error) {
	if s.matrix.Rows == 0 {
		return nil, errs.ErrZeroValue
	}
	theta, err := input.VectorOf("weights", weights, s.matrix.Cols)
	if err != nil {
		return nil, err
	}
	if !input.IsFinite(floats.Norm(theta, 1)) {
		return nil, fmt.Errorf("%w: the sum of the weights overflows; rescale them", ErrNotFinite)
	}
	return &Ensemble{sum: s.matrix.Ensemble(linear.NewSparse(theta))}, nil
}

// newStumpProblem is newLinearProblem without the matrix.
func newStumpProblem(ctx context.Context, _ float64, x mat.Matrix, y mat.Vector, tol float64) (program.Problem, error) {
	n, d, err := input.DimsWithVector(x, y)
	if err != nil {
		return program.Problem{}, err
	}
	p := program.Problem{Norm: program.L1, Held: 2*boost.RowBytes*float64(n) + par.MatrixBytes(3, d)}
	p.Tol, err = gapTolerance(tol)
	what := fmt.Sprintf("a program with %d rows and %d stumps", n, d)
	if err := cmp.Or(err, par.Claim(ctx, what, p.Held)); err != nil {
		return program.Problem{}, err
	}
	p.Y, err = input.Vector("y", y)
	return p, err
}

// applyWeights returns xᵀθ + intercept for each row of x, and spares Stumps being read entry by entry.
func applyWeights(weights []float64, intercept float64, x mat.Matrix) (*mat.VecDense, error) {
	if s, ok := x.(*Stumps); ok && s != nil && weights != nil && s.matrix.Cols == len(weights) {
		return linear.Checked(s.matrix.Apply(weights, intercept))
	}
	return linear.Apply(weights, intercept, x)
}

// An Ensemble is a weighted sum of stumps, as a model on raw rows. It is a step function of
// each column, and their sum cannot learn an interaction such as XOR.
type Ensemble struct{ sum stump.Ensemble }

// A Stump adds its Weight to the decision where the column is above the Threshold, and
// takes it off elsewhere.
type Stump struct {
	Column            int
	Threshold, Weight float64
}

// Stumps lists those with a weight, by column and then by threshold.
func (e *Ensemble) Stumps() (stumps []Stump) {
	for _, steps := range e.sum.Steps {
		for t, threshold := range steps.Thresholds {
			stumps = append(stumps, Stump{Column: steps.Feature, Threshold: threshold, Weight: steps.Weights[t]})
		}
	}
	return stumps
}

// Intercept returns the weight of the constant.
func (e *Ensemble) Intercept() float64 { return e.sum.Constant }

// Decision returns the Intercept plus the sum of the stumps, for each row of x.
func (e *Ensemble) Decision(x mat.Matrix) (*mat.VecDense, error) { return e.sum.Decision(x) }

// Predict returns the sign of Decision, with +1 for zero.
func (e *Ensemble) Predict(x mat.Matrix) (*mat.VecDense, error) { return linear.Signs(e.Decision(x)) }

// OneVsRest turns any integer labels into a column of y for each class, which is +1 on its
// rows and −1 on the others. The classes are in rising order. Fit all the columns at once with
// [NewKernelInterpolant], or each with a classifier, and pass the scores to [Classify].
func OneVsRest(labels []int) (y *mat.Dense, classes []int, err error) {
	if len(labels) == 0 {
		return nil, nil, fmt.Errorf("%w: labels is empty", ErrShape)
	}
	classes = slices.Clone(slices.Compact(slices.Sorted(slices.Values(labels))))
	what := fmt.Sprintf("%d labels in %d classes", len(labels), len(classes))
	if err := par.ClaimDefault(what, par.MatrixBytes(len(labels), len(classes))); err != nil {
		return nil, nil, err
	}
	y = mat.NewDense(len(labels), len(classes), slices.Repeat([]float64{-1}, len(labels)*len(classes)))
	for i, label := range labels {
		class, _ := slices.BinarySearch(classes, label)
		y.Set(i, class, 1)
	}
	return y, classes, nil
}

// Classify returns the class of each row's largest score, the first of equals. scores has a
// column for each class.
func Classify(scores mat.Matrix, classes []int) ([]int, error) {
	if len(classes) == 0 {
		return nil, fmt.Errorf("%w: classes is empty", ErrShape)
	}
	highest := func(row []float64) float64 { return float64(floats.MaxIdx(row)) }
	best, err := linear.Map("scores", scores, len(classes), highest)
	if err != nil {
		return nil, err
	}
	labels := make([]int, best.Len())
	for i := range labels {
		labels[i] = classes[int(best.AtVec(i))]
	}
	return labels, nil
}
