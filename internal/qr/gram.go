package qr

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file answers questions about G = A·Aᵀ + Damping²·I, without forming it.

// Dual returns G⁺y, for the y of a solution.
func (f *Factor) Dual(ctx context.Context, s Solution) ([]float64, error) {
	dual := make([]float64, f.X.Rows)
	if f.Damping > 0 && f.rank < len(dual) {
		copy(dual, s.Rest)
		if err := f.toCoordinates(ctx, tile.Vector(dual)); err != nil {
			return nil, err
		}
		for i := range dual {
			dual[i] = dual[i] / f.Damping / f.Damping
		}
	}
	floats.DivTo(dual[:f.rank], s.z, f.scale)
	return dual, f.fromCoordinates(ctx, tile.Vector(dual))
}

func (f *Factor) fromCoordinates(ctx context.Context, x tile.Dense) error {
	err := f.q.apply(ctx, x, fromCoordinates)
	if f.rowScale != nil {
		tile.ScaleCols(x, f.rowScale)
	}
	return err
}

// Gains sets dst to ‖G⁺A·a‖², for each new row a of A. It is given those of X, and
// overwrites them.
func (f *Factor) Gains(ctx context.Context, dst []float64, rows tile.Dense) error {
	if f.hidden {
		return errHidden
	}
	tile.ScaleCols(rows, f.Weights)
	along := tile.New[float64](rows.Rows, f.rank)
	if err := tile.Mul(ctx, along, 1, rows, f.b); err != nil {
		return err
	}
	if err := chol.Solve(ctx, f.normal, along); err != nil {
		return err
	}
	f.divideByScale(along)
	if f.rowScale != nil {
		if err := f.fromCoordinates(ctx, along); err != nil {
			return err
		}
	}
	for i := range along.Rows {
		dst[i] = simd.Dot(along.Row(i), along.Row(i))
	}
	return nil
}

func (f *Factor) divideByScale(x tile.Dense) {
	for i := range x.Rows {
		floats.Div(x.Row(i), f.scale)
	}
}

// InverseDiagonal returns the diagonal of G⁻¹. G must have full rank.
func (f *Factor) InverseDiagonal(ctx context.Context) ([]float64, error) {
	n := f.X.Rows
	diagonal, band := make([]float64, 0, n), min(n, tile.Edge(ctx, n))
	var units tile.Dense
	for first := 0; first < n; first += band {
		units.Reshape(min(band, n-first), n).Zero()
		for i := range units.Rows {
			units.Row(i)[first+i] = 1
		}
		if err := f.toCoordinates(ctx, units); err != nil {
			return nil, err
		}
		spanned := units.ColRange(0, f.rank)
		f.divideByScale(spanned)
		if err := chol.Forward(ctx, f.normal, spanned); err != nil {
			return nil, err
		}
		for i := range units.Rows {
			row := units.Row(i)
			for k := f.rank; k < n; k++ {
				row[k] /= f.Damping
			}
			diagonal = append(diagonal, simd.Dot(row, row))
		}
	}
	return diagonal, nil
}
