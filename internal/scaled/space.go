package scaled

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file holds the operations that differ between a kernel's feature space and Euclidean space. In both,
// Z·θ gives the function's values on the rows. With a kernel, θ holds a coefficient for each row, and then
// the intercept.

// NewGram returns the storage for a Gram matrix. It has a spare column for the intercept, so
// that New can scale it in place.
func NewGram(n int) tile.Dense { return tile.New[float64](n, n+1).ColRange(0, n) }

// Release undoes the scaling and reordering of a Gram matrix. Only Unscale may be called afterwards.
func (p *Program) Release() {
	if !p.Kernel {
		return
	}
	places := make([]int, p.Z.Rows)
	for i, row := range p.Rows.Lines {
		places[row.Index] = i
	}
	p.Rows.BringForward(places)
	for i, row := range p.Rows.Lines {
		floats.Scale(1/row.Scale, p.given.X.Row(i))
		floats.Scale(1/p.Cols.Lines[0].Scale, p.given.X.Row(i))
	}
}

// Combine sets dst to the θ that is a combination of the rows of z, which are leading rows of
// Z. In Euclidean space, that is zᵀ·weights.
func (p *Program) Combine(ctx context.Context, dst []float64, z tile.Dense, weights []float64) []float64 {
	if !p.Kernel {
		return tile.MulVecT(ctx, dst, z, weights)
	}
	clear(dst)
	for i, row := range p.Rows.Lines[:z.Rows] {
		dst[row.Index] = row.Scale * weights[i]
		if p.Intercept {
			dst[p.Weights] += z.Row(i)[p.Weights] * weights[i]
		}
	}
	return dst
}

// Gram returns the inner products of the first n rows.
func (p *Program) Gram(n int) tile.Source {
	if !p.Kernel {
		return tile.Outer(p.Z.RowRange(0, n))
	}
	shared := 0.0
	if p.Intercept {
		shared = math.Pow(p.Cols.Lines[p.Weights].Scale, 2)
	}
	return tile.Gathered(n, func(dst tile.Dense, row, col int) error {
		for i := range dst.Rows {
			values, constant := p.Z.Row(row+i), shared*p.Rows.Lines[row+i].Scale
			for j := range dst.Row(i) {
				other := &p.Rows.Lines[col+j]
				dst.Row(i)[j] = (values[other.Index] + constant) * other.Scale
			}
		}
		return nil
	})
}

// SquaredLength returns ‖θ‖², where θ is row k less its projection on the earlier rows, and α holds the
// coefficients of θ on the rows. It returns 0 if the result cannot be told from rounding error.
func (p *Program) SquaredLength(theta, alpha []float64, k int) float64 {
	if !p.Kernel {
		if p.Flatness(theta, alpha) <= Flat {
			return 0
		}
		return simd.Dot(theta, theta)
	}
	if square := simd.Dot(p.Z.Row(k), theta); square > 4*scalar.Epsilon*simd.Dot(alpha, alpha) {
		return square
	}
	return 0
}

// Flat is the Flatness at or below which rows count as linearly dependent. It is well below the tolerance of
// 1e-9 that a certificate of infeasibility must meet.
const Flat = 1e-12

// Flatness measures how nearly the rows cancel in the combination Zᵀα, and is 0 if they cancel exactly. It is
// the largest entry of the combination, relative to the size that the entry could have without cancellation.
func (p *Program) Flatness(combination, alpha []float64) (worst float64) {
	for j, w := range combination {
		if size := p.Cols.Lines[j].Size; math.Abs(w) > worst*size && size > 0 {
			worst = math.Abs(w) / size
		}
	}
	return worst / floats.Norm(alpha, 1)
}
