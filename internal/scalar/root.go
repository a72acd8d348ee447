// Package scalar finds roots, and takes expectations over a standard normal.
package scalar

import "math"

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
