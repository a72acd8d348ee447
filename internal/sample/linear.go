package sample

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// DrawLinear returns n rows, and y = xᵀθ* + noise·ε.
func (l Layout) DrawLinear(rng *rand.Rand, n int, noise float64) (*mat.Dense, *mat.VecDense, error) {
	x, y := tile.New[float64](n, len(l.Direction)), tile.New[float64](n, 1)
	for i := range n {
		row := x.Row(i)
		if err := l.law.draw(rng, row); err != nil {
			return nil, nil, err
		}
		y.Data[i] = l.Model.Rho*simd.Dot(row, l.Direction) + noise*rng.NormFloat64()
		simd.Multiply(row, row, l.Deviations)
	}
	return input.Adopt(x), mat.NewVecDense(n, y.Data), input.FiniteResult("y", y)
}

// Risk returns (θ − θ*)ᵀΛ(θ − θ*).
func (l Layout) Risk(weights mat.Vector) (float64, error) {
	if l.Direction == nil {
		return 0, errs.ErrZeroValue
	}
	miss, err := input.VectorOf("weights", weights, len(l.Direction))
	if err != nil {
		return 0, err
	}
	floats.Sub(miss, l.Theta())
	floats.Mul(miss, l.Deviations)
	risk := simd.Dot(miss, miss)
	return risk, input.FiniteResult("the risk", tile.Vector([]float64{risk}))
}
