package qr

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file answers questions about G = A·Aᵀ + Damping²·I, without forming it.

// Dual returns G⁺y, for the y of a solution.
func (f *Factor) Dual(ctx context.Context, s Solution) ([]float64, error) {
	dual := make([]float64, f.X.Rows)
	fromRest := f.Damping > 0 && f.rank < len(dual)
	if fromRest {
		copy(dual, s.Rest)
		if err := f.toCoordinates(ctx, tile.Vector(dual)); err != nil {
			return nil, err
		}
		for i := range dual {
			dual[i] = dual[i] / f.Damping / f.Damping
		}
	}
	for k, z := range s.z {
		// Along a pivot that Damping outweighs, z hardly moves θ, and refinement leaves it rough.
		if !fromRest || f.columns[k].weight() > f.Damping {
			dual[k] = z / f.scale[k]
		}
	}
	return dual, f.fromCoordinates(ctx, tile.Vector(dual))
}

func (f *Factor) fromCoordinates(ctx context.Context, x tile.Dense) error {
	err := f.q.apply(ctx, x, fromCoordinates)
	if f.rowScale != nil {
		tile.ScaleCols(x, f.rowScale)
	}
	return err
}

// Gains sets dst to ‖G⁺A·a‖², for each new row a of A, with each entry first multiplied by its
// root if there are any. It is given the rows of X, and overwrites them.
func (f *Factor) Gains(ctx context.Context, dst []float64, rows tile.Dense, roots []float64) error {
	along, err := f.explain(ctx, rows)
	if err != nil {
		return err
	}
	f.divideByScale(along)
	if f.rowScale != nil || roots != nil {
		along = tile.New[float64](along.Rows, f.X.Rows).Copy(along)
		if err := f.fromCoordinates(ctx, along); err != nil {
			return err
		}
	}
	if roots != nil {
		tile.ScaleCols(along, roots)
	}
	for i := range along.Rows {
		dst[i] = simd.Dot(along.Row(i), along.Row(i))
	}
	return nil
}

// explain turns new rows of X into those of A, and returns each one's S·Qᵀ·G⁺A·a.
func (f *Factor) explain(ctx context.Context, rows tile.Dense) (tile.Dense, error) {
	if f.hidden {
		return tile.Dense{}, errHidden
	}
	tile.ScaleCols(rows, f.Weights)
	along := tile.New[float64](rows.Rows, f.rank)
	if err := tile.Mul(ctx, along, 1, rows, f.b); err != nil {
		return tile.Dense{}, err
	}
	return along, chol.Solve(ctx, f.normal, along)
}

// LogDet returns log det G, less what the free columns' weight adds. G must have full rank.
func (f *Factor) LogDet() float64 {
	half := 0.0
	for k, pivot := range f.normal.Diagonal() {
		half += math.Log(pivot) + math.Log(f.scale[k])
	}
	for _, weight := range f.Weights[f.X.Cols-f.free:] {
		half -= math.Log(weight)
	}
	for _, scale := range f.rowScale {
		half -= math.Log(scale)
	}
	if f.rank < f.X.Rows {
		half += float64(f.X.Rows-f.rank) * math.Log(f.Damping)
	}
	return 2 * half
}

func (f *Factor) divideByScale(x tile.Dense) {
	for i := range x.Rows {
		floats.Div(x.Row(i), f.scale)
	}
}

// InverseDiagonal returns the diagonal of G⁻¹. G must have full rank.
func (f *Factor) InverseDiagonal(ctx context.Context) ([]float64, error) {
	n := f.X.Rows
	diagonal := make([]float64, n)
	if n > 2*f.rank {
		if err := f.bySpan(ctx, diagonal); err != nil {
			return nil, err
		}
	}
	var rest []int
	for i, v := range diagonal {
		if v == 0 {
			rest = append(rest, i)
		}
	}
	var units tile.Dense
	for rows := range slices.Chunk(rest, tile.Edge(ctx, n)) {
		units.Reshape(len(rows), n).Zero()
		for r, i := range rows {
			units.Row(r)[i] = 1
		}
		if err := f.toCoordinates(ctx, units); err != nil {
			return nil, err
		}
		if err := f.whiten(ctx, units.ColRange(0, f.rank)); err != nil {
			return nil, err
		}
		for r, i := range rows {
			row := units.Row(r)
			for k := f.rank; k < n; k++ {
				row[k] /= f.Damping
			}
			diagonal[i] = simd.Dot(row, row)
		}
	}
	return diagonal, nil
}

// bySpan needs only Q's first columns, and so is linear in n. It gets a row's part outside
// their span by subtraction, and leaves a zero for the few rows where that would cancel.
func (f *Factor) bySpan(ctx context.Context, diagonal []float64) error {
	q := tile.New[float64](f.rank, f.X.Rows)
	for k := range f.rank {
		q.Row(k)[k] = 1
	}
	if err := f.fromCoordinates(ctx, q); err != nil {
		return err
	}
	q = q.Transposed()
	for i := range diagonal {
		diagonal[i] = 1 - simd.Dot(q.Row(i), q.Row(i))
	}
	err := f.whiten(ctx, q)
	for i, outside := range diagonal {
		diagonal[i] = 0
		if outside > 0.25 {
			diagonal[i] = simd.Dot(q.Row(i), q.Row(i)) + outside/f.Damping/f.Damping
		}
	}
	return err
}

// whiten gives coordinates in the span the lengths that G⁻¹ measures.
func (f *Factor) whiten(ctx context.Context, x tile.Dense) error {
	f.divideByScale(x)
	return chol.Forward(ctx, f.normal, x)
}

// Condition estimates, from below, the ratio of G's largest eigenvalue to its least above zero.
// The directions of the free columns, which are the first pivots, do not count.
func (f *Factor) Condition(ctx context.Context) (float64, error) {
	if f.rank <= f.free {
		return 1, nil
	}
	unit, wide := slices.Max(f.scale[f.free:]), make([]float64, f.b.Rows)
	scale := floats.ScaleTo(make([]float64, f.rank), 1/unit, f.scale)
	ridge := (f.Damping / unit) * (f.Damping / unit)
	largest, _ := stretch(f.rank, func(v []float64) error {
		clear(v[:f.free])
		tile.MulVecT(ctx, v, f.b, tile.MulVec(ctx, wide, f.b, floats.MulTo(v, v, scale)))
		clear(v[:f.free])
		floats.Mul(v, scale)
		return nil
	})
	if f.Damping > 0 && f.rank < f.X.Rows {
		return min(1+largest/ridge, math.MaxFloat64), ctx.Err()
	}
	inverse, err := stretch(f.rank, func(v []float64) error {
		err := chol.Solve(ctx, f.normal, tile.Vector(floats.DivTo(v, v, scale)))
		floats.Div(v, scale)
		return err
	})
	return max(min((largest+ridge)*inverse, math.MaxFloat64), 1), err
}

// stretch takes a few steps of the power method, on a map that works in place.
func stretch(n int, apply func(v []float64) error) (length float64, err error) {
	v := chol.Probe(n)
	length = floats.Norm(v, 2)
	for step := 0; step < 6 && err == nil && 0 < length && length < math.MaxFloat64; step++ {
		floats.Scale(1/length, v)
		err = apply(v)
		length = floats.Norm(v, 2)
	}
	return length, err
}
