// Package refine is the loop of iterative refinement.
package refine

import "iter"

// Usual is more steps than a refinement that works will need.
const Usual = 12

// Steps runs iterative refinement for at most limit steps. Each step calls correction, which computes a
// correction from the present residual and returns its size. The body of the range loop then applies the
// correction, and may break once the size is small enough.
//
// The first correction is always applied. A later one that is not gain times smaller than the
// one before is rounding error, or divergence, and ends the loop without being applied.
func Steps(limit int, gain float64, correction func() float64) iter.Seq[float64] {
	return func(apply func(size float64) bool) {
		for step, last := 0, 0.0; step < limit; step++ {
			size := correction()
			if step > 0 && !(size < last/gain) || !apply(size) {
				return
			}
			last = size
		}
	}
}
