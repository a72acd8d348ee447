package harmonic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
)

// Lengths is a discrete approximation to the distribution of r = ‖x‖²/d, as nodes R and their probabilities.
type Lengths struct{ R, Weights []float64 }

const lengthNodes = 32

// GammaLengths discretises the gamma distribution that has the mean and variance of r, for d independent
// coordinates with the given fourth moment, which must exceed 1. That distribution is exact for normal
// coordinates. The nodes are evenly spaced in log r.
func GammaLengths(d, fourth float64) Lengths {
	const deepest = 20 // the nodes end where the log density is this far below its maximum
	shape := d / (fourth - 1)
	depth := func(v float64) float64 { return shape * (math.Expm1(v) - v) }
	end := func(side float64) float64 {
		logReach, _ := scalar.Root(func(u float64) float64 { return depth(side*math.Exp(u)) - deepest }, 0, -30, 5)
		return side * math.Exp(logReach)
	}
	l := Lengths{R: floats.Span(make([]float64, lengthNodes), end(-1), end(1))}
	for a, v := range l.R {
		l.R[a], l.Weights = math.Exp(v), append(l.Weights, math.Exp(-depth(v)))
	}
	floats.Scale(1/floats.Sum(l.Weights), l.Weights)
	return l
}

// BinnedLengths divides a sample of r into bins of equal width in log r. Each bin that is not empty gives a
// node at its mean, weighted by its fraction of the sample.
func BinnedLengths(sample []float64) (l Lengths) {
	const shortest = 1e-3 // a floor on r, because a sparse distribution gives rows of zeros
	low, high := math.Log(max(floats.Min(sample), shortest)), math.Log(floats.Max(sample))
	var counts, sums [lengthNodes]float64
	for _, r := range sample {
		r = max(r, shortest)
		bin := int(lengthNodes * (math.Log(r) - low) / (high - low + 1e-12))
		counts[bin]++
		sums[bin] += r
	}
	for bin, count := range counts {
		if count > 0 {
			l.R, l.Weights = append(l.R, sums[bin]/count), append(l.Weights, count/float64(len(sample)))
		}
	}
	return l
}

// monomial returns the root mean square of x₁⋯xₖ at each node, scaled so that its overall mean square is 1.
func (l Lengths) monomial(k int) []float64 {
	f, mean := make([]float64, len(l.R)), 0.0
	for a, r := range l.R {
		f[a] = math.Pow(r, float64(k)/2)
		mean += l.Weights[a] * f[a] * f[a]
	}
	floats.Scale(1/math.Sqrt(mean), f)
	return f
}
