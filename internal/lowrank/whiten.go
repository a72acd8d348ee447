package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// whitened returns an equivalent problem whose measurement matrices are orthonormal. The method's speed then
// does not depend on how the caller's measurements are scaled or correlated, and dependent ones are detected.
func (p problem) whitened(ctx context.Context, x tile.Dense) (problem, error) {
	levelled := x.Transposed()
	scales := vec.Generate(x.Rows, func(i int) float64 { return vec.UnitScale(simd.Largest(x.Row(i))) })
	tile.ScaleCols(levelled, scales)
	factor, err := qr.New(ctx, qr.Problem{X: levelled})
	if err != nil {
		return p, err
	}
	basis, targets, err := factor.Orthonormal(ctx, vec.Product(p.Y, scales))
	if err != nil {
		return p, err
	}
	reached := tile.MulVec(ctx, make([]float64, x.Rows), x, tile.MulVecT(ctx, make([]float64, x.Cols), basis, targets))
	if residual := floats.Distance(reached, p.Y, 2) / floats.Norm(p.Y, 2); !(residual <= p.Tol) {
		return p, cmp.Or(ctx.Err(), fmt.Errorf("%w: the measurements contradict each other, leaving a relative "+
			"residual of %.3g, above Tol = %g; set a Penalty", errs.ErrNotInterpolable, residual, p.Tol))
	}
	rows, cols := p.a.dims()
	white := p
	white.a, white.Y, white.callers = newSensing(rows, cols, basis), targets, &p
	white.restore = func(ctx context.Context, dual []float64) ([]float64, error) {
		fit, err := factor.Refined(ctx, tile.MulVecT(ctx, make([]float64, x.Cols), basis, dual))
		if err != nil {
			return nil, err
		}
		return vec.Product(fit.Coef, scales), nil
	}
	return white, nil
}

// onPrincipalAxes is the counterpart of whitened for a problem with a Penalty. Each orthonormal measurement
// gets its own slack. That needs a singular value decomposition, so the problem is returned unchanged if the
// largest singular value is not much above what Gaussian measurements would have.
func (p problem) onPrincipalAxes(ctx context.Context, x tile.Dense) (problem, error) {
	const even = 10
	values := make([]float64, x.Rows)
	top, err := chol.LargestEigenvalue(par.Quiet(ctx), x.Cols, func(v []float64) error {
		tile.MulVecT(ctx, v, x, tile.MulVec(ctx, values, x, v))
		return nil
	})
	squares := vec.Generate(x.Rows, func(i int) float64 { return simd.Dot(x.Row(i), x.Row(i)) })
	slices.Sort(squares)
	ofGaussian := squares[x.Rows/2] * math.Pow(1+math.Sqrt(float64(x.Rows)/float64(x.Cols)), 2)
	var svd mat.SVD
	if err != nil || top <= even*ofGaussian && x.Rows > 2*even || !svd.Factorize(input.Adopt(x), mat.SVDThin) {
		return p, err
	}
	singular := svd.Values(nil)
	singular = singular[:len(vec.Where(singular, func(value float64) bool { return value > 1e-14*singular[0] }))]
	if len(singular) == 0 {
		return p, nil
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	left := tile.Dense(u.RawMatrix()).ColRange(0, len(singular)).Transposed()
	beyond := slices.Clone(p.Y) // the part of Y that no matrix can fit
	rows, cols := p.a.dims()
	white := p
	white.a = newSensing(rows, cols, tile.Dense(v.RawMatrix()).ColRange(0, len(singular)).Transposed())
	white.Y, white.callers = projectOff(ctx, left, beyond), &p
	if floats.Div(white.Y, singular); len(singular) == x.Rows {
		clear(beyond)
	}
	white.slack = vec.Map(singular, func(value float64) float64 { return p.Penalty / value / value })
	white.restore = func(ctx context.Context, dual []float64) ([]float64, error) {
		restored := tile.MulVecT(ctx, make([]float64, x.Rows), left,
			floats.DivTo(make([]float64, len(dual)), dual, singular))
		return floats.AddScaledTo(restored, restored, 1/p.Penalty, beyond), nil
	}
	return white, nil
}
