package tile

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// The products in this file are summed in twice the working precision.

// Residual sets rest to y − X·coef, rounded only at the end. It returns the norm of the error that ordinary
// summation, or rounding coef, would cause.
func Residual(ctx context.Context, rest []float64, x Dense, coef, y []float64) (float64, error) {
	band, scales := 1+(1<<14)/x.Cols, make([]float64, x.Rows)
	job := par.Job{Tasks: Count(x.Rows, band), Flops: 4 * SweepFlops(x)}
	used, values := sparse(coef)
	err := job.Each(ctx, func(task int) error {
		picked := make([]float64, len(used))
		for i := task * band; i < min((task+1)*band, x.Rows); i++ {
			row := x.Row(i)
			for at, j := range used {
				picked[at] = row[j]
			}
			if used != nil {
				row = picked
			}
			rest[i], scales[i] = simd.Remainder(y[i], row, values), simd.AbsDot(row, values)
		}
		return nil
	})
	return scalar.Epsilon / 2 * floats.Norm(scales, 2), err
}

// sparse returns the indices and values of the non-zero entries of v, if they are at most half of it.
// Otherwise, or if there are none, it returns nil and v.
func sparse(v []float64) (places []int, values []float64) {
	for j, value := range v {
		if value != 0 {
			places, values = append(places, j), append(values, value)
		}
		if len(places) > len(v)/2 {
			break
		}
	}
	if places == nil || len(places) > len(v)/2 {
		return nil, v
	}
	return places, values
}

// Combination returns Xᵀ·weights, rounded only at the end. Under a cancelled context
// it is arbitrary.
func Combination(ctx context.Context, x Dense, weights []float64) []float64 {
	const betweenLooks = 64
	all, band := make([]float64, x.Cols), streamWidth(ctx, x.Cols)
	_ = par.Job{Tasks: Count(x.Cols, band), Flops: 4 * SweepFlops(x)}.Each(ctx, func(task int) error {
		part := x.ColRange(task*band, band)
		sums, lost := all[task*band:][:part.Cols], make([]float64, part.Cols)
		for i, weight := range weights[:x.Rows] {
			if i%betweenLooks == 0 && ctx.Err() != nil {
				break
			}
			if weight != 0 {
				simd.AxpyExactly(sums, lost, part.Row(i), weight)
			}
		}
		floats.Add(sums, lost)
		return ctx.Err()
	})
	return all
}

// SweepFlops returns the number of floating-point operations that take as long as reading m from memory.
func SweepFlops(m Dense) float64 { return 2 * Fetch * float64(m.Rows+1) * float64(m.Cols) }
