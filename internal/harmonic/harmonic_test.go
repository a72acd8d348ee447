package harmonic

import (
	"math"
	"slices"
	"testing"
)

// On d signs, exp(⟨x,z⟩/d) is a product of cosh(1/d) + xᵢzᵢ·sinh(1/d).
func TestExpOnTheHypercubeIsAProduct(t *testing.T) {
	const d = 6
	h := Kernel{
		Coef: Series(func(j int) float64 { return math.Exp(-logFactorial(float64(j))) }),
		Drop: func(theta float64) float64 { return math.E - math.Exp(math.Cos(theta)) },
	}
	s := Hypercube(d).Spectrum(h)
	for k, count := range []float64{1, 6, 15, 20, 15, 6, 1} {
		want := math.Pow(math.Cosh(1.0/d), d) * math.Pow(math.Tanh(1.0/d), float64(k))
		if mode := s.Modes[k]; mode.Multiplicity != count || math.Abs(mode.Eigenvalue/want-1) > 1e-13 {
			t.Errorf("degree %d is %+v, want %v × %v", k, mode, count, want)
		}
	}
}

// On the sphere in space, t is uniform, so μ₀ is the mean of h over [−1, 1].
func TestLaplaceOnTheSphereByQuadrature(t *testing.T) {
	want := 2 * (1 - (1+math.Sqrt2)*math.Exp(-math.Sqrt2)) / 2
	if got := Sphere(3).Spectrum(Laplace(1)).Modes[0].Eigenvalue; math.Abs(got-want) > 1e-13 {
		t.Errorf("μ₀ is %v, want %v", got, want)
	}
}

// For p equal columns and n < p, the bias is 1 − n/p and the gain n/(p − n).
func TestIsotropicRisk(t *testing.T) {
	s := Spectrum{Modes: []Mode{{Eigenvalue: 0.04, Multiplicity: 100, Mass: 4}}, Complete: true}
	bias, gain, ok := s.Risk(20, 0, []float64{1})
	if !ok || math.Abs(bias-0.8) > 1e-13 || math.Abs(gain-0.25) > 1e-13 {
		t.Errorf("the bias is %v and the gain %v", bias, gain)
	}
}

func TestTurnsOfACosine(t *testing.T) {
	risk := func(d int64) (float64, error) { return 2 + math.Cos(math.Pi*float64(d)/211), nil }
	turns, err := Turns(t.Context(), 3, 700, 1e-6, risk)
	want := []Turn{{D: 211, risk: 1}, {Peak: true, D: 422, risk: 3}, {D: 633, risk: 1}}
	if err != nil || !slices.Equal(turns, want) {
		t.Errorf("got %v and %v, want %v", turns, err, want)
	}
}
