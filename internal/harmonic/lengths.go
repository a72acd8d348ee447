package harmonic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
)

// Lengths is a law of r = ‖x‖²/d on a few nodes.
type Lengths struct{ R, Weights []float64 }

const lengthNodes = 32

// GammaLengths has the mean and variance of d coordinates with the given fourth moment,
// which is above 1. It is exact for normal ones. The nodes are even in log r.
func GammaLengths(d, fourth float64) Lengths {
	const deepest = 20 // the log density, below its top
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

// BinnedLengths has the share and the mean of a sample in each of some even bins of log r.
func BinnedLengths(sample []float64) (l Lengths) {
	const shortest = 1e-3 // a sparse law has rows of zeros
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

// monomial returns the size of x₁⋯xₖ at each node. Its mean square is 1.
func (l Lengths) monomial(k int) []float64 {
	f, mean := make([]float64, len(l.R)), 0.0
	for a, r := range l.R {
		f[a] = math.Pow(r, float64(k)/2)
		mean += l.Weights[a] * f[a] * f[a]
	}
	floats.Scale(1/math.Sqrt(mean), f)
	return f
}
