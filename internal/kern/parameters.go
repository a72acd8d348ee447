package kern

import (
	"cmp"
	"math"

	"github.com/minnorm/minnorm/internal/gram"
)

// This file says what a zero parameter means, for the table and for Eval alike.

// GaussianGamma returns the γ of a Gaussian kernel on d columns.
func GaussianGamma(given float64, d int) float64 { return cmp.Or(given, 1/float64(d)) }

// LaplaceGamma returns the γ of a Laplace kernel on d columns.
func LaplaceGamma(given float64, d int) float64 { return cmp.Or(given, 1/math.Sqrt(float64(d))) }

// ExpScale returns the scale of an exp kernel.
func ExpScale(given float64) float64 { return cmp.Or(given, 1) }

// maxDepth keeps a row of a block within the time allowed for cancellation.
const maxDepth = 10_000

// Deep is the parameters of DeepTangent.
type Deep struct {
	Depth                        int
	WeightVariance, BiasVariance float64
}

func (k Kernel) deep() Deep {
	return Deep{Depth: int(k.Parameters[0]), WeightVariance: k.Parameters[1], BiasVariance: k.Parameters[2]}
}

func (n Deep) resolved() Deep {
	n.Depth, n.WeightVariance = max(n.Depth, 1), cmp.Or(n.WeightVariance, 2)
	return n
}

func (n Deep) blocks() gram.DeepTangent {
	n = n.resolved()
	return gram.DeepTangent{Depth: n.Depth, Weight: math.Sqrt(n.WeightVariance), Bias: math.Sqrt(n.BiasVariance)}
}

// Eval returns the kernel on one pair of rows, or NaN if a parameter is out of range.
func (n Deep) Eval(x, z []float64) float64 {
	k := n.blocks()
	if n.Depth < 0 || n.Depth > maxDepth || !(k.Weight+k.Bias <= math.MaxFloat64) {
		return math.NaN()
	}
	return k.Eval(x, z)
}
