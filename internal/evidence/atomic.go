package evidence

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
)

// An Atomic program minimises an atomic norm: the least total weight with which the solution can be written
// as a sum of atoms. The atoms, such as matrices of rank one or the units of a network, are too many to list.
// The program requires the measurements to equal Y, or with a Penalty it minimises
// ½‖measurements − Y‖² + Penalty·norm.
type Atomic struct {
	Y            []float64
	Penalty, Tol float64
}

// Measure returns the relative duality gap and residual of an answer. The dual must be feasible: no atom's
// measurements may have an inner product above 1 with it. An interpolant meets its constraints only up to its
// residual, so its norm may be slightly below the dual bound.
func (p Atomic) Measure(norm float64, fitted, dual []float64) (gap, residual float64) {
	miss := floats.Distance(fitted, p.Y, 2)
	upper, lower := norm, simd.Dot(p.Y, dual)
	if p.Penalty > 0 {
		upper, lower = upper+miss/p.Penalty*miss/2, lower-p.Penalty*simd.Dot(dual, dual)/2
	}
	return Share(math.Abs(upper-lower), max(upper, lower)), Share(miss, floats.Norm(p.Y, 2))
}

// Error returns the figure that must be at most Tol for an answer to be accepted.
func (p Atomic) Error(gap, residual float64) float64 {
	if p.Penalty > 0 {
		return gap
	}
	return max(gap, residual)
}

// Refusal returns the error for an answer that is not within Tol after the given number of rounds.
func (p Atomic) Refusal(gap, residual float64, rounds int) error {
	return fmt.Errorf("%w: after %d rounds the relative duality gap is %.3g and the residual %.3g, with Tol = %g; "+
		"raise Tol or the Penalty", errs.ErrNoConvergence, rounds, gap, residual, p.Tol)
}
