// Package linear fits least squares and ridge regression, and applies the weights of any linear
// model to new rows.
package linear

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Apply returns xᵀθ + intercept for each row of x.
func Apply(weights []float64, intercept float64, x mat.Matrix) (*mat.VecDense, error) {
	if weights == nil {
		return nil, errs.ErrZeroValue
	}
	return Map("x", x, len(weights), func(row []float64) float64 { return simd.Dot(row, weights) + intercept })
}

// Map returns a prediction for each row of x, which must have the given columns.
func Map(name string, x mat.Matrix, cols int, predict func(row []float64) float64) (*mat.VecDense, error) {
	batch := min(1+(1<<16)/cols, 64)
	rows, err := input.RequireCols(name, x, cols)
	if err != nil {
		return nil, err
	}
	if err := par.ClaimDefault(fmt.Sprintf("a result for %d rows", rows), par.MatrixBytes(rows, 1)); err != nil {
		return nil, err
	}
	values := tile.New[float64](rows, 1)
	for first := 0; first < rows; first += batch {
		block, err := input.BorrowRows(context.Background(), name, x, first, batch)
		if err != nil {
			return nil, err
		}
		for i := range block.Rows {
			values.Data[first+i] = predict(block.Row(i))
		}
	}
	return Checked(values.Data)
}

// Checked returns the predictions as a vector, or an error if any is not finite.
func Checked(values []float64) (*mat.VecDense, error) {
	return input.OrNil(mat.NewVecDense(len(values), values), input.FiniteResult("the prediction", tile.Column(values)))
}

// Signs replaces decision values by the labels ±1, in place. A value of zero gets the label +1.
func Signs(values *mat.VecDense, err error) (*mat.VecDense, error) {
	if err != nil {
		return nil, err
	}
	for i := range values.Len() {
		if values.AtVec(i) < 0 {
			values.SetVec(i, -1)
		} else {
			values.SetVec(i, 1)
		}
	}
	return values, nil
}

// Sparse is a weight vector that stores only its nonzero entries.
type Sparse struct {
	Columns []int // in order
	Values  []float64
}

// NewSparse copies the weights that are not zero.
func NewSparse(weights []float64) (s Sparse) {
	s.Columns = vec.Support(weights)
	for _, j := range s.Columns {
		s.Values = append(s.Values, weights[j])
	}
	return s
}

// Dense returns all p weights.
func (s Sparse) Dense(p int) []float64 {
	weights := make([]float64, p)
	for at, j := range s.Columns {
		weights[j] = s.Values[at]
	}
	return weights
}

// Add adds step to one weight, and returns the weight's old and new values.
func (s *Sparse) Add(column int, step float64) (before, after float64) {
	at, found := slices.BinarySearch(s.Columns, column)
	if !found {
		s.Columns, s.Values = slices.Insert(s.Columns, at, column), slices.Insert(s.Values, at, 0)
	}
	before, after = s.Values[at], s.Values[at]+step
	s.Values[at] = after
	if after == 0 {
		s.Columns, s.Values = slices.Delete(s.Columns, at, at+1), slices.Delete(s.Values, at, at+1)
	}
	return before, after
}
