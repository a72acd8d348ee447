// Package network implements the two-layer ReLU network Σ aⱼ·relu(wⱼ·x̃). It has gradient descent on that
// network and on linear and diagonal linear models, and finds the network of least path norm. x̃ is the row
// x, with √d appended if there is a bias, where d is the number of columns.
package network

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Network is immutable, and has at least one unit.
type Network struct{ gram.Units }

// Predict returns the network's value at each row of x.
func (f Network) Predict(x mat.Matrix) (*mat.VecDense, error) {
	byCoordinate, sums := f.Hidden.Transposed(), make([]float64, f.Hidden.Rows)
	ops, lifted := tile.NewOps[float64](), make([]float64, f.Hidden.Cols)
	return linear.Map("x", x, f.Cols(), func(row []float64) float64 {
		ops.Mul(tile.Vector(sums).Zero(), 1, tile.Vector(gram.Lift(lifted, row)), byCoordinate)
		return simd.Gate(sums, f.Output)
	})
}

// Norm returns the path norm, Σ |aⱼ|·‖wⱼ‖₂.
func (f Network) Norm() (sum float64) {
	for j, a := range f.Output {
		sum += math.Abs(a) * floats.Norm(f.Hidden.Row(j), 2)
	}
	return sum
}

// Adapted returns the units whose values are the features of the adapted kernel. They have no output weights.
func (f Network) Adapted() gram.Units {
	units := gram.Units{Hidden: f.Hidden.Clone(), Bias: f.Bias}
	for j, a := range f.Output {
		if length := floats.Norm(f.Hidden.Row(j), 2); length > 0 {
			floats.Scale(math.Sqrt(math.Abs(a))/math.Sqrt(length), units.Hidden.Row(j))
		}
	}
	return units
}
