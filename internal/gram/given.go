package gram

import (
	"context"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/tile"
)

// Pairwise is a kernel that can only be called on one pair at a time.
type Pairwise func(x, z []float64) float64

func (Pairwise) Copies() int                                   { return 0 }
func (Pairwise) Prepare(_ context.Context, _, _ *Points) error { return nil }

func (k Pairwise) filler(ctx context.Context, x, z *Points) tile.Filler {
	eval := func(i, j int) float64 {
		a, b := x.Rows.Row(i), z.Rows.Row(j)
		return k(a[:len(a):len(a)], b[:len(b):len(b)]) // an append must not reach the next row
	}
	fill := mapRows(ctx, x, z, func(v []float64, i, j int) {
		for at := 0; at < len(v) && !done(ctx); at++ {
			v[at] = eval(i, j+at)
		}
	})
	step := 1
	if x.Rows.Rows > checkedWhole {
		step = checkedOneIn
	}
	mirrored := func(i, j int, value float64) error {
		if mirror := eval(j, i); mirror != value {
			return checkSymmetry(i, j, value, mirror, eval(i, i), eval(j, j))
		}
		return nil
	}
	return func(dst tile.Dense, row, col int) error {
		if err := fill(dst, row, col); err != nil || x != z {
			return err
		}
		for i := row; i < row+dst.Rows; i++ {
			values := dst.Row(i - row)[:min(dst.Cols, i-col)]
			// The offset of the first checked entry changes with i at a different rate from the diagonal, so
			// that the sample covers every row, every column and every lag i − j.
			for at := len(values) - 1 - 3*i%step; at >= 0 && !done(ctx); at -= step {
				if err := mirrored(i, col+at, values[at]); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	}
}

// A Pairwise kernel is evaluated on the lower triangle, and checked for symmetry against the upper one. Up to
// checkedWhole rows every pair is checked, and beyond that one pair in checkedOneIn.
const checkedWhole, checkedOneIn = 500, 47

// Precomputed is the kernel whose rows are already its values against the
// reference set.
type Precomputed struct{}

func (Precomputed) Copies() int { return 0 }

func (Precomputed) Prepare(ctx context.Context, p, reference *Points) error {
	if reference != nil {
		return nil
	}
	k := p.Rows
	if k.Rows != k.Cols {
		return fmt.Errorf("%w: %s is %d×%d; with PrecomputedKernel it must be the square Gram matrix",
			errs.ErrShape, p.Name, k.Rows, k.Cols)
	}
	const band = 64 // so that the transposed entries stay in cache
	for first := 0; first < k.Cols; first += band {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := first; i < k.Rows; i++ {
			row := k.Row(i)
			for j := first; j < min(first+band, i); j++ {
				if mirror := k.Row(j); row[j] != mirror[i] {
					if err := checkSymmetry(i, j, row[j], mirror[i], row[i], mirror[j]); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func (Precomputed) filler(ctx context.Context, x, _ *Points) tile.Filler {
	return tile.Held(x.Rows, false).NewFiller(ctx)
}

// checkSymmetry returns an error if k(i,j) and k(j,i) differ by more than rounding in another order could
// explain.
func checkSymmetry(i, j int, kij, kji, kii, kjj float64) error {
	const rounding = 1e-10
	if math.Abs(kij-kji) <= rounding*max(math.Abs(kij), math.Sqrt(math.Abs(kii))*math.Sqrt(math.Abs(kjj))) {
		return nil
	}
	return fmt.Errorf("%w: the Gram matrix has %v in row %d, column %d, but %v across the diagonal; "+
		"make the kernel symmetric", errs.ErrNotPositiveSemidefinite, kij, i, j, kji)
}
