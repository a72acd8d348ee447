package chol

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A scaling scales A + ridge·I to unit diagonal, as S·(A + ridge·I)·S with a diagonal S, one tile at a time.
// A zero on the diagonal stays zero, and its row is scaled like the row with the largest diagonal entry.
type scaling struct {
	a     tile.Lower[float64]
	ridge float64
	scale []float64
	sums  tile.Dense // at (j, i), the sum of the magnitudes in row i within tile column j
}

func newScaling(a tile.Lower[float64], ridge float64) (*scaling, error) {
	s := &scaling{a: a, ridge: ridge, scale: make([]float64, a.N), sums: tile.New[float64](a.Tiles(), a.N)}
	largest := math.SmallestNonzeroFloat64
	for i := range s.scale {
		s.scale[i] = *a.At(i, i) + ridge
		switch {
		case s.scale[i] < 0:
			return nil, fmt.Errorf("%w: the Gram matrix has %g on its diagonal, in row %d; use a valid kernel",
				errs.ErrNotPositiveSemidefinite, s.scale[i], i)
		case math.IsInf(s.scale[i], 0):
			return nil, fmt.Errorf("%w: the Gram matrix plus the ridge overflows in row %d; rescale them",
				errs.ErrNotFinite, i)
		}
		largest = max(largest, s.scale[i])
	}
	for i, entry := range s.scale {
		s.scale[i] = 1 / math.Sqrt(cmp.Or(entry, largest))
	}
	return s, nil
}

// scaleTile sets tile (i, j) of dst, which may be A itself.
func scaleTile[T simd.Float](s *scaling, dst tile.Lower[T], i, j int) {
	from, to, kernels := s.a.Tile(i, j), dst.Tile(i, j), simd.For[T]()
	own, across := s.scale[i*dst.Edge:], s.scale[j*dst.Edge:]
	rowSums, colSums := s.sums.Row(j)[i*dst.Edge:], s.sums.Row(i)[j*dst.Edge:]
	for r := range from.Rows {
		row := from.Row(r)
		if i == j {
			to.Row(r)[r] = T(math.Ceil(min(row[r]+s.ridge, 1)))
			if row[r]+s.ridge > 0 {
				rowSums[r]++
			}
			row = row[:r]
		}
		rowSums[r] += kernels.ScaleRow(to.Row(r), row, across, colSums, own[r])
	}
}

// scaleInPlace scales the whole of A.
func (s *scaling) scaleInPlace(ctx context.Context) error {
	job := par.Job{Tasks: tile.Triangle(s.a.Tiles()), Flops: 16 * float64(s.a.N) * float64(s.a.N)}
	return job.Each(ctx, func(task int) error {
		i, j := tile.Position(task, s.a.Tiles())
		scaleTile(s, s.a, i, j)
		return nil
	})
}

// norm returns the 1-norm of the tiles scaled so far.
func (s *scaling) norm() float64 {
	total := make([]float64, s.a.N)
	for j := range s.sums.Rows {
		floats.Add(total, s.sums.Row(j))
	}
	return floats.Max(total)
}
