// Package scalar finds roots, and takes expectations over a standard normal.
package scalar

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// Epsilon is the gap between 1 and the next float64.
const Epsilon = 0x1p-52

// Root returns where an increasing f crosses zero, to rounding. It walks from
// start in growing steps until the sign changes. If that has not happened
// within [low, high], it returns the end that it reached, and false.
func Root(f func(float64) float64, start, low, high float64) (float64, bool) {
	a, fa := start, f(start)
	for step := math.Copysign(0.25, -fa); fa != 0; step *= 2 {
		b := min(max(a+step, low), high)
		if b == a {
			return a, false
		}
		fb := f(b)
		if (fb < 0) != (fa < 0) {
			return between(f, a, b, fa, fb), true
		}
		a, fa = b, fb
	}
	return a, true
}

// between is Chandrupatla's method: inverse quadratic interpolation where the
// last three points make it safe, and bisection elsewhere.
func between(f func(float64) float64, a, b, fa, fb float64) float64 {
	for t := 0.5; ; {
		x := a + t*(b-a)
		fx := f(x)
		c, fc := a, fa
		if (fx < 0) != (fa < 0) {
			c, fc, b, fb = b, fb, a, fa
		}
		a, fa = x, fx

		best := b
		if math.Abs(fa) < math.Abs(fb) {
			best = a
		}
		least := 0x1p-51 * max(math.Abs(best), 1) / math.Abs(b-a)
		if least >= 0.5 || fa == 0 {
			return best
		}
		t = 0.5
		if xi, phi := (a-b)/(c-b), (fa-fb)/(fc-fb); phi*phi < xi && (1-phi)*(1-phi) < 1-xi {
			t = fa/(fb-fa)*fc/(fb-fc) + (c-a)/(b-a)*fa/(fc-fa)*fb/(fc-fb)
		}
		t = min(max(t, least), 1-least)
	}
}

// Newton solves three equations in three unknowns of about unit scale, and reports whether it converged. It
// damps each step until the following step would be shorter. That test, the natural monotonicity test, does
// not depend on how the equations are scaled.
func Newton(f func(r3.Vec) r3.Vec, x r3.Vec) (r3.Vec, bool) {
	const (
		delta = 1e-6 // the step of the finite differences
		// The error after a step is about delta times the step, so a step below converged leaves full
		// accuracy. A step below nearly is accepted too, if rounding prevents further progress.
		converged, nearly = 1e-9, 1e-7
		longest           = 2
	)
	residual := f(x)
	for range 40 {
		slope := func(along r3.Vec) r3.Vec { return r3.Scale(1/delta, r3.Sub(f(r3.Add(x, along)), residual)) }
		a, b, c := slope(r3.Vec{X: delta}), slope(r3.Vec{Y: delta}), slope(r3.Vec{Z: delta})
		stepFor := func(r r3.Vec) r3.Vec { // by Cramer's rule
			volumes := r3.Vec{X: r3.Dot(r, r3.Cross(b, c)), Y: r3.Dot(r, r3.Cross(c, a)), Z: r3.Dot(r, r3.Cross(a, b))}
			return r3.Scale(-1/r3.Dot(a, r3.Cross(b, c)), volumes)
		}
		step := stepFor(residual)
		length := r3.Norm(step)
		if length <= converged {
			return r3.Add(x, step), true
		}
		for damping := math.Min(1, longest/length); ; damping /= 2 {
			if !(damping > 1e-3) {
				return x, length <= nearly
			}
			next := r3.Add(x, r3.Scale(damping, step))
			if r := f(next); r3.Norm(stepFor(r)) < (1-damping/4)*length {
				x, residual = next, r
				break
			}
		}
	}
	return x, false
}
