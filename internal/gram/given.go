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
	return func(dst tile.Dense, row, col int) error {
		if err := fill(dst, row, col); err != nil || x != z || row != col {
			return err
		}
		// Only the lower triangle is evaluated, so sample the upper one.
		for i := 1; i < dst.Rows && !done(ctx); i++ {
			above, below := dst.Row(i-1), dst.Row(i)
			mirror := eval(row+i-1, row+i)
			if err := checkSymmetry(row+i, row+i-1, below[i-1], mirror, below[i], above[i-1]); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
}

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
	const band = 64 // columns whose mirror images stay in cache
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

// checkSymmetry allows the rounding of a kernel computed in another order.
func checkSymmetry(i, j int, kij, kji, kii, kjj float64) error {
	const rounding = 1e-10
	if math.Abs(kij-kji) <= rounding*max(math.Abs(kij), math.Sqrt(math.Abs(kii))*math.Sqrt(math.Abs(kjj))) {
		return nil
	}
	return fmt.Errorf("%w: the Gram matrix has %v in row %d, column %d, but %v across the diagonal; "+
		"make the kernel symmetric", errs.ErrNotPositiveSemidefinite, kij, i, j, kji)
}
