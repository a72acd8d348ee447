package sample

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Target is a regression function. A nil one is zero.
type Target interface {
	Eval(x []float64) float64
}

// Regression draws n rows of d columns, and their targets with and without noise.
func (l Law) Regression(rng *rand.Rand, n, d int, f Target, noise float64) (x *mat.Dense, y, truth []float64, _ error) {
	x, y = input.Adopt(tile.New[float64](n, d)), make([]float64, n)
	for i := range y {
		if err := l.draw(rng, x.RawRowView(i)); err != nil {
			return nil, nil, nil, err
		}
		y[i] = noise * rng.NormFloat64()
	}
	truth, err := Truth(context.Background(), f, "the sample", x)
	if err != nil {
		return nil, nil, nil, err
	}
	floats.Add(y, truth)
	return x, y, truth, input.FiniteResult("the noisy target", tile.Vector(y))
}

// Truth returns the target at each row of the named matrix.
func Truth(ctx context.Context, f Target, name string, x mat.Matrix) ([]float64, error) {
	n, _ := x.Dims()
	values := make([]float64, n)
	if input.IsNil(f) {
		return values, nil
	}
	for i := range values {
		row, err := input.BorrowRows(ctx, name, x, i, 1)
		if err != nil {
			return nil, err
		}
		values[i] = f.Eval(slices.Clip(row.Row(0)))
		if !input.IsFinite(values[i]) {
			return nil, fmt.Errorf("%w: the target is %v at row %d of %s", errs.ErrNotFinite, values[i], i, name)
		}
	}
	return values, nil
}

// Network draws a network on d columns, with w ~ N(0, I/2) and a ~ N(0, 1).
func Network(rng *rand.Rand, width, d int) gram.Network {
	network := gram.Network{Hidden: tile.New[float64](width, d), Output: make([]float64, width)}
	drawNormal(rng, network.Hidden.Data)
	drawNormal(rng, network.Output)
	floats.Scale(1/math.Sqrt2, network.Hidden.Data)
	return network
}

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
