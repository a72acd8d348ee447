package evidence

import (
	"math"

	"github.com/minnorm/minnorm/internal/scalar"
)

// Sampled compares a fast matrix–vector product with direct sums, on a sample of the rows. Its fields
// estimate squared norms over all rows.
type Sampled struct{ differences, terms, sizes float64 }

// Add records a sampled row, which represents weight rows. difference is its fast sum less its direct sum,
// and length and size are the 2-norm and the 1-norm of the terms of that sum.
func (s *Sampled) Add(weight, difference, length, size float64) {
	s.differences += weight * difference * difference
	s.terms += weight * length * length
	s.sizes += weight * size * size
}

// OrWorse returns the worse of s and other in each field. other belongs to another target vector, and is
// first made relative to that vector's norm, length.
func (s Sampled) OrWorse(other Sampled, length float64) Sampled {
	worse := func(own, others float64) float64 { return max(own, Share(others, length*length)) }
	return Sampled{worse(s.differences, other.differences), worse(s.terms, other.terms), worse(s.sizes, other.sizes)}
}

// Rounding returns the error in the product that comes from rounding each coefficient. A smaller residual
// cannot be measured.
func (s Sampled) Rounding() float64 { return scalar.Epsilon / 2 * math.Sqrt(s.terms) }

// Floor estimates Fit.Floor, the largest residual that rounding each entry of the matrix once could cause.
func (s Sampled) Floor() float64 { return scalar.Epsilon * math.Sqrt(s.sizes) }

// ProductError is the part of the differences that the direct sums' own rounding does not explain.
func (s Sampled) ProductError() float64 {
	const directRoundings = 3 // of a kernel value, its distance and its coefficient
	return math.Sqrt(max(s.differences-math.Pow(directRoundings*s.Rounding(), 2), 0))
}
