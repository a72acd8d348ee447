package qr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Extended returns the problem with unpenalised columns appended, and then with row i multiplied by roots[i].
// The new columns are given as the rows of monomials, and must be the first monomials of Origin. Either
// argument may be empty.
//
// The new columns are made practically unpenalised by a huge weight, which column pivoting handles well.
// Projecting them out instead would leave rounding noise in any column that repeats them, and the solver
// would fit that noise.
func (p Problem) Extended(monomials tile.Dense, roots []float64) Problem {
	const overwhelming = 0x1p100
	if monomials.Rows == 0 && roots == nil {
		return p
	}
	cols := p.X.Cols
	if p.Weights == nil {
		p.Weights = vec.Ones(cols)
	}
	p.free, p.X = monomials.Rows, tile.New[float64](p.X.Rows, cols+monomials.Rows).Copy(p.X)
	p.X.ColRange(cols, p.free).CopyTransposed(monomials)
	largest, weighted := 0.0, make([]float64, cols)
	for i := range p.X.Rows {
		largest = max(largest, simd.Largest(floats.MulTo(weighted, p.X.Row(i)[:cols], p.Weights)))
	}
	for i, root := range roots {
		floats.Scale(root, p.X.Row(i))
	}
	damping := p.Damping
	if roots != nil {
		damping /= floats.Max(roots)
	}
	weight := min(overwhelming*cmp.Or(max(largest, damping), 1), math.MaxFloat64/overwhelming)
	p.Weights = slices.Concat(p.Weights, slices.Repeat([]float64{weight}, p.free))
	p.Rounded = p.Rounded || roots != nil
	p.Origin.Weights = slices.Clone(p.Origin.Weights)
	for j := range min(p.free, len(p.Origin.Weights)) {
		p.Origin.Weights[j] = cmp.Or(p.Origin.Weights[j], 1)
	}
	return p
}

// WithIntercept is Extended by a column of ones, if one is wanted.
func (p Problem) WithIntercept(wanted bool) Problem {
	if !wanted {
		return p
	}
	return p.Extended(tile.Vector(vec.Ones(p.X.Rows)), nil)
}

// Contrasts returns the coordinates of each column of x in an orthonormal basis of the orthogonal complement
// of the factor's column space. It overwrites x.
func (f *Factor) Contrasts(ctx context.Context, x tile.Dense) (tile.Dense, error) {
	for _, b := range f.q {
		if err := b.applyToColumns(ctx, x); err != nil {
			return x, err
		}
	}
	return x.RowRange(f.rank, x.Rows), nil
}

// FromContrasts returns the vector that has those coordinates.
func (f *Factor) FromContrasts(ctx context.Context, contrasts []float64) ([]float64, error) {
	v := make([]float64, f.X.Rows)
	copy(v[f.rank:], contrasts)
	return v, f.q.apply(ctx, tile.Vector(v), fromCoordinates)
}

// Orthonormal turns the equations Xᵀv = b into equivalent ones, rows·v = right, with orthonormal rows. It
// keeps only the equations of the independent columns. The problem must have no Weights.
func (f *Factor) Orthonormal(ctx context.Context, b []float64) (rows tile.Dense, right []float64, err error) {
	rows, right = tile.New[float64](f.rank, f.X.Rows), make([]float64, f.rank)
	for k, c := range f.columns[:f.rank] {
		rows.Row(k)[k], right[k] = 1, b[c.index]/c.unit
	}
	tile.NewOps[float64]().SolveT(tile.Vector(right), f.triangle())
	err = f.q.apply(ctx, rows, fromCoordinates)
	if f.rowScale != nil { // scaled rows imply full rank, so the equations determine v
		right = vec.Product(tile.MulVecT(ctx, make([]float64, f.X.Rows), rows, right), f.rowScale)
		for k := range rows.Zero().Rows {
			rows.Row(k)[k] = 1
		}
	}
	return rows, right, err
}
