// Package harmonic finds the spectrum of an inner-product kernel on the sphere
// or the hypercube, and the risk that a spectrum predicts. docs/mathematics.md
// has the formulas.
package harmonic

import "math"

// A Space is the sphere of radius √d, or the hypercube {±1}^d. Its orthogonal polynomials Pₖ in t = ⟨x,z⟩/d
// are Gegenbauer's or Krawtchouk's. They are scaled to Pₖ(1) = 1, and satisfy the recurrence
//
//	t·Pₖ = (1 − qₖ)·Pₖ₊₁ + qₖ·Pₖ₋₁.
type Space struct {
	d    float64
	cube bool
}

// Sphere returns the sphere in d ≥ 3 dimensions.
func Sphere(d float64) Space { return Space{d, false} }

// Hypercube returns the space {±1}^d.
func Hypercube(d float64) Space { return Space{d, true} }

// down returns qₖ.
func (s Space) down(k int) float64 {
	if s.cube {
		return float64(k) / s.d
	}
	return float64(k) / (2*float64(k) + s.d - 2)
}

// multiplicities returns N₀ to N_last, where Nₖ is the number of harmonics of degree k. They are whole
// numbers, and may overflow to +Inf.
func (s Space) multiplicities(last int) []float64 {
	counts := []float64{1}
	for k := range last {
		counts = append(counts, math.Round(counts[k]*(1-s.down(k))/s.down(k+1)))
	}
	return counts
}

// MonomialSquare returns E[(x₁⋯xₖ)²].
func (s Space) MonomialSquare(k int) float64 {
	square := 1.0
	for j := 0; j < k && !s.cube; j++ {
		square *= s.d / (s.d + 2*float64(j))
	}
	return square
}
