package chol

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// equilibrate adds ridge to A's diagonal and scales the sum to unit diagonal,
// as S·A·S. It returns S and the 1-norm of the result. A zero on the diagonal
// stays zero, and its row is measured against the largest.
func equilibrate(ctx context.Context, a tile.Lower[float64], ridge float64) (scale []float64, norm float64, err error) {
	scale = make([]float64, a.N)
	largest := math.SmallestNonzeroFloat64
	for i := range scale {
		entry := a.At(i, i)
		switch *entry += ridge; {
		case *entry < 0:
			return nil, 0, fmt.Errorf("%w: the Gram matrix has %g on its diagonal, in row %d; use a valid kernel",
				errs.ErrNotPositiveSemidefinite, *entry, i)
		case math.IsInf(*entry, 0):
			return nil, 0, fmt.Errorf("%w: the Gram matrix plus the ridge overflows in row %d; rescale them", errs.ErrNotFinite, i)
		}
		largest = max(largest, *entry)
	}
	for i := range scale {
		scale[i] = 1 / math.Sqrt(cmp.Or(*a.At(i, i), largest))
	}

	// Each tile column has row sums of its own, which are added in order.
	sums := tile.New[float64](a.Tiles(), a.N)
	job := par.Job{Tasks: a.Tiles(), Flops: 16 * float64(a.N) * float64(a.N)}
	err = job.Each(ctx, func(j int) error {
		column, scale, sums := a.Column(j), scale[j*a.Edge:], sums.Row(j)[j*a.Edge:]
		for i := range column.Rows {
			row := column.Row(i)
			sums[i] += scaleRow(row[:min(i, len(row))], scale[i], scale, sums)
			if i < len(row) && row[i] > 0 {
				row[i] = 1
				sums[i]++
			}
		}
		return nil
	})
	for j := 1; j < sums.Rows; j++ {
		floats.Add(sums.Row(0), sums.Row(j))
	}
	return scale, floats.Max(sums.Row(0)), err
}

// scaleRow scales a row, adds its magnitudes to sums, and returns their total.
func scaleRow(row []float64, own float64, scale, sums []float64) (total float64) {
	scale, sums = scale[:len(row)], sums[:len(row)]
	for j, v := range row {
		v = v * own * scale[j]
		row[j] = v
		sums[j] += math.Abs(v)
		total += math.Abs(v)
	}
	return total
}

// inverseNorm estimates ‖(L·Lᵀ)⁻¹‖₁ from below, by Hager and Higham's method.
func inverseNorm(ctx context.Context, l tile.Lower[float64]) (float64, error) {
	if l.N == 0 {
		return 0, nil
	}
	v, x, signs := make([]float64, l.N), make([]float64, l.N), make([]int, l.N)
	var (
		estimate float64
		request  int
		state    [3]int
	)
	for {
		if estimate, request = (gonum.Implementation{}).Dlacn2(l.N, v, x, signs, estimate, request, &state); request == 0 {
			return estimate, nil
		}
		if err := Solve(ctx, l, tile.Vector(x)); err != nil {
			return 0, err
		}
	}
}
