package ridge

import (
	"cmp"
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/smoother"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// sweeps is the route for a linear or cubic spline in one dimension, with only the trend that the spline
// requires. It uses the two-filter (forward and backward Kalman) smoother. It never computes a kernel value,
// and the fit predicts by piecewise polynomials.
type sweeps struct{}

func (sweeps) estimate(_ context.Context, s shape, _ float64) (cost, bool) {
	return cost{bytes: smoother.Bytes(s.rows, s.needs.Targets*(1+s.needs.Ridges))}, s.isOnLine()
}

func (s shape) isOnLine() bool {
	power := s.kernel.Power()
	return s.cols == 1 && s.kernel.Maps == nil && (power == 1 || power == 3) && s.options.Degree == power/2
}

func (sweeps) solve(ctx context.Context, p *problem) (candidate, error) {
	weights := vec.Generate(p.rows, func(i int) float64 { return p.Root(i) * p.Root(i) })
	line := smoother.New(p.kernel.Power() == 3, p.basis.Rows().Transposed().Data, weights, p.options.Ridge)
	inverse := onLine{system: p.System, line: line, uncertainty: sync.OnceValue(line.Uncertainty)}
	f := &Factor{system: p.System, rank: p.rows}
	if p.options.Ridge == 0 {
		f.rank = len(line.Knots)
	}
	var c candidate
	err := par.Job{Tasks: 2, Flops: 1e3 * float64(p.rows)}.Each(ctx, func(task int) (err error) {
		if task == 0 {
			inverse.plainLogDet, f.condition = line.Determinant(ctx)
		} else if p.targets.count() > 0 {
			c, err = onLine{system: p.System, line: line}.solve(
				par.WithWorkers(ctx, max(par.Workers(ctx)-1, 1)), p.targets)
		}
		return err
	})
	f.inverse, c.Rank, c.condition, c.factor = inverse, f.rank, f.condition, f
	return c, cmp.Or(ctx.Err(), err)
}

// onLine implements inverse with the smoother.
type onLine struct {
	system      System
	line        *smoother.Smoother
	plainLogDet float64
	uncertainty func() func(x float64) (variance, gain float64) // prepared on first use
}

func (f onLine) unweighted(weighted []float64) []float64 {
	return vec.Generate(len(weighted), func(i int) float64 { return weighted[i] / f.system.Root(i) })
}

func (f onLine) solve(ctx context.Context, t targets) (candidate, error) {
	s, knots, ridge := f.system, f.line.Knots, f.system.options.Ridge
	c := candidate{
		coef: tile.New[float64](t.count(), s.rows), trend: t.trend.Clone(), energies: make([]float64, t.count()),
		norms:  make([]float64, t.count()),
		pieces: &smoother.Pieces{Knots: knots, Values: tile.New[float64](t.count(), len(knots))},
	}
	if f.line.Cubic {
		c.pieces.Slopes = tile.New[float64](t.count(), len(knots))
	}
	misfit := t.scaled.Clone()
	err := par.Job{Tasks: t.count(), Flops: 1e3 * float64(s.rows*t.count())}.Each(ctx, func(i int) error {
		found, coef := f.line.Solve(ctx, f.unweighted(t.scaled.Row(i))), c.coef.Row(i)
		copy(coef, f.unweighted(found.Coef))
		c.energies[i], c.norms[i] = found.Energy, math.Sqrt(max(found.Energy-ridge*simd.Dot(coef, coef), 0))
		floats.Sub(misfit.Row(i), s.Weigh(tile.Vector(found.Fitted)).Data)
		f.setPieces(c, i, found)
		return nil
	})
	c.rest, c.Fit = s.demand().Measure(misfit, c.coef, t.lengths)
	c.Floor = 8 * scalar.Epsilon
	return c, err
}

// setPieces sets one target's piecewise polynomials, adding back the trend that was subtracted from the
// target. It then replaces c.trend by the polynomial part of the spline's radial form, Σ aᵢ·k(x, xᵢ) + trend.
func (f onLine) setPieces(c candidate, target int, found smoother.Solution) {
	trend, values := c.trend.Row(target), c.pieces.Values.Row(target)
	if copy(values, found.Values); !f.line.Cubic {
		floats.AddConst(trend[0], values)
		trend[0], _ = c.pieces.Trend(target, 0)
		return
	}
	centre, scale := f.system.span.Centre[0], f.system.span.Scale[0]
	for k, knot := range c.pieces.Knots {
		values[k] += trend[0] + trend[1]*((knot-centre)/scale)
		c.pieces.Slopes.Row(target)[k] = found.Slopes[k] + trend[1]/scale
	}
	value, slope := c.pieces.Trend(target, centre)
	trend[0], trend[1] = value, slope*scale
}

func (f onLine) leaveOneOut(ctx context.Context, t targets) (tile.Dense, error) {
	misses := t.scaled.Clone()
	if f.system.ties != nil {
		misses.Add(1, t.contrasts)
	}
	return misses, par.Job{
		Tasks: t.count(), Flops: 1e3 * float64(misses.Rows*misses.Cols),
	}.Each(ctx, func(i int) error {
		predictions := f.line.LeaveOneOut(ctx, f.unweighted(misses.Row(i)))
		floats.Sub(misses.Row(i), f.system.Weigh(tile.Vector(predictions)).Data)
		return nil
	})
}

func (f onLine) variance() (kern.Span, kern.Pass) {
	return f.atEachRow(func(variance, _ float64) float64 { return variance })
}

func (f onLine) noiseGain() (kern.Span, kern.Pass) {
	return f.atEachRow(func(_, gain float64) float64 { return gain })
}

func (f onLine) atEachRow(choose func(variance, gain float64) float64) (kern.Span, kern.Pass) {
	return f.system.whole, kern.Pass{Fill: func(_ context.Context, dst tile.Dense, batch kern.Batch) error {
		at := f.uncertainty()
		for i := range dst.Rows {
			dst.Row(i)[0] = choose(at(batch.Rows.Row(i)[0]))
		}
		return nil
	}}
}

// logDet converts the smoother's log-determinant, which is that of the one-step prediction errors, to the
// log-determinant for orthonormal contrasts of the weighted rows.
func (f onLine) logDet() float64 {
	s, logDet := f.system, f.plainLogDet-f.system.span.LogDet
	if f.line.Cubic {
		logDet += 2 * math.Log((f.line.Knots[1]-f.line.Knots[0])/s.span.Scale[0])
	}
	for _, root := range s.Roots {
		logDet += 2 * math.Log(root)
	}
	return logDet
}

// byPieces evaluates the functions at(0, ·) to at(cols−1, ·) at each row of x, which has one column.
func (f Fit) byPieces(
	ctx context.Context, x mat.Matrix, stage string, cols int, at func(col int, x float64) float64,
) (tile.Dense, error) {
	fill := func(ctx context.Context, dst tile.Dense, batch kern.Batch) error {
		const band = 480
		job := par.Job{Tasks: tile.Count(dst.Rows, band), Flops: 4e3 * float64(dst.Rows*cols)}
		return job.Each(ctx, func(task int) error {
			for i := task * band; i < min((task+1)*band, dst.Rows); i++ {
				for j := range dst.Cols {
					dst.Row(i)[j] = at(j, batch.Rows.Row(i)[0])
				}
			}
			return nil
		})
	}
	result, err := kern.Pass{Stage: stage, Cols: cols, Fill: fill}.Over(ctx, f.Basis, x)
	if err != nil {
		return tile.Dense{}, err
	}
	return result, input.FiniteResult("the spline", result)
}
