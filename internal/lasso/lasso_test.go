package lasso

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// On orthogonal columns of squared length s, each weight is the soft threshold of xᵀy, over s.
func TestOrthogonalColumnsAreThresholded(t *testing.T) {
	x := tile.Dense{Rows: 4, Cols: 3, Stride: 3, Data: []float64{1, 100, 0.5, 1, -100, 0.5, 1, 100, -0.5, 1, -100, -0.5}}
	y, correlations, squares := []float64{4, -1, 2, 1}, []float64{6, 600, 0}, []float64{4, 4e4, 1}
	path := NewPath(t.Context(), x, y, func(float64) error { return nil })
	for _, penalty := range []float64{1000, 10, 1} {
		err := path.Descend(penalty)
		got, dual := path.Solution(nil)
		want := vec.Generate(3, func(j int) float64 { return max(correlations[j]-penalty, 0) / squares[j] })
		if miss := y[0] - floats.Dot(x.Row(0), want); err != nil || !floats.EqualApprox(got, want, 1e-14) ||
			!(math.Abs(dual[0]*penalty-miss) < 1e-14) {
			t.Errorf("at %v the weights are %v and the dual %v, with %v; want %v", penalty, got, dual, err, want)
		}
	}
}
