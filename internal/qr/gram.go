package qr

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// This file answers questions about G = A·Aᵀ + Damping²·I, without forming it.

// Dual returns G⁺y, where G⁺ is the pseudoinverse and s is the solution for y.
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
		// If Damping exceeds a pivot, that entry of z hardly affects θ, so refinement leaves it inaccurate.
		// The value from the residual is kept instead.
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

// LogDet returns log det G, without the contribution of the huge weight on the unpenalised columns. G must
// have full rank.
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

// Condition estimates, from below, the ratio of G's largest eigenvalue to its smallest positive one. It
// leaves out the directions of the unpenalised columns, which are the first pivots.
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

// stretch estimates the largest eigenvalue of a linear map by a few steps of the power method. apply works in
// place.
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

// Graded returns a matrix L with L·Lᵀ = A·Aᵀ, for a problem without damping. Its columns decrease in size as
// the pivots do, and are well conditioned once they are scaled. The directions of the unpenalised columns are
// left out, and if none remain, L is a column of zeros.
func (f *Factor) Graded(ctx context.Context) (tile.Dense, error) {
	if f.hidden {
		return tile.Dense{}, errHidden
	}
	columns := tile.New[float64](max(f.rank-f.free, 1), f.X.Rows)
	for k := f.free; k < f.rank; k++ {
		for i := k; i < f.rank; i++ {
			columns.Row(k - f.free)[i] = f.scale[i] * *f.normal.At(i, k)
		}
	}
	err := f.q.apply(ctx, columns, fromCoordinates)
	for k := 0; k < columns.Rows && f.rowScale != nil; k++ {
		floats.Div(columns.Row(k), f.rowScale)
	}
	return columns.Transposed(), err
}

// FromGraded converts weights on the columns of Graded to coefficients on the columns of X. The map is a
// rotation, so it preserves the norm. Refitting the same values would not, because it would fit their
// rounding errors with large weights on the weakest directions.
func (f *Factor) FromGraded(ctx context.Context, weights []float64) ([]float64, error) {
	z := make([]float64, f.rank)
	copy(z[min(f.free, f.rank):], weights)
	if err := chol.Backward(ctx, f.normal, tile.Vector(z)); err != nil {
		return nil, err
	}
	return vec.Product(tile.MulVec(ctx, make([]float64, f.X.Cols), f.b, z), f.Weights), nil
}
