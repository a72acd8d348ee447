package minnorm

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// applyWeights returns xᵀθ + intercept for each row of x.
func applyWeights(weights []float64, intercept float64, x mat.Matrix) (*mat.VecDense, error) {
	const batch = 64
	if weights == nil {
		return nil, errZeroValue
	}
	rows, err := requireCols("x", x, len(weights))
	if err != nil {
		return nil, err
	}
	if err := par.Claim(context.Background(), fmt.Sprintf("a result for %d rows", rows), floatBytes(rows, 1)); err != nil {
		return nil, err
	}
	values := tile.New[float64](rows, 1)
	for first := 0; first < rows; first += batch {
		block, err := borrowRows("x", x, first, batch)
		if err != nil {
			return nil, err
		}
		for i := range block.Rows {
			values.Data[first+i] = simd.Dot(block.Row(i), weights) + intercept
		}
	}
	if err := finiteResult("the prediction", values); err != nil {
		return nil, err
	}
	return mat.NewVecDense(rows, values.Data), nil
}

// signs turns decisions into labels.
func signs(values *mat.VecDense, err error) (*mat.VecDense, error) {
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

func support(weights []float64) (columns []int) {
	for j, v := range weights {
		if v != 0 {
			columns = append(columns, j)
		}
	}
	return columns
}

func copyVector(v []float64) *mat.VecDense {
	if len(v) == 0 {
		return new(mat.VecDense)
	}
	return mat.NewVecDense(len(v), slices.Clone(v))
}
