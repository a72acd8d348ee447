// Package linear applies the weights of a linear model to new rows.
package linear

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Apply returns xᵀθ + intercept for each row of x.
func Apply(weights []float64, intercept float64, x mat.Matrix) (*mat.VecDense, error) {
	const batch = 64
	if weights == nil {
		return nil, errs.ErrZeroValue
	}
	rows, err := input.RequireCols("x", x, len(weights))
	if err != nil {
		return nil, err
	}
	if err := par.ClaimDefault(fmt.Sprintf("a result for %d rows", rows), par.MatrixBytes(rows, 1)); err != nil {
		return nil, err
	}
	values := tile.New[float64](rows, 1)
	for first := 0; first < rows; first += batch {
		block, err := input.BorrowRows(context.Background(), "x", x, first, batch)
		if err != nil {
			return nil, err
		}
		for i := range block.Rows {
			values.Data[first+i] = simd.Dot(block.Row(i), weights) + intercept
		}
	}
	if err := input.FiniteResult("the prediction", values); err != nil {
		return nil, err
	}
	return mat.NewVecDense(rows, values.Data), nil
}

// Signs turns decisions into labels, in place. Zero is +1.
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

// Support returns the places of the weights that are not zero.
func Support(weights []float64) (columns []int) {
	for j, v := range weights {
		if v != 0 {
			columns = append(columns, j)
		}
	}
	return columns
}

// Norm returns ‖v‖_q, for 1 ≤ q ≤ ∞. No power in it overflows.
func Norm(v []float64, q float64) float64 {
	if q == 1 || q == 2 {
		return floats.Norm(v, q)
	}
	largest, sum := floats.Norm(v, math.Inf(1)), 0.0
	if largest == 0 || math.IsInf(q, 1) {
		return largest
	}
	for _, entry := range v {
		sum += math.Exp(q * math.Log(math.Abs(entry)/largest))
	}
	return largest * math.Pow(sum, 1/q)
}

// Conjugate returns the order of the dual norm, q/(q − 1).
func Conjugate(q float64) float64 { return 1 + 1/(q-1) }
