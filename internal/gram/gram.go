// Package gram computes kernel matrices a block at a time: one matrix product,
// then a vectorised map while the block is in cache.
package gram

import (
	"context"
	"fmt"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Kernel is a way to compute blocks of kernel values.
type Kernel interface {
	// Prepare computes what the kernel needs of the points p. The reference set is the rows of the fit, with
	// which p will be compared. If reference is nil, p is itself prepared as a reference set.
	Prepare(ctx context.Context, p, reference *Points) error
	// Copies returns how many copies of the rows Prepare may make.
	Copies() int
	filler(ctx context.Context, x, z *Points) tile.Filler
}

// Points is a set of rows. Once prepared, it is immutable.
type Points struct {
	Rows  tile.Dense // as the caller gave them
	Name  string     // the name of the caller's argument, for errors
	First int        // the number of the first row within that argument

	coords tile.Dense // the rows whose inner products the kernel maps
	sizes  []float64  // each row's norm or squared norm, as the kernel needs
	centre []float64
	picked []int // if the rows were picked from a larger set, their indices in it
}

// Coordinates returns the rows whose inner products the kernel maps.
func (p *Points) Coordinates() tile.Dense { return p.coords }

// number returns the caller's number for row i.
func (p *Points) number(i int) int {
	if p.picked != nil {
		i = p.picked[i]
	}
	return p.First + i
}

// Matrix returns the kernel's values between the rows of x and of z. It is
// symmetric if they are the same set.
func Matrix(k Kernel, x, z *Points) tile.Source {
	const mapFlops = 60
	s := tile.Source{Rows: x.Rows.Rows, Cols: z.Rows.Rows, Symmetric: x == z, Flops: 2*float64(x.Rows.Cols) + mapFlops}
	if _, unknown := k.(Pairwise); unknown {
		s.Flops = 0
	}
	s.NewFiller = func(ctx context.Context) tile.Filler { return k.filler(ctx, x, z) }
	s.NewPicker = func(ctx context.Context) tile.Picker { return picker(ctx, k, x, z) }
	return s
}

// A rowMap computes in place v, the kernel's values between row i of one set and the rows from j on of the
// other.
type rowMap func(v []float64, i, j int)

// mapRows applies finish to each row of a block, and checks that the results are finite. In a diagonal block
// of a symmetric matrix, it computes only the lower triangle.
func mapRows(ctx context.Context, x, z *Points, finish rowMap) tile.Filler {
	return func(dst tile.Dense, row, col int) error {
		for i := range dst.Rows {
			v := dst.Row(i)
			if x == z && row == col {
				v = v[:i+1]
			}
			finish(v, row+i, col)
			if done(ctx) {
				return ctx.Err()
			}
			if j := simd.FirstNotFinite(v); j >= 0 {
				return fmt.Errorf("%w: the kernel is %v between row %d of %s and row %d of %s; "+
					"rescale the rows or change the kernel",
					errs.ErrNotFinite, v[j], x.number(row+i), x.Name, z.number(col+j), z.Name)
			}
		}
		return nil
	}
}

// mapProducts is mapRows on the inner products of the coordinates.
func mapProducts(ctx context.Context, x, z *Points, finish rowMap) tile.Filler {
	ops, rows := tile.NewOps[float64](), mapRows(ctx, x, z, finish)
	return func(dst tile.Dense, row, col int) error {
		left, right := x.coords.RowRange(row, dst.Rows), z.coords.RowRange(col, dst.Cols)
		if err := tile.Inner(ctx, ops, dst, left, right, x == z && row == col); err != nil {
			return err
		}
		return rows(dst, row, col)
	}
}

// done is ctx.Err() != nil without a lock, for inner loops.
func done(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	default:
		return false
	}
}

// squaredNorm returns ‖x + sign·z‖², with no cancellation but that of the sum.
func squaredNorm(scratch *tile.Dense, x, z []float64, sign float64) float64 {
	sum := scratch.Reshape(1, len(x)).Data
	copy(sum, x)
	simd.Axpy(sum, z, sign)
	return simd.Dot(sum, sum)
}

// Inner is a kernel that is a function of the inner product. The function replaces each product by the
// kernel's value.
type Inner func(products []float64)

func (Inner) Copies() int { return 0 }

func (Inner) Prepare(_ context.Context, p, _ *Points) error {
	p.coords = p.Rows
	return nil
}

func (k Inner) filler(ctx context.Context, x, z *Points) tile.Filler {
	return mapProducts(ctx, x, z, func(v []float64, _, _ int) { k(v) })
}
