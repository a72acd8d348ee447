package scalar

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// Newton solves three equations in three unknowns of about unit scale, and
// reports whether it could. A step is damped until the step after it would be
// shorter, a test that does not depend on the scales of the equations.
func Newton(f func(r3.Vec) r3.Vec, x r3.Vec) (r3.Vec, bool) {
	const (
		delta = 1e-6 // of the differences
		// The error after a step is about delta times the step, so these leave
		// full accuracy; and what rounding allows, if it spoils the next step.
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
