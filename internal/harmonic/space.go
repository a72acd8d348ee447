// Package harmonic finds the spectrum of an inner-product kernel on the sphere
// or the hypercube, and the risk that a spectrum predicts. docs/mathematics.md
// has the formulas.
package harmonic

import "math"

// A Space is the sphere of radius √d, or the hypercube {±1}^d. Its polynomials
// in t = ⟨x,z⟩/d, Gegenbauer's or Krawtchouk's, have Pₖ(1) = 1 and
//
//	t·Pₖ = (1 − qₖ)·Pₖ₊₁ + qₖ·Pₖ₋₁.
type Space struct {
	d    float64
	cube bool
}

// Sphere needs d ≥ 3.
func Sphere(d float64) Space { return Space{d, false} }

// Hypercube is the space of d signs.
func Hypercube(d float64) Space { return Space{d, true} }

// down returns qₖ.
func (s Space) down(k int) float64 {
	if s.cube {
		return float64(k) / s.d
	}
	return float64(k) / (2*float64(k) + s.d - 2)
}

// multiplicities returns N₀ to N_last, whole numbers that may overflow.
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
