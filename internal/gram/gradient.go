package gram

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Gradient sets each row of dst, which is zero, to the gradient of Σ coef[j]·k(x, zⱼ) at that row of x. The
// kernel must have prepared both x and z. Where a term is not differentiable, it contributes the mean of its
// one-sided derivatives.
type Gradient func(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error

// A Differentiable kernel has a Gradient.
type Differentiable interface {
	Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error
}

// slopes is a Kernel whose blocks hold derivatives of another kernel, on points that the other has prepared.
type slopes struct {
	Kernel
	newFiller func(ctx context.Context, x, z *Points) tile.Filler
}

func (k slopes) filler(ctx context.Context, x, z *Points) tile.Filler { return k.newFiller(ctx, x, z) }

// moments sets dst to Σ coef[j]·s(x, zⱼ)·zⱼ, with zⱼ in prepared coordinates, and returns Σ coef[j]·s(x, zⱼ).
// It takes the rows of z a slab at a time, to avoid holding a second copy of them.
func moments(ctx context.Context, dst tile.Dense, s Kernel, x, z *Points, coef []float64) ([]float64, error) {
	const slab = 20 * 192
	sums := tile.New[float64](dst.Cols+1, dst.Rows)
	var terms tile.Dense
	for first := 0; first < len(coef); first += slab {
		part := z.slab(first, slab)
		terms.Reshape(dst.Cols+1, part.Rows.Rows).CopyTransposed(part.coords)
		tile.ScaleCols(terms.RowRange(0, dst.Cols), coef[first:][:terms.Cols])
		copy(terms.Row(dst.Cols), coef[first:])
		if err := Matrix(s, x, part).Apply(ctx, "", sums, terms); err != nil {
			return nil, err
		}
	}
	dst.CopyTransposed(sums.RowRange(0, dst.Cols))
	return sums.Row(dst.Cols), nil
}

// slab views up to count rows of a prepared set, from first on.
func (p Points) slab(first, count int) *Points {
	p.Rows, p.coords, p.First = p.Rows.RowRange(first, count), p.coords.RowRange(first, count), p.First+first
	if p.sizes != nil {
		p.sizes = p.sizes[first:][:p.Rows.Rows]
	}
	return &p
}

// InnerGradient returns the Gradient of the kernel h(scale·⟨x,z⟩). slope must replace each inner product t by
// h′(scale·t).
func InnerGradient(scale float64, slope Inner) Gradient {
	return func(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
		_, err := moments(ctx, dst, slope, x, z, coef)
		floats.Scale(scale, dst.Data)
		return err
	}
}

// radialGradient computes the Gradient of a function k of the distance r, from the −k′(r)/r that fall gives.
// That function may be steep near zero, so more squared distances are recomputed from the rows than for k
// itself.
func radialGradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64, fall Profile) error {
	nearness := func(norms float64) float64 { return max(fall.nearness(norms), 1.0/256) }
	newFiller := func(ctx context.Context, x, z *Points) tile.Filler {
		var scratch tile.Dense
		return mapSquares(ctx, x, z, nearness, func(v []float64) { fall.Fall(v, scratch.Reshape(1, len(v)).Data) })
	}
	totals, err := moments(ctx, dst, slopes{newFiller: newFiller}, x, z, coef)
	for i, total := range totals {
		simd.Axpy(dst.Row(i), x.coords.Row(i), -total)
	}
	return err
}

// Gradient implements Differentiable.
func (k Distance) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	return radialGradient(ctx, dst, x, z, coef, k)
}

// Gradient implements Differentiable.
func (k Spline) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	return radialGradient(ctx, dst, x, z, coef, k)
}

// FeatureGradient sets dst to the gradient of a combination of the features, at each of the points.
func (k Random) FeatureGradient(ctx context.Context, dst tile.Dense, p *Points, weights []float64) error {
	rows, products := p.Rows.Clone(), tile.New[float64](p.Rows.Rows, k.Hidden.Rows)
	for i := 0; i < rows.Rows && k.centre != nil; i++ {
		floats.Sub(rows.Row(i), k.centre)
	}
	if err := tile.MulT(ctx, products, 1, rows, k.Hidden); err != nil {
		return err
	}
	for i := range products.Rows {
		for j, product := range products.Row(i) {
			slope := step(product)
			if len(k.Phases) > 0 {
				slope = -math.Sin(product + k.Phases[j])
			}
			products.Row(i)[j] = slope * weights[j]
		}
	}
	return tile.Mul(ctx, dst, math.Sqrt(2/float64(k.Hidden.Rows)), products, k.Hidden)
}

// step is the slope of relu.
func step(v float64) float64 {
	if v == 0 {
		return 0.5
	}
	return 0.5 + math.Copysign(0.5, v)
}
