package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A flow computes the limit of gradient flow on a diagonal linear network. That limit is the interpolant
// θ = c·sinh(v) for which v = Xᵀα is a combination of the rows. α maximises the dual objective yᵀα − c·Σ
// (cosh(v) − 1).
type flow struct {
	x    tile.Dense
	y, v []float64
	c    float64
}

// DiagonalLimit returns that limit for an initialisation of the given scale, by Newton's method on the dual.
// It uses continuation: c starts large, where the limit is close to the Euclidean interpolant, and falls to
// 2·scale².
func DiagonalLimit(ctx context.Context, scale float64, x tile.Dense, y []float64) ([]float64, error) {
	const tol, onTheWay = 1e-9, 1e-3
	factor, err := qr.New(par.Quiet(ctx), qr.Problem{X: x, Origin: qr.Columns(x)})
	if err != nil {
		return nil, err
	}
	euclidean, err := factor.Fit(ctx, y, tol)
	if err != nil {
		return nil, evidence.Advise(err, x)
	}
	size := floats.Norm(y, 2)
	if miss := floats.Norm(euclidean.Rest, 2); miss > tol*size+4*euclidean.Error {
		return nil, fmt.Errorf("%w: least squares leaves a relative residual of %.3g, so gradient flow cannot "+
			"interpolate y; add columns", errs.ErrNotInterpolable, miss/size)
	}
	f, last := flow{x: x, y: y, v: make([]float64, x.Cols)}, 2*scale*scale
	for stage := 0; stage == 0 || f.c > last; stage++ {
		par.Report(ctx, "scales", stage, 0)
		next := max(f.c/10, last)
		if stage == 0 {
			next = max(simd.Largest(euclidean.Coef), last)
		} else if largest := simd.Largest(f.v); largest > 0 { // the largest weight keeps its size
			floats.Scale(math.Asinh(f.c/next*math.Sinh(largest))/largest, f.v)
		}
		goal := onTheWay
		if f.c = next; next == last {
			goal = tol / 1000
		}
		miss, err := f.newton(par.Quiet(ctx), goal*size)
		if err != nil {
			return nil, evidence.Advise(err, x)
		}
		if !(miss <= max(goal, tol)*size) {
			return nil, evidence.Advise(errs.Imprecise("at a scale of %.3g, rounding leaves a relative residual "+
				"of %.3g; as the scale falls, the limit tends to the MinL1Interpolant",
				math.Sqrt(f.c/2), miss/size), x)
		}
	}
	return f.weights(), nil
}

func (f flow) weights() []float64 {
	return vec.Map(f.v, func(v float64) float64 { return f.c * math.Sinh(v) })
}

// newton runs Newton's method, and returns the norm of the final residual. Each step solves a weighted
// minimum-norm problem, which keeps v a combination of the rows whether or not they are independent.
func (f flow) newton(ctx context.Context, goal float64) (miss float64, _ error) {
	const mostSteps, longest, short = 200, 10, 0.1 // longest and short are limits on a step's change of v
	rest := make([]float64, len(f.y))
	for steps, length := 0, 1.0; ; steps++ {
		before := miss
		if _, err := tile.Residual(ctx, rest, f.x, f.weights(), f.y); err != nil {
			return 0, err
		}
		miss = floats.Norm(rest, 2)
		// The last test detects that rounding has stopped the progress.
		if !(miss > goal) || steps == mostSteps || length < 1e-6 && miss > before/2 {
			return miss, nil
		}
		slopes := vec.Map(f.v, func(v float64) float64 { return f.c * math.Cosh(v) })
		factor, err := qr.New(ctx, qr.Problem{
			X: f.x, Weights: vec.Map(vec.Scaled(1/slices.Max(slopes), slopes), math.Sqrt),
		})
		if err != nil {
			return 0, err
		}
		fit, err := factor.Refined(ctx, rest)
		if err := cmp.Or(err, input.FiniteResult("a step", tile.Vector(fit.Coef))); err != nil {
			return 0, err
		}
		step := floats.DivTo(slopes, fit.Coef, slopes)
		length = simd.Largest(step)
		// A short step always improves the dual, by an amount that rounding would hide, so it is not tested.
		t, promise := min(1, longest/length), simd.Dot(step, fit.Coef)
		for t*length > short && f.shortfall(step, t) > 0.75*t*promise {
			t /= 2
		}
		simd.Axpy(f.v, step, t)
	}
}

// shortfall returns the amount by which the dual's rise over t times the step is less than its linear
// prediction.
func (f flow) shortfall(step []float64, t float64) (sum float64) {
	for j, v := range f.v {
		change := t * step[j]
		sum += f.c*2*math.Sinh(v+change/2)*math.Sinh(change/2) - f.c*change*math.Sinh(v)
	}
	return sum
}
