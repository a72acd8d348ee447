package activeset

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/tile"
)

// The rows (1, 0, 1) and (0, 1, 1) are labelled 1, and a third is clear of its margin.
func TestAnyStartReachesTheOptimum(t *testing.T) {
	x := tile.Dense{Rows: 3, Cols: 3, Stride: 3, Data: []float64{1, 0, 1, 0, 1, 1, -1, -1, -3}}
	given := evidence.Program{X: x, Y: []float64{1, 1, -1}, Q: 2, Tol: 1e-9}
	for _, promise := range [][]float64{{0, 0, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}} {
		p, _ := scaled.New(t.Context(), given, scaled.Settings{}, func(float64) error { return nil })
		start := scaled.Iterate{Alpha: make([]float64, 3), RowPromise: promise, ColPromise: promise}
		it, err := Solve(t.Context(), p, start)
		weights, _, _ := p.Unscale(it)
		if err != nil || !floats.EqualApprox(weights, []float64{1.0 / 3, 1.0 / 3, 2.0 / 3}, 1e-14) {
			t.Errorf("from %v the weights are %v, with %v", promise, weights, err)
		}
	}
}
