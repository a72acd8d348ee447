package program

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// This file is all that tells a kernel's space from Euclidean space. In both,
// Z·θ gives the values of θ on the rows. With a kernel, θ holds a coefficient
// for each row of the Problem, and then the intercept.

// combine sets dst to the θ that is a combination of the rows of z, which are
// leading rows of Z. In Euclidean space, that is zᵀ·weights.
func (p *program) combine(dst []float64, z tile.Dense, weights []float64) []float64 {
	if p.Norm != Kernel {
		return tile.MulVecT(p.ctx, dst, z, weights)
	}
	clear(dst)
	for i, row := range p.rows.lines[:z.Rows] {
		dst[row.index] = row.scale * weights[i]
		if p.Intercept {
			dst[p.X.Cols] += z.Row(i)[p.X.Cols] * weights[i]
		}
	}
	return dst
}

// gram is the inner products of the first n rows.
func (p *program) gram(n int) tile.Source {
	if p.Norm != Kernel {
		return tile.Outer(p.z.RowRange(0, n))
	}
	shared := 0.0
	if p.Intercept {
		shared = math.Pow(p.cols.lines[p.X.Cols].scale, 2)
	}
	fill := func(dst tile.Dense, row, col int) error {
		for i := range dst.Rows {
			values, constant := p.z.Row(row+i), shared*p.rows.lines[row+i].scale
			for j := range dst.Row(i) {
				other := &p.rows.lines[col+j]
				dst.Row(i)[j] = (values[other.index] + constant) * other.scale
			}
		}
		return nil
	}
	return tile.Source{
		Rows:      n,
		Cols:      n,
		Symmetric: true,
		Flops:     40,
		NewFiller: func(context.Context) tile.Filler { return fill },
	}
}

// squaredLength returns ‖θ‖² for a θ that is row k less its projection on the
// rows before, or 0 if that is lost in rounding.
func (p *program) squaredLength(theta, alpha []float64, k int) float64 {
	if p.Norm != Kernel {
		if p.flatness(theta, alpha) <= flat {
			return 0
		}
		return simd.Dot(theta, theta)
	}
	if square := simd.Dot(p.z.Row(k), theta); square > 4*scalar.Epsilon*simd.Dot(alpha, alpha) {
		return square
	}
	return 0
}

// flat is the flatness at which rows count as dependent. It is well inside the
// 1e-9 that a certificate is held to.
const flat = 1e-12

// flatness says how nearly the rows cancel in Zᵀα: its largest entry, beside
// what that would be if they did not.
func (p *program) flatness(combination, alpha []float64) (worst float64) {
	for j, w := range combination {
		if size := p.cols.lines[j].size; math.Abs(w) > worst*size && size > 0 {
			worst = math.Abs(w) / size
		}
	}
	return worst / floats.Norm(alpha, 1)
}
