package smoother

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/vec"
)

// Reversing the line changes every sum, and no result. The closest knots are about 1e-10 apart.
func TestMirroredKnotsGiveTheSameSpline(t *testing.T) {
	const n = 100_000
	rng := rand.New(rand.NewPCG(1, 1))
	x := vec.Generate(n, func(int) float64 { return rng.Float64() })
	y := vec.Map(x, func(v float64) float64 { return math.Sin(6*v) + rng.NormFloat64()/10 })
	for _, ridge := range []float64{0, 1e-9, 0.1, 1e6} {
		got := New(true, x, vec.Ones(n), ridge).Solve(t.Context(), y)
		want := New(true, vec.Scaled(-1, x), vec.Ones(n), ridge).Solve(t.Context(), y)
		if !floats.EqualApprox(got.Fitted, want.Fitted, 1e-11) || !(math.Abs(got.Energy/want.Energy-1) <= 1e-9) {
			t.Errorf("at ridge %g the fits differ by %g, and the energies are %v and %v",
				ridge, floats.Distance(got.Fitted, want.Fitted, math.Inf(1)), got.Energy, want.Energy)
		}
	}
}
