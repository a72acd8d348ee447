package minnorm

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/convex"
	"github.com/minnorm/minnorm/internal/input"
)

// Prox is the proximal map of λ|·|, the soft threshold:
//
//	argmin over s of λ|s| + (s − t)²/2 = sign(t)·(|t| − λ)₊.
//
// It is NaN for a negative λ.
func Prox(lambda, t float64) float64 {
	if !(lambda >= 0) || math.IsInf(lambda, 0) && math.IsInf(t, 0) {
		return math.NaN()
	}
	return convex.Shrink(lambda, t)
}

// ProjectL1 returns the point nearest to v with ‖θ‖₁ ≤ radius. It is [Prox] of
// each entry, at the least λ that gets there.
func ProjectL1(v mat.Vector, radius float64) (*mat.VecDense, error) {
	_, err := input.Len("v", v)
	if err := cmp.Or(err, input.NonNegative("radius", radius)); err != nil {
		return nil, err
	}
	entries, err := input.Vector("v", v)
	if err != nil {
		return nil, err
	}
	convex.Project(entries, radius)
	return mat.NewVecDense(len(entries), entries), nil
}
