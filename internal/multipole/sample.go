package multipole

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Direct is one sum over every source, with no approximation, and rounded only at the end.
type Direct struct {
	Sum float64
	// Length and Size are the 2-norm and the 1-norm of the sum's terms. Rounding the kernel's values causes
	// an error of about ε·Length, and at most ε·Size.
	Length, Size float64
	RowSize      float64 // the 1-norm of the kernel's values
}

// Sample returns the direct sums at a few of the points, for each row of coefficients.
func Sample(ctx context.Context, k gram.Profile, points tile.Dense, at []int, coef tile.Dense) ([][]Direct, error) {
	sums := make([][]Direct, coef.Rows)
	for t := range sums {
		sums[t] = make([]Direct, len(at))
	}
	return sums, par.Job{Tasks: len(at)}.Run(ctx, func(*par.Worker) par.Task {
		values, terms := make([]float64, points.Rows), make([]float64, points.Rows)
		return func(i int) error {
			for part := range (span{0, points.Rows}).pieces(blockSide) {
				for j := part.first; j < part.end; j++ {
					values[j] = gram.SquaredDistance(points.Row(at[i]), points.Row(j))
				}
				k.Values(values[part.first:part.end], terms[:part.size()])
			}
			for t := range sums {
				simd.Multiply(terms, values, coef.Row(t))
				sums[t][i] = Direct{
					Sum:    -simd.Remainder(0, values, coef.Row(t)),
					Length: floats.Norm(terms, 2), Size: floats.Norm(terms, 1), RowSize: floats.Norm(values, 1),
				}
			}
			return nil
		}
	})
}
