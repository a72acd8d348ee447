package qr

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Variances is as Gains for ‖a‖² − (A·a)ᵀG⁺(A·a). That is the least of ‖r‖² + Damping²·‖λ‖²,
// with r = a − Aᵀλ, which is a sum of squares.
func (f *Factor) Variances(ctx context.Context, dst []float64, rows tile.Dense) error {
	along, err := f.explain(ctx, rows)
	if err != nil {
		return err
	}
	given := rows.Clone()
	if err := tile.MulT(ctx, rows, -1, along, f.b); err != nil {
		return err
	}
	f.divideByScale(along)
	for i := 0; i < along.Rows && ctx.Err() == nil; i++ {
		lambda := floats.Norm(along.Row(i), 2)
		length := math.Hypot(f.remainder(rows.Row(i), along.Row(i)), f.Damping*lambda)
		if f.Damping > 0 && !(f.doubt(given.Row(i), lambda) <= evidence.RoughDeviation*length) {
			return evidence.ErrRoughVariance
		}
		dst[i] = length * length
	}
	return ctx.Err()
}

// remainder returns ‖r‖, given Qᵀλ. A huge column's entry is lost in the subtraction, so the
// pivots take theirs from A·r = Damping²·λ instead.
func (f *Factor) remainder(r, lambda []float64) float64 {
	wanted := make([]float64, f.rank)
	for k, scale := range f.scale {
		wanted[k] = f.Damping * (f.Damping / scale) * lambda[k]
	}
	for k := len(f.columns) - 1; k >= 0; k-- {
		j := f.columns[k].index
		if k < f.rank {
			r[j] = wanted[k] / f.b.Row(j)[k]
		}
		simd.Axpy(wanted, f.b.Row(j), -r[j])
	}
	return floats.Norm(r, 2)
}

// doubt estimates the rounding in the root of a variance: that of a, and that of each
// column times ‖λ‖.
func (f *Factor) doubt(a []float64, lambda float64) (length float64) {
	for k, c := range f.columns {
		size := math.Abs(a[c.index]) + c.noise*c.size*lambda
		if k < f.rank {
			size *= f.Damping / f.scale[k]
		}
		length = math.Hypot(length, size)
	}
	return 2 * scalar.Epsilon * length
}
