package convex

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// p is the projection of v just when no vertex of the ball is at an acute angle.
func TestProjectionMeetsItsOptimalityCondition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		v, radius := make([]float64, 1+rng.IntN(12)), 5*rng.Float64()
		for i := range v {
			v[i] = float64(rng.IntN(9) - 4) // with ties and zeros
		}
		p := slices.Clone(v)
		Project(p, radius)
		away := floats.SubTo(make([]float64, len(v)), v, p)
		if floats.Norm(p, 1) > radius+1e-13 || radius*floats.Norm(away, math.Inf(1)) > floats.Dot(away, p)+1e-13 {
			t.Fatalf("%v at radius %v went to %v", v, radius, p)
		}
	}
}

// The least ½‖x − (3, −2, ½)‖² with ‖x‖₁ ≤ 2 is at (1½, −½, 0).
func TestMinimiseBracketsTheLeastValue(t *testing.T) {
	const least = (1.5*1.5 + 1.5*1.5 + 0.25) / 2
	objective := func(gradient, x []float64) float64 {
		floats.SubTo(gradient, x, []float64{3, -2, 0.5})
		return floats.Dot(gradient, gradient) / 2
	}
	x := make([]float64, 3)
	value, gap, err := Minimise(t.Context(), objective, x, 2, math.Inf(-1), 1e-10)
	if err != nil || gap > 1e-10 || value-gap > least+1e-15 || !floats.EqualApprox(x, []float64{1.5, -0.5, 0}, 1e-5) {
		t.Errorf("got %v − %v at %v, and %v", value, gap, x, err)
	}
}

// On the rows 1 and 1 with opposite labels, θ = 0 is best and leaves κ·√2.
func TestPrimaryOnContradictoryRows(t *testing.T) {
	got, err := Primary(t.Context(), mat.NewDense(2, 1, []float64{1, 1}), []float64{1, -1}, nil, 0, 3)
	if err != nil || math.Abs(got.Value-3*math.Sqrt2) > 1e-12 {
		t.Errorf("got %+v and %v", got, err)
	}
}
