package stump

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/linear"
)

// An Ensemble is a constant plus a sum of stumps, which is a step function of each feature.
type Ensemble struct {
	Features int // the number of columns of x
	Constant float64
	Steps    []Steps // sorted by feature
}

// Steps are the stumps of one feature, by rising threshold.
type Steps struct {
	Feature             int
	Thresholds, Weights []float64
	levels              []float64
}

// NewSteps combines the stumps of one feature into a step function.
func NewSteps(feature int, thresholds, weights []float64) Steps {
	return Steps{Feature: feature, Thresholds: thresholds, Weights: weights, levels: levelsOf(weights)}
}

// levelsOf returns the sum of the stumps for a value above none of their thresholds, above
// the first, and so on.
func levelsOf(weights []float64) []float64 {
	levels, above := make([]float64, len(weights)+1), 0.0
	for t, weight := range weights {
		levels[t+1] = levels[t] + weight
	}
	for t, weight := range slices.Backward(weights) {
		above += weight
		levels[t] -= above
	}
	return levels
}

// Ensemble returns the sum of the columns times their weights.
func (m *Matrix) Ensemble(theta linear.Sparse) Ensemble {
	e, columns, weights := Ensemble{Features: len(m.features)}, theta.Columns, theta.Values
	if len(columns) > 0 && columns[0] == 0 {
		e.Constant, columns, weights = weights[0], columns[1:], weights[1:]
	}
	for len(columns) > 0 {
		j, _ := m.locate(columns[0])
		f := &m.features[j]
		count, _ := slices.BinarySearch(columns, f.first+len(f.thresholds))
		thresholds := make([]float64, count)
		for at, column := range columns[:count] {
			thresholds[at] = f.thresholds[column-f.first]
		}
		e.Steps = append(e.Steps, NewSteps(j, thresholds, slices.Clone(weights[:count])))
		columns, weights = columns[count:], weights[count:]
	}
	return e
}

// Decision returns the sum at each row of x.
func (e Ensemble) Decision(x mat.Matrix) (*mat.VecDense, error) {
	if e.Features == 0 {
		return nil, errs.ErrZeroValue
	}
	return linear.Map("x", x, e.Features, func(row []float64) float64 {
		sum := e.Constant
		for i := range e.Steps {
			steps := &e.Steps[i]
			below, _ := slices.BinarySearch(steps.Thresholds, row[steps.Feature])
			sum += steps.levels[below]
		}
		return sum
	})
}
