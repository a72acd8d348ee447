package qr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// LeaveOneOut returns the leave-one-out residuals. For each row y of targets and each i, that is yᵢ less its
// prediction by the fit to all rows but i.
//
// The closed form is (G⁻¹y)ᵢ/(G⁻¹)ᵢᵢ, or for least squares residualᵢ/(1 − leverageᵢ). For a row that the
// others can hardly predict, rounding destroys both numerator and denominator, so the model is refitted
// without it.
func (f *Factor) LeaveOneOut(ctx context.Context, targets tile.Dense, tol float64) (tile.Dense, error) {
	const mostFlops = 1e12 // for all refits together
	n, misses := f.X.Rows, tile.New[float64](targets.Rows, targets.Cols)
	diagonal, err := f.inverseDiagonal(ctx)
	if err != nil {
		return misses, err
	}
	weakest, turn := f.complement(), 4*scalar.Epsilon*max(f.Sensitivity(), 1)
	if f.rank == n {
		weakest = slices.Min(f.scale)
	}
	if f.rowScale != nil {
		weakest /= slices.Max(f.rowScale)
	}
	rough := make([]float64, n) // positive for the rows to refit
	if f.blurred || f.Damping > 0 && slices.ContainsFunc(f.columns, func(c column) bool { return c.doubtful }) {
		rough = vec.Ones(n) // a direction that was dropped as rounding error may matter once a row is left out
	}
	for t := range targets.Rows {
		fit, err := f.Fit(ctx, targets.Row(t), tol)
		dual := fit.Rest
		if err == nil && (f.Damping > 0 || f.rank == n) {
			dual, err = f.Dual(ctx, fit)
		}
		if err != nil {
			return misses, err
		}
		size := floats.Norm(targets.Row(t), 2)
		dualError := turn*floats.Norm(dual, 2) + fit.Error/weakest/weakest*math.Min(1, float64(n-f.rank))
		for i, d := range diagonal {
			miss := dual[i] / d
			estimate := dualError/d + 2*math.Abs(miss)*turn/weakest/math.Sqrt(d)
			if misses.Row(t)[i] = miss; !(estimate <= evidence.Usable/100*(math.Abs(miss)+size/math.Sqrt(float64(n)))) {
				rough[i] = 1
			}
		}
	}
	rows := vec.Support(rough)
	if float64(len(rows))*4*float64(n)*float64(f.X.Cols)*float64(f.rank) > mostFlops {
		return misses, evidence.ErrRoughLeaveOneOut
	}
	for _, i := range rows {
		if err := f.refit(par.Quiet(ctx), misses, targets, i, tol); err != nil {
			return misses, err
		}
	}
	return misses, nil
}

// refit sets the leave-one-out residuals of one row, from a new factorisation of the other rows.
func (f *Factor) refit(ctx context.Context, misses, targets tile.Dense, row int, tol float64) error {
	var others []int
	for i := range f.X.Rows {
		if i != row {
			others = append(others, i)
		}
	}
	if others == nil {
		misses.Copy(targets)
		return nil
	}
	rest := f.Problem
	if rest.X = f.X.Gather(others); rest.Origin.Degree > 0 {
		rest.Origin.Rows = rest.Origin.Rows.Gather(others)
	}
	factor, err := New(ctx, rest)
	if err != nil {
		return err
	}
	e, err := factor.explain(ctx, f.X.RowRange(row, 1).Clone())
	for t := 0; t < targets.Rows && err == nil; t++ {
		y := tile.Gather(make([]float64, len(others)), targets.Row(t), others)
		var fit Solution
		if fit, err = factor.Fit(ctx, y, tol); err != nil {
			break
		}
		miss := simd.Remainder(targets.Row(t)[row], f.X.Row(row), fit.Coef)
		estimate := fit.Error*floats.Norm(e.lambda.Row(0), 2) + e.lambdaErrors[0]*floats.Norm(y, 2) +
			scalar.Epsilon*simd.AbsDot(f.X.Row(row), fit.Coef)
		if misses.Row(t)[row] = miss; !evidence.IsClear(math.Abs(miss)+simd.Largest(y), 4*estimate) {
			err = evidence.ErrRoughLeaveOneOut
		}
	}
	return err
}

// complement returns the square root of G's eigenvalue outside the column space, which is Damping. For least
// squares it returns 1, because the factor cancels in the leave-one-out ratio as Damping tends to 0.
func (f *Factor) complement() float64 { return cmp.Or(f.Damping, 1) }

// inverseDiagonal returns the diagonal of G⁻¹, or for least squares 1 − leverage for each row.
func (f *Factor) inverseDiagonal(ctx context.Context) ([]float64, error) {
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
				row[k] /= f.complement()
			}
			diagonal[i] = simd.Dot(row, row)
		}
	}
	return diagonal, nil
}

// bySpan computes that diagonal from only the first rank columns of Q, so its cost is linear in the number of
// rows. It finds a row's part outside their span by subtraction. For the few rows where that would lose
// digits, it leaves a zero for the caller to fill in.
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
			diagonal[i] = simd.Dot(q.Row(i), q.Row(i)) + outside/f.complement()/f.complement()
		}
	}
	return err
}

// whiten transforms each row of x, a vector v of the column space in Q's coordinates, so that its squared
// norm becomes vᵀG⁻¹v.
func (f *Factor) whiten(ctx context.Context, x tile.Dense) error {
	if f.Damping == 0 && f.rank < f.X.Rows {
		x.Zero()
		return nil
	}
	f.divideByScale(x)
	return chol.Forward(ctx, f.normal, x)
}
