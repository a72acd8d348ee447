package evidence

import (
	"math"

	"github.com/minnorm/minnorm/internal/scalar"
)

// Sampled compares a fast product with direct sums, on a sample of the rows. It holds estimates of
// squared lengths over all rows.
type Sampled struct{ differences, terms, sizes float64 }

// Add counts a row that stands for the given weight. Its two sums differ by so much, and its terms have
// the given Euclidean norm and 1-norm.
func (s *Sampled) Add(weight, difference, length, size float64) {
	s.differences += weight * difference * difference
	s.terms += weight * length * length
	s.sizes += weight * size * size
}

// OrWorse takes in another target, as shares of that target's length.
func (s Sampled) OrWorse(other Sampled, length float64) Sampled {
	worse := func(own, others float64) float64 { return max(own, Share(others, length*length)) }
	return Sampled{worse(s.differences, other.differences), worse(s.terms, other.terms), worse(s.sizes, other.sizes)}
}

// Rounding is the error that rounding each coefficient makes in a product. No residual is known below it.
func (s Sampled) Rounding() float64 { return scalar.Epsilon / 2 * math.Sqrt(s.terms) }

// Floor is that of a Fit.
func (s Sampled) Floor() float64 { return scalar.Epsilon * math.Sqrt(s.sizes) }

// ProductError is the part of the differences that the direct sums' own rounding does not explain.
func (s Sampled) ProductError() float64 {
	const directRoundings = 3 // of a kernel value, its distance and its coefficient
	return math.Sqrt(max(s.differences-math.Pow(directRoundings*s.Rounding(), 2), 0))
}
