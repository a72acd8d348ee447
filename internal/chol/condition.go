package chol

import (
	"context"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/minnorm/minnorm/internal/tile"
)

// An estimator bounds ‖A⁻¹‖₁ from below, by Hager and Higham's method.
type estimator struct {
	x        []float64 // to be replaced by A⁻¹x before each step but the first
	estimate float64

	v       []float64
	signs   []int
	request int
	state   [3]int
}

func newEstimator(n int) *estimator {
	return &estimator{x: make([]float64, n), v: make([]float64, n), signs: make([]int, n)}
}

// step reports whether it wants another solve.
func (e *estimator) step() bool {
	e.estimate, e.request = gonum.Implementation{}.Dlacn2(len(e.x), e.v, e.x, e.signs, e.estimate, e.request, &e.state)
	return e.request != 0
}

// inverseNorm estimates ‖(L·Lᵀ)⁻¹‖₁.
func inverseNorm(ctx context.Context, l tile.Lower[float64]) (float64, error) {
	e := newEstimator(l.N)
	for l.N > 0 && e.step() {
		if err := Solve(ctx, l, tile.Vector(e.x)); err != nil {
			return 0, err
		}
	}
	return e.estimate, nil
}
