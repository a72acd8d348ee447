package program

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

// The normal matrix of the rows loses a small column beside a timestamp. So a careful
// attempt solves Newton's system as a problem of least norm on [Z·√D, √E], which a pivoted
// QR does whatever the sizes of the columns.

// wantsQR is false where Z is so tall that a QR would cost far more than the normal matrix
// of the columns, which does not mind their sizes.
func (p *program) wantsQR(z tile.Dense) bool { return p.careful && z.Rows <= max(3*z.Cols, 300) }

func (s *newton) prepareQR() error {
	n, width := s.z.Rows, s.z.Rows+s.z.Cols
	if err := s.p.claim(par.MatrixBytes(n, width) + qr.Bytes(s.p.ctx, n, width)); err != nil {
		return err
	}
	s.wide, s.byRows = tile.New[float64](n, width).Copy(s.z), true
	for i := range n {
		s.wide.Row(i)[s.z.Cols+i] = 1
	}
	return nil
}

func (s *newton) factoriseQR() (err error) {
	weights := slices.Concat(s.d, s.e)
	for j, square := range weights {
		weights[j] = math.Sqrt(square)
	}
	s.factor, err = qr.New(s.p.ctx, qr.Problem{X: s.wide, Weights: weights})
	return err
}

func (s *newton) solveByQR(shift, rest, dw []float64) error {
	floats.Sub(rest, tile.MulVec(s.p.ctx, make([]float64, s.z.Rows), s.z, shift))
	fit, err := s.factor.Refined(s.p.ctx, rest)
	if err != nil {
		return err
	}
	floats.Add(shift, fit.Coef[:s.z.Cols])
	floats.DivTo(dw, fit.Coef[:s.z.Cols], s.d)
	dual, err := s.factor.Dual(s.p.ctx, fit)
	copy(rest, dual)
	return err
}

// independentRows returns some rows of x that span them all.
func (p Problem) independentRows(ctx context.Context, x tile.Dense) ([]int, error) {
	if err := p.grow(ctx, par.MatrixBytes(x.Rows, x.Cols)+qr.Bytes(ctx, x.Cols, x.Rows)); err != nil {
		return nil, err
	}
	levelled := x.Transposed()
	for j := range levelled.Rows {
		floats.Scale(reciprocal(floats.Norm(levelled.Row(j), math.Inf(1))), levelled.Row(j))
	}
	factor, err := qr.New(ctx, qr.Problem{X: levelled})
	if err != nil {
		return nil, err
	}
	return factor.Independent(), nil
}

// narrowed returns a stand-in above q = 2, given some weights that meet the constraints. A
// column far larger than they need has a weight that the norm does not feel, and that
// leaves the interior point too much room. So it gets a norm of its own, still far too wide.
func (p Problem) narrowed(ctx context.Context, weights []float64) (standIn Problem, ok bool) {
	const spare = 1e3
	if p.order() <= 2 || len(weights) == 0 {
		return p, false
	}
	least, sizes := columnRanges(ctx, p.X)
	needed := 0.0
	for j, most := range sizes {
		sizes[j] = max(most, -least[j])
		if p.Intercept {
			sizes[j] = most - least[j]
		}
		needed = max(needed, math.Abs(weights[j])*sizes[j]/p.guess)
	}
	p.costs = filled(len(sizes), 1)
	for j, size := range sizes {
		if share := spare * needed / size; share < 0.1 {
			p.costs[j], ok = share, true
		}
	}
	return p, ok
}
