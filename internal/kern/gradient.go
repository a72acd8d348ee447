package kern

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// Gradient is like Combine, but returns the gradient of one target's combination.
func Gradient(
	ctx context.Context, s Span, coef tile.Dense, added trend.Fit, target int, x mat.Matrix,
) (tile.Dense, error) {
	e := s.entrance()
	var mapped tile.Dense
	fill := func(ctx context.Context, dst tile.Dense, batch Batch) error {
		if err := s.gradient(ctx, mapped.Reshape(dst.Rows, batch.Rows.Cols).Zero(),
			batch, coef.Row(target)); err != nil {
			return err
		}
		pulled, err := e.maps.PullBack(ctx, mapped, batch.Given)
		if dst.Copy(pulled); added.Polynomials != nil {
			added.AddGradient(dst, batch.Given, added.Coef.Row(target))
		}
		return err
	}
	pass := Pass{Stage: "gradient", Cols: e.Cols, Work: 3*max(e.Cols, e.maps.Dims(e.Cols)) + 1, Fill: fill}
	result, err := pass.Over(ctx, s, x)
	if err != nil {
		return tile.Dense{}, err
	}
	return result, input.FiniteResult("the gradient", result)
}

func (b *Basis) gradient(ctx context.Context, dst tile.Dense, batch Batch, coef []float64) error {
	if b.Kernel.Kind.gradient == nil {
		return fmt.Errorf("%w: Gradient needs the formula of a built-in kernel, and this one is precomputed or "+
			"is your own code; use finite differences of Predict", errs.ErrArgument)
	}
	return b.Kernel.Kind.gradient(b.Kernel, dst.Cols)(ctx, dst, batch.Points, b.points, coef)
}

func (f *Features) gradient(ctx context.Context, dst tile.Dense, batch Batch, weights []float64) error {
	return f.slopes(ctx, dst, batch.Points, weights)
}

// ownGradient is the gradient function of a kind whose gram.Kernel implements gram.Differentiable.
func ownGradient(k Kernel, d int) gram.Gradient {
	return k.Kind.blocks(k, d).(gram.Differentiable).Gradient
}

func polynomialGradient(k Kernel, d int) gram.Gradient {
	slope, scale := poly.Derivative(k.Kind.polynomial(k)), 1/float64(d)
	return gram.InnerGradient(scale, func(v []float64) { simd.Polynomial(v, slope, scale) })
}
