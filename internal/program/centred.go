package program

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A regression with a free intercept is one without, on n − 1 orthonormal contrasts of the
// rows. Unlike rows less their mean, those are not made dependent.

// contrasts returns the later rows of the reflection that takes the ones to the first axis.
// The first row comes off all the others at the start, which is exact for an offset.
func contrasts(ctx context.Context, x tile.Dense) (tile.Dense, error) {
	c, sum := tile.New[float64](x.Rows-1, x.Cols), make([]float64, x.Cols)
	err := input.EachRow(ctx, c, func(i int) error {
		floats.Add(sum, floats.SubTo(c.Row(i), x.Row(i+1), x.Row(0)))
		return nil
	})
	floats.Scale(contrastShare(x.Rows), sum)
	for i := 0; i < c.Rows && err == nil; i++ {
		floats.Sub(c.Row(i), sum)
	}
	if err != nil {
		return c, err
	}
	return c, input.FiniteResult("a difference of two rows", c)
}

func contrastShare(n int) float64 { return 1 / (float64(n) + math.Sqrt(float64(n))) }

// centred returns the problem on the contrasts. It has two rows or more.
func (p Problem) centred(ctx context.Context) (c Problem, err error) {
	c = p
	c.Intercept, c.Held = false, p.Held+par.MatrixBytes(p.X.Rows, p.X.Cols+1)
	if err := p.grow(ctx, c.Held-p.Held); err != nil {
		return c, err
	}
	y, err := contrasts(ctx, tile.Dense{Rows: len(p.Y), Cols: 1, Data: p.Y, Stride: 1})
	if err != nil {
		return c, err
	}
	c.Y = y.Data
	c.X, err = contrasts(ctx, p.X)
	return c, err
}

func (p Problem) solveCentred(ctx context.Context) (Solution, error) {
	c, err := p.centred(ctx)
	if err != nil {
		return Solution{}, err
	}
	s, err := Solve(ctx, c)
	if err == nil && s.Infeasible { // which the rounding of a y far from zero can make it
		c.Tol = min(8*scalar.Epsilon, p.Tol) * floats.Norm(p.Y, 2) / floats.Norm(c.Y, 2)
		if c.Tol > p.Tol {
			s, err = Solve(ctx, c)
		}
	}
	if err != nil || s.Infeasible {
		return s, err
	}
	return p.uncentre(ctx, s)
}

// uncentre turns a solution on the contrasts into a checked one on the rows.
func (p Problem) uncentre(ctx context.Context, s Solution) (Solution, error) {
	n, sum := p.X.Rows, floats.Sum(s.Dual)
	floats.AddConst(-contrastShare(n)*sum, s.Dual)
	s.Dual = append([]float64{simd.Remainder(0, s.Dual, filled(n-1, 1))}, s.Dual...)
	rest := make([]float64, n)
	for range 2 {
		p.residual(ctx, rest, s)
		s.Intercept += floats.Sum(rest) / float64(n)
	}
	if p.isSoft() {
		err := p.certifySoft(ctx, &s)
		return s, err
	}
	if err := p.checkResidual(ctx, &s); err != nil || s.Norm == 0 {
		return s, err
	}
	err := p.checkGap(ctx, &s)
	return s, err
}
