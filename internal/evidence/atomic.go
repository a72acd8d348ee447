package evidence

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
)

// An Atomic program minimises a norm that is the least total weight of some atoms, which are too many to
// list: matrices of rank one, or the units of a network. It asks for measurements equal to Y, or with
// a Penalty it minimises ½‖measurements − Y‖² + Penalty·norm.
type Atomic struct {
	Y            []float64
	Penalty, Tol float64
}

// Measure returns the relative gap and residual of an answer. No atom may have a product above 1 with the dual.
// An exact fit is feasible only to its residual, so its norm may be just below the bound.
func (p Atomic) Measure(norm float64, fitted, dual []float64) (gap, residual float64) {
	miss := floats.Distance(fitted, p.Y, 2)
	upper, lower := norm, simd.Dot(p.Y, dual)
	if p.Penalty > 0 {
		upper, lower = upper+miss/p.Penalty*miss/2, lower-p.Penalty*simd.Dot(dual, dual)/2
	}
	return Share(math.Abs(upper-lower), max(upper, lower)), Share(miss, floats.Norm(p.Y, 2))
}

// Error returns what must be within Tol.
func (p Atomic) Error(gap, residual float64) float64 {
	if p.Penalty > 0 {
		return gap
	}
	return max(gap, residual)
}

// Refusal is the error for an answer that is not within Tol after so many rounds.
func (p Atomic) Refusal(gap, residual float64, rounds int) error {
	return fmt.Errorf("%w: after %d rounds the relative duality gap is %.3g and the residual %.3g, with Tol = %g; "+
		"raise Tol or the Penalty", errs.ErrNoConvergence, rounds, gap, residual, p.Tol)
}
