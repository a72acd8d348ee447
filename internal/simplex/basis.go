package simplex

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A basis is the square submatrix of Z on the tight rows and columns, with its explicit inverse. Row j of the
// inverse corresponds to column j of Z, and column i of the inverse to row i of Z.
type basis struct {
	*scaled.Program
	ctx        context.Context // has progress reports switched off
	rows, cols family
	storage    tile.Dense // holds the inverse, with room to grow
	updates    int        // the number of rank-one updates since the inverse was last recomputed
}

func (b *basis) inverse() tile.Dense { return b.storage.View(0, 0, b.cols.tight, b.rows.tight) }

// reserve makes room for an inverse of the given size.
func (b *basis) reserve(rows, cols int) error {
	if rows <= b.storage.Rows && cols <= b.storage.Cols {
		return nil
	}
	rows, cols = rows+rows/16+16, cols+cols/16+16
	if err := b.Claim(8 * (float64(rows)*float64(cols) + float64(len(b.storage.Data)))); err != nil {
		return err
	}
	b.storage = tile.New[float64](rows, cols).Copy(b.storage)
	return nil
}

// invert builds a basis from as many of the leading columns as are independent on the leading rows. It uses
// blocked Gauss–Jordan elimination in place, with row pivoting: each panel of columns updates the others by
// one matrix product.
func (b *basis) invert(rows, cols int) error {
	const panelWidth = 48
	if err := b.reserve(rows, cols); err != nil {
		return err
	}
	m := b.storage.View(0, 0, rows, cols).Copy(b.Z.View(0, 0, rows, cols))
	var (
		kept              []int
		panel, done, tops tile.Dense
	)
	for first := 0; first < cols && len(kept) < rows; first += panelWidth {
		start, view := len(kept), m.ColRange(first, panelWidth)
		panel.Reshape(view.Cols, rows).CopyTransposed(view)
		var pivoted []int
		for j := range panel.Rows {
			if at := len(kept); at < rows && b.eliminate(m, panel, j, at) {
				kept, pivoted = append(kept, first+j), append(pivoted, j)
			}
		}
		for to, from := range pivoted {
			copy(panel.Row(to), panel.Row(from))
		}
		done.Reshape(rows, len(pivoted)).CopyTransposed(panel.RowRange(0, len(pivoted)))
		pivotRows := m.RowRange(start, len(pivoted))
		tops.Reshape(pivotRows.Rows, cols).Copy(pivotRows)
		pivotRows.Zero()
		if err := tile.Mul(b.ctx, m, 1, done, tops); err != nil {
			return err
		}
		m.ColRange(start, len(pivoted)).Copy(done) // overwrites columns that are no longer needed
	}
	b.cols.bringForward(kept)
	b.rows.tight, b.cols.tight, b.updates = len(kept), len(kept), 0
	return nil
}

// eliminate pivots on column j of a panel, which is held transposed, and moves
// the pivot to row at. It reports false if the column depends on earlier ones.
func (b *basis) eliminate(m, panel tile.Dense, j, at int) bool {
	const dependent = 1e-12
	column, best := panel.Row(j), at
	for i := at; i < len(column); i++ {
		if math.Abs(column[i]) > math.Abs(column[best]) {
			best = i
		}
	}
	pivot := column[best]
	if !(math.Abs(pivot) > dependent*max(1, floats.Norm(column[:at], math.Inf(1)))) {
		return false
	}
	panel.SwapCols(at, best)
	m.SwapRows(at, best)
	b.rows.swap(at, best)
	floats.Scale(-1/pivot, column)
	column[at] = 1 / pivot
	for other := range panel.Rows {
		if row := panel.Row(other); other != j {
			factor := row[at]
			row[at] = 0
			simd.Axpy(row, column, factor)
		}
	}
	return true
}

// solve returns the multipliers of f's tight lines that give the other family's
// tight lines the wanted activities.
func (b *basis) solve(f *family, dst, wanted []float64) []float64 {
	if f == &b.cols {
		return tile.MulVec(b.ctx, dst, b.inverse(), wanted)
	}
	return tile.MulVecT(b.ctx, dst, b.inverse(), wanted)
}

// spread returns the other family's activities, Zθ or Zᵀα, for the given multipliers of f's leading lines.
func (b *basis) spread(f *family, dst, multipliers []float64) []float64 {
	if f == &b.cols {
		return tile.MulVec(b.ctx, dst, b.Z.ColRange(0, len(multipliers)), multipliers)
	}
	return tile.MulVecT(b.ctx, dst, b.Z.RowRange(0, len(multipliers)), multipliers)
}

// entry is Z's entry on line i of f and line j of the other family.
func (b *basis) entry(f *family, i, j int) float64 {
	if f == &b.cols {
		i, j = j, i
	}
	return b.Z.Data[i*b.Z.Stride+j]
}

// exchange updates the inverse for a pivot. Whether the basis grows, shrinks or swaps a line, the update adds
// the rank-one matrix factor·θ·αᵀ, where θ and α are the pivot's two directions. A direction has one more
// entry than the basis if the line just after the basis is entering it.
func (b *basis) exchange(theta, alpha []float64, factor float64) error {
	if err := b.reserve(len(theta), len(alpha)); err != nil {
		return err
	}
	grown := b.storage.View(0, 0, len(theta), len(alpha))
	grown.RowRange(b.cols.tight, 1).Zero()
	grown.ColRange(b.rows.tight, 1).Zero()
	for j, v := range theta {
		simd.Axpy(grown.Row(j), alpha, factor*v)
	}
	b.cols.tight, b.rows.tight = len(theta), len(alpha)
	b.updates++
	return nil
}

// release removes a line from the basis, after exchange has zeroed its row or column of the inverse.
func (b *basis) release(f *family, at int) {
	if f == &b.cols {
		b.inverse().SwapRows(at, f.tight-1)
	} else {
		b.inverse().SwapCols(at, f.tight-1)
	}
	f.tight--
	f.swap(at, f.tight)
}
