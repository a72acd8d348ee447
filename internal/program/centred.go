package program

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A regression with a free intercept is equivalent to one without an intercept on n − 1 orthonormal
// contrasts, which are combinations of the rows whose coefficients sum to zero. Subtracting the mean from all
// n rows would instead make them linearly dependent.

// contrasts applies to x the Householder reflection that maps the vector of ones to the first axis, and
// returns all rows but the first. It begins by subtracting the first row from the others, which removes a
// large common offset without rounding error.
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

// centred returns the problem on the contrasts. p must have at least two rows.
func (p Problem) centred(ctx context.Context) (c Problem, err error) {
	c = p
	c.Intercept, c.Held = false, p.Held+par.MatrixBytes(p.X.Rows, p.X.Cols+1)
	if err := p.claim(ctx, c.Held-p.Held); err != nil {
		return c, err
	}
	y, err := contrasts(ctx, tile.Column(p.Y))
	if err != nil {
		return c, err
	}
	// If Y is far from zero, the error from storing it in float64 is large relative to its contrasts.
	c.Y, c.YError = y.Data, min(8*scalar.Epsilon, p.Tol)*floats.Norm(p.Y, 2)
	c.X, err = contrasts(ctx, p.X)
	return c, err
}

// uncentre turns an answer on the contrasts into one on the rows, and has that judged.
func (p Problem) uncentre(ctx context.Context, r evidence.Report) evidence.Report {
	n, dual := p.X.Rows, append([]float64{0}, r.Dual.Alpha...)
	floats.AddConst(-contrastShare(n)*floats.Sum(dual), dual[1:])
	dual[0] = simd.Remainder(0, dual[1:], vec.Ones(n-1))
	intercept, shift := 0.0, 0.0
	correction := func() float64 {
		shift = floats.Sum(p.MeasurePrimal(ctx, r.Weights, intercept).Misses) / float64(n)
		return math.Abs(shift)
	}
	for range refine.Steps(2, 2, correction) {
		intercept += shift
	}
	report := p.polish(ctx, answer{weights: r.Weights, intercept: intercept, dual: dual})
	if report.Verdict != evidence.LargeGap || !p.IsSoft() {
		return report
	}
	r.Dual = p.measureDual(ctx, dual)
	if report = p.JudgeAgainst(report, r); report.Verdict == evidence.LargeGap && p.allowsBackwardError() {
		return p.JudgeBackward(report.Primal, r.Dual)
	}
	return report
}
