// Package convex solves the two problems of the Gaussian min-max theorem, which
// minimise smooth convex functions over an L1 ball.
package convex

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// Shrink is the soft threshold, sign(t)·(|t| − level)₊.
func Shrink(level, t float64) float64 {
	if math.Abs(t) <= level {
		return 0
	}
	return t - math.Copysign(level, t)
}

// Project moves v to the nearest point with ‖v‖₁ ≤ radius.
func Project(v []float64, radius float64) {
	if floats.Norm(v, 1) <= radius {
		return
	}
	// The threshold is measured downwards from the largest entry, so that a radius much smaller than that
	// entry is not lost in rounding.
	largest := simd.Largest(v)
	var depths []float64
	for _, x := range v {
		if depth := largest - math.Abs(x); depth < radius {
			depths = append(depths, depth)
		}
	}
	slices.Sort(depths)
	level := radius
	for i, depth := range depths {
		if depth >= level {
			break
		}
		if i > 0 {
			level += (depth - level) / float64(i+1)
		}
	}
	for i, x := range v {
		v[i] = 0
		if largest-math.Abs(x) < level {
			v[i] = math.Copysign(level-(largest-math.Abs(x)), x)
		}
	}
}

// An Objective returns its value at x, and sets its gradient there.
type Objective func(gradient, x []float64) float64

// Minimise moves x to a minimum of f over the ball ‖x‖₁ ≤ radius, by accelerated projected gradient steps
// with restarts. It returns the value, and the Frank–Wolfe gap, which bounds how far the value is above the
// minimum and is at most tol. floor is a known lower bound on f, and may be −Inf.
func Minimise(
	ctx context.Context, f Objective, x []float64, radius, floor, tol float64,
) (value, gap float64, err error) {
	const maxSteps, betweenReports = 200_000, 64
	n := len(x)
	ahead, next, move := slices.Clone(x), make([]float64, n), make([]float64, n)
	slope, nextSlope := make([]float64, n), make([]float64, n)
	f(slope, ahead)
	rate, run := radius/float64(n)/max(simd.Largest(slope), tol/radius), 0.0
	for step := 0; step < maxSteps && ctx.Err() == nil; step++ {
		if step%betweenReports == 0 {
			par.Report(ctx, "gradient steps", step, 0)
		}
		Project(floats.AddScaledTo(next, ahead, -rate, slope), radius)
		value = f(nextSlope, next)
		gap = min(simd.Dot(nextSlope, next)+radius*simd.Largest(nextSlope), value-floor)
		if gap <= tol {
			copy(x, next)
			return value, max(gap, 0), ctx.Err()
		}
		// The step is tested by a difference of gradients, because a difference of values would lose more
		// digits.
		floats.SubTo(move, next, ahead)
		if rate*(simd.Dot(nextSlope, move)-simd.Dot(slope, move)) > simd.Dot(move, move) {
			rate /= 2
			continue
		}
		floats.SubTo(x, next, x)
		if simd.Dot(move, x) < 0 { // the momentum points uphill
			run = 0
		}
		floats.AddScaledTo(ahead, next, run/(run+3), x)
		copy(x, next)
		f(slope, ahead)
		rate, run = 1.05*rate, run+1
	}
	if ctx.Err() != nil {
		return 0, 0, ctx.Err()
	}
	return 0, 0, fmt.Errorf("%w: after %d steps the value %.6g may still be %.3g above the minimum; "+
		"use more rows, or columns whose variances differ less", errs.ErrNoConvergence, maxSteps, value, gap)
}
