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
	if err := p.claim(ctx, c.Held-p.Held); err != nil {
		return c, err
	}
	y, err := contrasts(ctx, tile.Column(p.Y))
	if err != nil {
		return c, err
	}
	// A Y far from zero was rounded when it was stored, by far more than its contrasts show.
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
